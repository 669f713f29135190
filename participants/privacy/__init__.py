"""Erasure, and what a person may see of their own data."""
