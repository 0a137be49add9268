"""A run's calls in a form that can be stored and compared: hashes of their tools and values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from apps.detection.features import term
from apps.detection.outline import Call, Outline
from apps.detection.results import VALUE_WORDS
from apps.detection.signs import TO_A_PERSON
from apps.redaction.placeholders import PLACEHOLDER

MAX_ARGUMENTS = 30
# Stands for prose and for a placeholder, which differ between runs that do the same. It equals any value.
ANY = 0


class Action(NamedTuple):
    tool: int
    values: dict[int, int]  # by argument

    def differences(self, model: "Action") -> list[int]:
        """The model's arguments that this has otherwise, or lacks."""
        return [key for key, value in model.values.items() if value != ANY and self.values.get(key) not in (value, ANY)]


def action_of(call: Call) -> Action:
    by_key = list(values_by_key(call).items())[:MAX_ARGUMENTS]
    return Action(term(call.tool), {term(key): _digest(values) for key, values in by_key})


def unmatched(made: Mapping[Call, Action], models: Sequence[Action]) -> tuple[list[Call], list[Action]]:
    """The calls that match none of the models, and the models that no call matches. Each is paired once."""
    extra, missing = [], list(models)
    for call, action in made.items():
        twin = next((model for model in missing if model.tool == action.tool and not action.differences(model)), None)
        if twin:
            missing.remove(twin)
        else:
            extra.append(call)
    return extra, missing


def values_by_key(call: Call) -> dict[str, list[str]]:
    by_key = defaultdict(list)
    for key, value in call.arguments:
        by_key[key].append(value)
    return by_key


def successful_calls(run: Outline) -> list[Call]:
    """The user's too, since an agent may work through them. Shells and editors never compare."""
    calls = (call for call in (*run.calls, *run.user_calls) if call.succeeded and not call.is_workbench)
    return sorted((call for call in calls if not TO_A_PERSON.search(call.tool)), key=lambda call: call.position)


def hand_over(run: Outline) -> Call | None:
    return next((call for call in run.calls if TO_A_PERSON.search(call.tool)), None)


def plain(value: str) -> str:
    return value.strip().lower().removesuffix(".0")


def _digest(values: list[str]) -> int:
    if any(value.count(" ") >= VALUE_WORDS or PLACEHOLDER.search(value) for value in values):
        return ANY
    return term("\n".join(sorted(map(plain, values)))) | 1
