"""Real clusters, taken through ordinary life and through trouble."""
