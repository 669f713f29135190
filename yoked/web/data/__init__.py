"""The pages about a study's answers and results."""
