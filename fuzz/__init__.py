"""Coverage-guided fuzzing. See README.md."""
