"""Read an analysis's trials and plan from the database, and keep its results there."""
