"""Enrol people in a cohort: its places, their codes, and opening and closing the study."""
