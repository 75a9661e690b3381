"""`segments verify` against real starts on damaged log dirs."""
