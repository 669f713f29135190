"""Who is in a cohort, and how far they have got."""
