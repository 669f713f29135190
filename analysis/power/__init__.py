"""How many people, items and runs a comparison needs."""
