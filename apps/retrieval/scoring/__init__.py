"""Stage 3 of a search: an exact score for each candidate."""
