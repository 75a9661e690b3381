"""The one reader of a broker's application log."""
