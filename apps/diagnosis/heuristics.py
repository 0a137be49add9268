"""What can be said of a step from the shape of its run, and how much each such sign counts before any diagnosis.

No sign names an agent, a tool or a framework. A team's own names come in through its runs.
"""

import bisect
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from apps.detection import errors, results
from apps.detection.outline import Outline, quote, text_of
from apps.diagnosis import answers, steps
from apps.diagnosis.acts import IDLE, Act
from apps.diagnosis.steps import Glance
from apps.redaction.placeholders import PLACEHOLDER

# The prior's odds, beside those of a piece of work. They are round numbers set by reasoning, not fitted.
ODDS = {
    Act.PROMPT: 0.02,
    Act.REPORT: 0.03,
    Act.FILLER: 0.03,
    Act.BRIEF: 0.15,
    Act.TALK: 0.2,
    Act.PLAN: 0.25,  # a plan is seldom so wrong that the work could not have made up for it
    Act.LOOK_UP: 0.3,
    Act.REVIEW: 0.5,  # to miss a mistake is to come after it
    Act.WORK: 1.0,
    Act.CHANGE: 3.0,  # it cannot be taken back
}

# The guilty step is the first wrong one. So odds fall with the chances to go wrong that came before, by this power.
DECAY = 0.7

ADMITS = re.compile(
    r"\b(?:(?:i|we|let['’]s|let us)(?: will|['’]ll| can| just)? (?:assume|guess|simulate|make up)|hypothetical"
    r"|(?:simulated|dummy|mock|made-up|placeholder) (?:data|value|result|output)|best guess)"
)
SENTENCE_END = re.compile(r"[.!?](?!\w)|\n")
# Numbers and capitalised words: what an answer is made of.
FACT = re.compile(r"\d[\d.,:/-]*\d|\d|\b[A-Z][a-z]{3,}\b")
OPENING = re.compile(r"[^\w<]{0,6}<?([^\W\d_]{2,20})\b")
ENDING_STEPS = 2
TASK_CHARACTERS = 6000

POSITION_BANDS = (0, 1, 2, 3, 4, 5, 6, 8, 12, 20, 40)
TURN_BANDS = (1, 2, 3, 4, 6, 10)
AGENT_TURN_BANDS = (1, 2, 4)
END_BANDS = (0, 1, 2, 3, 5)


class Sign(NamedTuple):
    position: int
    name: str
    strength: float = 1.0  # for learning
    odds: float = 1.0  # what it multiplies the prior by
    reason: str = ""  # where it is evidence that a person can follow up


@dataclass
class Shape:
    """The signs of one step."""

    strengths: dict[str, float] = field(default_factory=dict)
    log_odds: float = 0.0
    reasons: list[str] = field(default_factory=list)


def of_shape(seen: Sequence[Glance], acts: Sequence[Act], run: Outline) -> list[Shape]:
    found = [Shape() for _ in seen]
    sources = (_answer(seen, acts, run), _errors(seen, acts, run), _actions(seen, acts, run), _facts(seen, run.goal))
    for source in (*sources, _acts(acts), _places(seen)):
        for sign in source:
            shape = found[sign.position]
            if sign.strength and sign.name not in shape.strengths:
                shape.strengths[sign.name] = float(sign.strength)
                shape.log_odds += math.log(sign.odds)
                shape.reasons += filter(None, [sign.reason])
    return found


def of_names(seen: Sequence[Glance], run: Outline) -> list[list[str]]:
    """Who took the step, and with whom and what. Each is a phrase, so that it can be shown as a reason."""
    tools = {call.position: call.tool for call in run.calls}
    agents, turns, found = [step.event.agent_name[: steps.NAME_LENGTH].lower() for step in seen], Counter[str](), []
    last_turns, met = {agent: position for position, agent in enumerate(agents)}, set()
    for position, (step, agent) in enumerate(zip(seen, agents, strict=True)):
        turns[agent] += 1
        kind = " ".join(filter(None, [step.event.event_type, (step.event.module or "")[: steps.NAME_LENGTH]]))
        names = [f"{agent} took it", f"it is turn {_band(turns[agent], AGENT_TURN_BANDS)} of {agent}"]
        names += [f"it is step {position}"]
        names += [f"it is the last turn of {agent}"] * (last_turns[agent] == position)
        names += [
            f"it is of the kind {kind}",
            *(f"{other} follows it" for other in agents[position + 1 : position + 2]),
        ]
        names += [f"it follows {agents[position - 1]}"] if position else []
        if tool := tools.get(position):
            names += [f"it calls {tool}", *[f"it is the first call of {tool}"] * (tool not in met)]
            met.add(tool)
        elif word := OPENING.match(step.text):  # where all steps are messages, this is what tells their kinds apart
            opening = quote(word[1].lower())
            names += [f"it opens with {opening}", *[f"it is the first to open with {opening}"] * (opening not in met)]
            met.add(opening)
        found.append(names)
    return found


def _acts(acts: Sequence[Act]) -> Iterator[Sign]:
    before, counts, last = 0.0, Counter[Act](), {act: position for position, act in enumerate(acts)}
    for position, act in enumerate(acts):
        counts[act] += 1
        yield Sign(position, f"act: {act}", odds=ODDS[act])
        yield Sign(position, f"{act} number {_band(counts[act], AGENT_TURN_BANDS)}")
        yield Sign(position, f"the last {act}", last[act] == position)
        yield Sign(position, "chances before it", -math.log1p(before), odds=(1 + before) ** -DECAY)
        before += 0 if act in IDLE else ODDS[act]


