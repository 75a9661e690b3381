"""`segments restore`: puts records back into a running cluster."""
