"""A study as a data set that can be published, cited and recomputed."""
