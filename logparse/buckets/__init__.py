"""Object stores: their URLs, and the one module that talks to them."""
