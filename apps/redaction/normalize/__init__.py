"""Stage 2: undo escapes and Unicode forms, and keep a map back to the original offsets."""
