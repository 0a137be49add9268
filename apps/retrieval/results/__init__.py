"""Stages 4 and 5 of a search: one result for each problem, and those in full."""
