"""What was noticed on the way to an answer, and the code of each kind."""
