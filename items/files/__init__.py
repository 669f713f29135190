"""Item files as people save them, read into items."""
