"""Writing the index, and its statistics."""
