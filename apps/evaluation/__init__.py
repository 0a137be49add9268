"""How often a method of diagnosis names the guilty step of a team's own confirmed incidents."""
