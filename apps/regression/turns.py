"""What the user said in a run, which is what a case says again."""

from apps.core.text import as_text
from apps.detection.outline import MARKER
from apps.incidents.roles import USERS
from apps.incidents.shapes import Event, EventType, Trajectory

CUT = "…"  # ends a goal that only names a long request


def tidy(text: str) -> str:
    """As a browser's form sends it back."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def of_run(run: Trajectory, before: int | None) -> list[str]:
    """The request, then the user's later messages up to a step. The first is empty if the run names no request."""
    said = [(position, text) for position, step in enumerate(run.events) if (text := _users_words(step))]
    goal = tidy(run.goal or "")
    if not said:
        return [goal]
    (_, first), *later = said
    # A goal inside the first message is the request before the agent's own template wrapped it.
    is_wrapped = goal and goal in first and not goal.endswith(CUT)
    return [goal if is_wrapped else first, *(text for position, text in later if before is None or position < before)]


def _users_words(step: Event) -> str:
    is_user = step.agent_name.lower() in USERS or step.event_type == EventType.HUMAN_FEEDBACK
    if not is_user or step.error or step.event_type in (EventType.TOOL_CALL, EventType.TOOL_RESULT):
        return ""
    text = tidy(as_text(step.output or step.input))
    return "" if MARKER.fullmatch(text) else text
