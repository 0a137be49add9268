"""The pages of the hub's administrator."""
