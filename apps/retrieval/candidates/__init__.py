"""Stage 2 of a search: a few hundred incidents that may match, found without reading the rest."""
