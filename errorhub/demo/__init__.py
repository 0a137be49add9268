"""Synthetic incidents and runs, written for the purpose, so that a new hub has something to look at."""
