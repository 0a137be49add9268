"""What can be said of a step from the shape of its run. Each sign is a phrase, so that it can be shown as a reason.

No sign names an agent, a tool or a framework. A team's own names come in through its runs.
"""

import bisect
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from apps.diagnosis import steps
from apps.diagnosis.steps import Glance
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import behaviour, concepts

Signs: TypeAlias = dict[str, float]

PROMPT = "it sets the task"
REPORT = "it only reports what happened"
EARLY = "it comes early"
BEFORE_FIRST_ERROR = "it is the last decision before the first error"
AFTER_FIRST_ERROR = "it comes after the first error"
FIRST_CHANGE = "it is the first call that changed something"
CHANGE = "it changed something"
ADMITS = "it speaks of assuming or making something up"
SOURCE = "names and numbers of the ending first appear in it"

# Numbers and capitalised words: what an answer is made of.
FACT = re.compile(r"\d[\d.,:/-]*\d|\d|\b[A-Z][a-z]{3,}\b")
ENDING_STEPS = 2

POSITION_BANDS = (0, 1, 2, 3, 4, 5, 6, 8, 12, 20, 40)
TURN_BANDS = (1, 2, 3, 4, 6, 10)
AGENT_TURN_BANDS = (1, 2, 4)
END_BANDS = (0, 1, 2, 3, 5)


def of_shape(seen: Sequence[Glance], goal: str) -> list[Signs]:
    found: list[Signs] = [{} for _ in seen]
    for source in (_places(seen), _errors(seen), _actions(seen), _facts(seen, goal)):
        for position, signs in source:
            found[position] |= {name: float(strength) for name, strength in signs.items() if strength}
    return found


def of_names(seen: Sequence[Glance]) -> list[list[str]]:
    """Who took the step, and with whom and what."""
    tools = {call.position: call.tool for call in behaviour.tool_calls([step.event for step in seen])}
    agents, turns, found = [step.event.agent_name[:80].lower() for step in seen], Counter[str](), []
    for position, (step, agent) in enumerate(zip(seen, agents, strict=True)):
        turns[agent] += 1
        kind = " ".join(filter(None, [step.event.event_type, (step.event.module or "")[:80]]))
        found.append(
            [
                f"{agent} took it",
                f"it is turn {_band(turns[agent], AGENT_TURN_BANDS)} of {agent}",
                f"it is of the kind {kind}",
                *([f"it follows {agents[position - 1]}"] if position else []),
                *(f"{other} follows it" for other in agents[position + 1 : position + 2]),
                *([f"it calls {tools[position][:80]}"] if position in tools else []),
            ]
        )
    return found


def _places(seen: Sequence[Glance]) -> Iterator[tuple[int, Signs]]:
    agents = [step.event.agent_name for step in seen]
    turns, totals = Counter[str](), Counter(agents)
    for position, (step, agent) in enumerate(zip(seen, agents, strict=True)):
        turns[agent] += 1
        signs = {
            PROMPT: steps.is_prompt(step.event),
            REPORT: steps.is_report(step.event),
            EARLY: -math.log(position + 1),
            "it is an early turn of its agent": -math.log(turns[agent]),
            f"it is at step {_band(position, POSITION_BANDS)}": 1,
            f"steps after it: {_band(len(seen) - 1 - position, END_BANDS)}": 1,
            f"it is turn {_band(turns[agent], TURN_BANDS)} of its agent": 1,
            "its agent also took the step before": position > 0 and agents[position - 1] == agent,
            "its agent also takes the next step": agents[position + 1 : position + 2] == [agent],
            "its agent does much of the work": totals[agent] / len(seen),
            "it is long": min(math.log(step.length + 20), 8) * 0.75,
        }
        yield position, signs


def _errors(seen: Sequence[Glance]) -> Iterator[tuple[int, Signs]]:
    failed = [position for position, step in enumerate(seen) if step.errors]
    for position in failed:
        yield position, {"it shows an error": 1}
        if position:
            yield position - 1, {"an error follows it": 1}
        if position + 1 < len(seen):
            yield position + 1, {"it answers an error": 1}
    if failed:
        yield from ((position, {AFTER_FIRST_ERROR: 1.0}) for position in range(failed[0] + 1, len(seen)))
        earlier = [position for position in steps.decisions([step.event for step in seen]) if position < failed[0]]
        yield from ((position, {BEFORE_FIRST_ERROR: 1.0}) for position in earlier[-1:])


def _actions(seen: Sequence[Glance]) -> Iterator[tuple[int, Signs]]:
    calls = behaviour.tool_calls([step.event for step in seen])
    for number, call in enumerate(call for call in calls if not call.failed and not call.only_reads):
        yield call.position, {CHANGE: 1, FIRST_CHANGE: number == 0}
    for number, position in enumerate(position for position, step in enumerate(seen) if "```" in step.text):
        yield position, {"it writes code": 1.3, "it writes the run's first code": 1.3 * (number == 0)}
    for position, step in enumerate(seen):
        yield position, {ADMITS: bool(concepts.named_in(step.text, among=("invented", "assumed")))}


def _facts(seen: Sequence[Glance], goal: str) -> Iterator[tuple[int, Signs]]:
    """A wrong answer is often carried along unchanged from the step that made it."""
    given = set(FACT.findall(goal[: steps.RUN_CHARACTERS]))
    facts = [set(FACT.findall(PLACEHOLDER.sub(" ", step.text))) - given for step in seen]
    ending = set[str]().union(*[held for held in facts if held][-ENDING_STEPS:])
    unseen, sources = set(ending), Counter[int]()
    for position, held in enumerate(facts):
        sources[position] = len(held & unseen)
        unseen -= held
        share = len(held & ending) / (len(ending) + 1)
        yield (
            position,
            {SOURCE: 2.5 * math.sqrt(sources[position] / max(1, len(ending))), "the ending repeats it": share},
        )
    if ending:
        yield sources.most_common(1)[0][0], {"it is the main source of the ending": 1.3}


def _band(number: int, edges: Sequence[int]) -> str:
    index = bisect.bisect_right(edges, number)
    low = edges[index - 1]
    if index == len(edges):
        return f"{low} or more"
    return str(low) if edges[index] == low + 1 else f"{low} to {edges[index] - 1}"