def _places(seen: Sequence[Glance]) -> Iterator[Sign]:
    agents = [step.event.agent_name for step in seen]
    turns, totals, longest = Counter[str](), Counter(agents), max(step.length for step in seen)
    for position, (step, agent) in enumerate(zip(seen, agents, strict=True)):
        turns[agent] += 1
        strengths = {
            "early": -math.log(position + 1),
            "early turn": -math.log(turns[agent]),
            f"step {_band(position, POSITION_BANDS)}": 1,
            f"steps after it: {_band(len(seen) - 1 - position, END_BANDS)}": 1,
            f"turn {_band(turns[agent], TURN_BANDS)}": 1,
            "same agent before": position > 0 and agents[position - 1] == agent,
            "same agent next": agents[position + 1 : position + 2] == [agent],
            "its agent's share": totals[agent] / len(seen),
            "the longest": step.length == longest,
            "length": min(math.log(step.length + 20), 8) * 0.75,
        }
        yield from (Sign(position, name, strength) for name, strength in strengths.items())


def _answer(seen: Sequence[Glance], acts: Sequence[Act], run: Outline) -> Iterator[Sign]:
    if Act.TALK in acts or Act.CHANGE in acts:
        return  # such a run is judged by what it did
    decisions = [position for position, act in enumerate(acts) if act not in IDLE]
    answer = answers.stated_last([seen[position].text for position in decisions])
    if not answer and (result := results.answer_of(run)) and acts[result.position] in (Act.WORK, Act.REVIEW):
        answer = result.whole
    if not answer:
        return
    task = text_of("\n".join([run.goal, *(step.text for step in seen[: decisions[0]])]), TASK_CHARACTERS)
    given = answers.given_in([step.text for step in seen], answer, task)
    giving = [position for position in range(decisions[0], len(seen)) if given[position]]
    said = [position for position in giving if acts[position] not in IDLE]
    for first in said[:1]:
        # An answer that code printed was made by that code. One that was looked up was chosen by who first said it.
        [source] = _last_before(decisions, giving[0] + 1)
        origin = source if acts[source] == Act.WORK else first
        repeats = [position for position in said if position > origin]
        reason = f"the run's final answer, {quote(answer)}, first comes from here"
        yield Sign(origin, "gives the answer", odds=3 if repeats else 2, reason=reason)
        yield from (Sign(position, "repeats the answer", odds=0.4) for position in repeats)


def _errors(seen: Sequence[Glance], acts: Sequence[Act], run: Outline) -> Iterator[Sign]:
    failed = [position for position, step in enumerate(seen) if step.errors]
    for position in failed:
        yield Sign(position, "shows an error")
        if position:
            yield Sign(position - 1, "before an error")
        if position + 1 < len(seen):
            yield Sign(position + 1, "answers an error")
    if not failed:
        return
    yield from (Sign(position, "after the first error") for position in range(failed[0] + 1, len(seen)))
    decisions = [position for position, act in enumerate(acts) if act not in IDLE]
    yield from (Sign(position, "before the first error") for position in _last_before(decisions, failed[0]))
    # An error that the run got past is seldom why it failed.
    sound = {step.event.agent_name: position for position, step in enumerate(seen) if not step.errors}
    for position in failed:
        if acts[position] in IDLE and sound.get(seen[position].event.agent_name, -1) < position:
            reason = f"it led to {quote(errors.message(seen[position].errors[-1]))}, which the run never got past"
            for cause in _last_before(decisions, position):
                yield Sign(cause, "led to a lasting error", odds=2.5, reason=reason)
            break


def _actions(seen: Sequence[Glance], acts: Sequence[Act], run: Outline) -> Iterator[Sign]:
    changes = [call for call in run.calls if acts[call.position] == Act.CHANGE]
    for call in changes[:1]:
        reason = "it is the first call that changed something"
        yield Sign(call.position, "first change", odds=15, reason=reason)  # most such runs make one or two
    for number, position in enumerate(position for position, step in enumerate(seen) if "```" in step.text):
        yield Sign(position, "code", 1.3)
        yield Sign(position, "first code", 1.3 * (number == 0))
    for position, step in enumerate(seen):
        if acts[position] not in IDLE and (admitted := ADMITS.search(step.text.lower())):
            passage = SENTENCE_END.split(step.text[admitted.start() :], 1)[0]
            yield Sign(position, "admits", odds=2, reason=f"it assumes or makes something up: {quote(passage)}")


def _facts(seen: Sequence[Glance], goal: str) -> Iterator[Sign]:
    """A looser reading than `_answer`, for endings that state no one answer."""
    given = set(FACT.findall(goal))
    facts = [set(FACT.findall(PLACEHOLDER.sub(" ", step.text))) - given for step in seen]
    ending = set[str]().union(*[held for held in facts if held][-ENDING_STEPS:])
    unseen, sources = set(ending), Counter[int]()
    for position, held in enumerate(facts):
        sources[position] = len(held & unseen)
        unseen -= held
        share = math.sqrt(sources[position] / max(1, len(ending)))
        yield Sign(position, "source of the ending", 2.5 * share, odds=1 + share)
        yield Sign(position, "repeated in the ending", len(held & ending) / (len(ending) + 1))
    if ending:
        yield Sign(sources.most_common(1)[0][0], "main source of the ending", 1.3)


def _last_before(positions: Sequence[int], limit: int) -> Sequence[int]:
    return positions[: bisect.bisect_left(positions, limit)][-1:]


def _band(number: int, edges: Sequence[int]) -> str:
    index = bisect.bisect_right(edges, number)
    low = edges[index - 1]
    if index == len(edges):
        return f"{low} or more"
    return str(low) if edges[index] == low + 1 else f"{low} to {edges[index] - 1}"
