"""Runs a check's rule on a run, with no hub. A rule is data, and nothing in it is run as code.

run = rules.read_run(messages)
if breach := rules.broken({"kind": "max_calls", "tool": "cancel_order", "limit": 0}, run):
    print(f"Step {breach.position}: {breach.how}")
"""

from collections.abc import Mapping
from typing import NamedTuple

from errorhub_client.rules.documents import UnreadableRun, read_run
from errorhub_client.rules.kinds import BadRule, asks_for_something, compiled
from errorhub_client.rules.runs import Run
from errorhub_client.rules.values import Verdicts
from errorhub_client.shapes import Json

__all__ = ["BadRule", "Breach", "Run", "UnreadableRun", "applies", "broken", "read_run", "validate"]


class Breach(NamedTuple):
    position: int
    how: str
    is_omission: bool = False  # the run lacks something, as it also would if it had been stopped early


def validate(rule: Mapping[str, Json]) -> None:
    """Raises BadRule, unless this client can run it."""
    compiled(rule)


def broken(rule: Mapping[str, Json], run: Run, after: int | None = None) -> Breach | None:
    """The first step that breaks the rule. Replayed steps, and the first `after` steps, are only context."""
    verdicts = _verdicts(rule, run, after)
    return next((Breach(position, how, asks_for_something(rule)) for position, how in verdicts if how), None)


def applies(rule: Mapping[str, Json], run: Run, after: int | None = None) -> bool:
    """False if the run never came to what the rule is about, so that it neither broke it nor kept it."""
    return next(_verdicts(rule, run, after), None) is not None


def _verdicts(rule: Mapping[str, Json], run: Run, after: int | None) -> Verdicts:
    verdicts = compiled(rule)
    live = {position for position, step in enumerate(run.steps) if position >= (after or 0) and not step.is_replayed}
    if not live:
        raise UnreadableRun("The run has no step of its own to check: all are replayed, or before the anchor.")
    return (verdict for verdict in verdicts(run) if verdict[0] in live)
