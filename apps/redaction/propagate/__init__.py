"""Stage 4: find a hidden value's other occurrences, in this text and in later text."""
