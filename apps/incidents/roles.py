"""The names that chat formats give to speakers who are not the agent."""

INSTRUCTIONS = frozenset({"system", "developer"})
USERS = frozenset({"user", "human"})
PROMPTERS = INSTRUCTIONS | USERS
