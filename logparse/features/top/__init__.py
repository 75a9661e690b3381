"""`segments top`: what the bytes are made of, and who writes them."""
