"""The list of problems, a problem's page, and what people decide there."""
