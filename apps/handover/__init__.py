"""A problem as text for somewhere else: a tracker's ticket, or a coding agent's task."""
