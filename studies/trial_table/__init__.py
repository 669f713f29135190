"""The trial table: one row for each respondent, item and repeat."""
