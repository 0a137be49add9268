"""Which steps are not the agent's own: by the names that chat formats give to speakers, and by type."""

from apps.incidents.shapes import EventType

INSTRUCTIONS = frozenset({"system", "developer"})
USERS = frozenset({"user", "human"})
PROMPTERS = INSTRUCTIONS | USERS

REPORTS = {
    *(EventType.TOOL_RESULT, EventType.OBSERVATION, EventType.ERROR, EventType.GUARDRAIL),
    *(EventType.RUN_START, EventType.RUN_END, EventType.HUMAN_FEEDBACK),
}
