"""Telling people: which events matter to whom, what a message says, and getting it there."""
