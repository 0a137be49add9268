"""What each step does in its run: sets the task, plans, works, looks something up, changes something, and so on.

Many frameworks record every step as a message, so beside a step's type this reads its text and its speaker's role.
The words for roles and the phrases are English.
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache

from apps.detection.outline import MARKER, Call, Outline
from apps.diagnosis import answers, steps
from apps.diagnosis.steps import Glance
from apps.incidents.shapes import EventType
from apps.retrieval.features.words import IDENTIFIER_PART


class Act(StrEnum):
    PROMPT = "prompt"  # by the user or the system
    BRIEF = "brief"  # an agent passes the task on
    REPORT = "report"  # by a tool or the environment
    FILLER = "filler"  # empty, a nod, whose turn it is, the word to stop
    PLAN = "plan"  # or an order to another agent
    REVIEW = "review"
    TALK = "talk"  # with the user, by an agent whose work is its calls
    LOOK_UP = "look-up"
    CHANGE = "change"
    WORK = "work"  # reasoning, code, an answer


# At these, no agent decided anything.
IDLE = (Act.PROMPT, Act.BRIEF, Act.REPORT, Act.FILLER)

# Matched against a speaker's name, in lower case and with spaces between its parts.
ROLES = {
    Act.PROMPT: re.compile(r"\b(?:user|human|customer|proxy)(?: ?agent| simulator)?$"),
    Act.REPORT: re.compile(r"\b(?:env|environment|tools?|function|terminal|sandbox|interpreter)$"),
    Act.PLAN: re.compile(r"\b(?:plann|orchestrat|coordinat|supervis|manager|router|triage|dispatch|moderator)"),
    Act.REVIEW: re.compile(r"\b(?:verif|validat|critic|review|checker|judge|evaluat|inspector|tester)"),
}
OUTPUT = re.compile(r"\W{0,3}(?:exit ?code|observation|traceback|(?:code|tool|execution) (?:output|result))\b", re.I)
CODE = re.compile(r"```(?!json|text|markdown)[a-z]")
NOD = re.compile(r"\W*(?:ok|okay|thanks?|agreed?|i agree|approved?|continue|done|great|good|understood)\b", re.I)
HAND_OFF = re.compile(r"transfer_?to|hand_?off|delegate", re.IGNORECASE)
MUSING = re.compile(r"think|thought|reflect|todo", re.IGNORECASE)

FILLER_CHARACTERS = 50
FEW_CHANGES = 3
GOAL_OPENING = (20, 120)  # characters


def of_run(seen: Sequence[Glance], run: Outline) -> list[Act]:
    calls, answering = {call.position: call for call in run.calls}, {reply.position for reply in run.replies}
    speakers, acts = {_spaced(name) for name in {step.event.agent_name for step in seen}}, []
    for position, step in enumerate(seen):
        if step.event.event_type != EventType.TOOL_CALL or steps.is_prompt(step.event):
            acts.append(_of_message(seen, position, speakers, run))
        else:
            acts.append(Act.WORK if position in answering else _of_call(calls.get(position)))
    if not _acts_on_the_world(seen, acts, run):
        return [Act.WORK if act == Act.CHANGE else act for act in acts]
    # What an agent with tools says before the user speaks again is mostly a question, or a summary to confirm.
    asked = {request.position for request in run.requests}
    return [Act.TALK if act == Act.WORK and position + 1 in asked else act for position, act in enumerate(acts)]


def _of_message(seen: Sequence[Glance], position: int, speakers: set[str], run: Outline) -> Act:
    step = seen[position]
    role = _role(step.event.agent_name[: steps.NAME_LENGTH])
    if steps.is_report(step.event) or role == Act.REPORT or _is_output(seen, position):
        return Act.REPORT
    if steps.is_prompt(step.event) or role == Act.PROMPT:
        # In a discussion, an agent may have been stored as the user.
        return Act.WORK if position > 1 and not run.calls and answers.stated_last([step.text]) else Act.PROMPT
    if _is_filler(step.text, speakers):
        return Act.FILLER
    if position == 0 and _passes_the_task_on(seen, run.goal):
        return Act.BRIEF
    if step.event.event_type in (EventType.PLAN, EventType.HANDOFF):
        return Act.PLAN
    return Act.WORK if role is None or (role == Act.REVIEW and CODE.search(step.text)) else role


def _of_call(call: Call | None) -> Act:
    if call is None:
        return Act.LOOK_UP  # in the middle of a huge run, which is not read
    if HAND_OFF.match(call.tool) or MUSING.match(call.tool):
        return Act.PLAN
    if call.only_reads:
        return Act.LOOK_UP
    return Act.WORK if call.is_workbench or call.failed else Act.CHANGE


def _is_output(seen: Sequence[Glance], position: int) -> bool:
    """An executor may be an agent that writes code, or the program that runs it."""
    step = seen[position]
    runs_code = position and "execut" in step.event.agent_name.lower() and CODE.search(seen[position - 1].text)
    return bool(OUTPUT.match(step.text) or (runs_code and not CODE.search(step.text)))


def _is_filler(text: str, speakers: set[str]) -> bool:
    if not (text := text.strip()):
        return True
    if len(text) > FILLER_CHARACTERS or answers.stated_in(text):
        return False
    words = _spaced(text).split()
    names_a_speaker = any(" ".join(words[start:]) in speakers for start in range(len(words)))
    return bool(MARKER.fullmatch(text) or NOD.match(text)) or names_a_speaker


def _passes_the_task_on(seen: Sequence[Glance], goal: str) -> bool:
    first, (least, most) = seen[0], GOAL_OPENING
    if len(seen) == 1 or answers.stated_last([first.text]):
        return False
    if len(opening := " ".join(goal[:most].split())) >= least:
        return opening in " ".join(first.text.split())
    return "?" in first.text and first.event.agent_name != seen[1].event.agent_name


def _acts_on_the_world(seen: Sequence[Glance], acts: Sequence[Act], run: Outline) -> bool:
    """Not where the job is to answer one question, nor where most moves are changes, as in a game or a browser."""
    if len(run.requests) > 1:
        return bool(run.calls)
    said = [step.text for step, act in zip(seen, acts, strict=True) if act not in IDLE]
    return not answers.stated_last(said) and 0 < acts.count(Act.CHANGE) <= max(FEW_CHANGES, len(run.calls) / 2)


@lru_cache(maxsize=1000)
def _role(name: str) -> Act | None:
    return next((act for act, pattern in ROLES.items() if pattern.search(_spaced(name))), None)


def _spaced(name: str) -> str:
    return " ".join(IDENTIFIER_PART.findall(name[: steps.NAME_LENGTH])).lower()
