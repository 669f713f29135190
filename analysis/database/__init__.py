"""The only part of analysis that reads or writes the database."""
