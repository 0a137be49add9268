"""Bounded views of a run. The model reads 256 tokens, and the first of a whole trace are its system prompt."""

import re
import zlib

from apps.core.text import as_text
from apps.incidents.shapes import Event, Trajectory

PASSAGE_LENGTH = 1000
LAST_STEPS = 3
MAX_TERMS = 5000

WORD = re.compile(r"[^\W_]{2,40}")


def step_text(event: Event) -> str:
    return "\n".join(filter(None, map(as_text, (event.error, event.input, event.output))))


def of_run(trajectory: Trajectory) -> dict[str, str]:
    events = trajectory.events
    errors = [event.error for event in reversed(events) if event.error]
    ending = [step_text(event)[: PASSAGE_LENGTH // LAST_STEPS] for event in reversed(events[-LAST_STEPS:])]
    passages = {"task": trajectory.goal or step_text(events[0]), "symptom": "\n".join([*errors, *ending])}
    return {view: text[:PASSAGE_LENGTH] for view, text in passages.items() if text.strip()}


def terms(text: str) -> list[int]:
    """Hashes of the distinct words, so that a query's words never reach the database."""
    return [zlib.crc32(word.encode()) >> 1 for word in dict.fromkeys(WORD.findall(text.casefold()))][:MAX_TERMS]


def run_terms(trajectory: Trajectory) -> list[int]:
    return terms("\n".join([trajectory.goal or "", *map(step_text, trajectory.events)]))
