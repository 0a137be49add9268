"""Stage 3: decide what to hide in each piece, from its keys and from what `recognizers` and `names` find."""
