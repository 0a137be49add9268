"""Lessons: what past failures teach about a new one, chosen by the likeness of the fault."""
