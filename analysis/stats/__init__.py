"""Statistics on plain arrays. Nothing here knows of studies, metrics or tables."""
