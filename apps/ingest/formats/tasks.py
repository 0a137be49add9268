"""Finds the task inside the prompt that a coding agent's harness has wrapped around it."""

import re

from apps.core.types import Json

# What stands before and after the task in the templates that SWE-agent, mini-swe-agent and OpenHands come with.
FRAMES = (
    ("<pr_description>\nConsider the following PR description:", "</pr_description>"),
    ("<pr_description>", "</pr_description>"),
    ("<issue_description>", "</issue_description>"),
    ("\nISSUE:\n", "\nINSTRUCTIONS:"),
    ("Please solve this issue:", "\nYou can execute bash commands"),
    ("", "\nINSTRUCTIONS:\nNow, you're going to solve"),
)
PLACEHOLDER = re.compile(r"\{\{ {0,4}(?:task|problem_statement) {0,4}\}\}")
JINJA = re.compile(r"\{[{%#]|[}%#]\}")


def within(prompt: str, template: Json = None) -> str:
    """`template` is the Jinja template of the prompt, where the file has it. It is never run."""
    for before, after in (*_frames_of(template), *FRAMES):
        start, end = prompt.find(before), prompt.rfind(after)
        if start >= 0 and end >= 0 and (task := prompt[start + len(before) : end].strip()):
            return task
    return prompt


def _frames_of(template: Json) -> list[tuple[str, str]]:
    sides = PLACEHOLDER.split(template, 1) if isinstance(template, str) else []
    if len(sides) != 2:
        return []
    return [(JINJA.split(sides[0])[-1][-200:].strip(), JINJA.split(sides[1])[0][:200].strip())]
