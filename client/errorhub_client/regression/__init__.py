"""Runs regression cases against an agent on this machine. What comes from the hub is only ever data."""
