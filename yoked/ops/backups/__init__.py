"""Backups in one format for both databases, which also moves a site from one to the other."""
