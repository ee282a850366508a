"""What is computed from one layer of a parallel corpus: numpy (languages, problems, width)."""
