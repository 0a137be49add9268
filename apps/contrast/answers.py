"""What a run told its user."""

from apps.detection import results
from apps.detection.outline import Outline
from apps.detection.results import Result
from apps.detection.signs import NUMBER, PASSAGE, plain_number
from apps.redaction.placeholders import PLACEHOLDER

MAX_FIGURES = 60
LAST_REPLIES = 20


def final(run: Outline) -> Result | None:
    """Its answer, where it has one short enough to compare. A conversation with tools has none."""
    is_conversation = len(run.requests) > 1 and any(not call.is_workbench for call in run.calls)
    return None if is_conversation else results.answer_of(run)


def figures(run: Outline) -> dict[str, int]:
    """The numbers that it stated and the user did not, each with the step that first states it."""
    asked = set(_numbers(" ".join([run.goal, *(turn.text for turn in run.requests[:1])])))
    stated: dict[str, int] = {}
    for reply in run.replies[-LAST_REPLIES:]:
        for number in _numbers(reply.text[: 2 * PASSAGE]):
            if len(number) > 1 and number not in asked:
                stated.setdefault(number, reply.position)
    return dict(list(stated.items())[-MAX_FIGURES:])


def first_stated(run: Outline, answer: Result) -> int:
    """Later speakers only repeat it."""
    return figures(run).get(answer.whole, answer.position)


def _numbers(text: str) -> list[str]:
    return [plain_number(number) for number in NUMBER.findall(PLACEHOLDER.sub(" ", text))]
