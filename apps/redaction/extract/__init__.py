"""Stage 1: take a run apart into pieces of text, each with the keys above it."""
