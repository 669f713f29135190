"""The researcher's pages, built on Django's admin."""
