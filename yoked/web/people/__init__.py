"""The pages about a study's people."""
