"""The result tables. Each module makes one, or a few on one subject."""
