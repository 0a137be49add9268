"""Stage 1 of a search: what is asked, and among which incidents."""
