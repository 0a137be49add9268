"""What the hub knows of a failed run beside its steps, as sections of a prompt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from apps.contrast.findings import Finding
from apps.core.text import as_text, counted, quoted
from apps.core.types import Json, JsonObject
from apps.detection.outline import Call, Outline
from apps.incidents.truncation import clipped
from apps.redaction.placeholders import PLACEHOLDER
from apps.runs.outcomes import Reason

# Each section takes at most this share of a prompt, and this many bytes, so the run keeps most of it.
SHARE, MOST_BYTES = 0.07, 5000
# Of the arguments of a look-up and of a change, in the order in which they are tried.
ARGUMENT_BYTES = ((600, 600), (80, 600), (0, 600), (0, 200), (0, 80))
WORDS_SHARE = 0.2  # of the passed run's section, for its request and again for its answer


@dataclass(frozen=True)
class Background:
    expected: Json = None
    reasons: Sequence[Reason] = ()  # why it was judged to have failed, the most trusted first
    findings: Sequence[Finding] = ()  # the likeliest first
    passed: Outline | None = None  # the nearest run that did not fail
    draws_on_runs: bool = False  # then whatever is made from it is for the run's own team

    def facts(self, room: int) -> list[str]:
        """How the run should have ended. `room` is that of the whole prompt, in bytes."""
        allowed, sections = _allowed(room), []
        if self.expected is not None:
            fits = len(quoted(self.expected).encode()) <= allowed
            said = self.expected if fits else clipped(as_text(self.expected), allowed)
            sections.append(
                _section("expected", "This should have come of it. The agent may not have known it.", [said])
            )
        if self.reasons:
            lines = [_at_step(r.position, clipped(r.text, allowed // len(self.reasons))) for r in self.reasons]
            sections.append(_section("outcome", "This is why it was judged to have failed.", lines))
        return sections

    def leads(self, room: int, steps: range) -> list[str]:
        """What may point at the guilty one among `steps`."""
        allowed, sections = _allowed(room), []
        found = (_at_step(f.position, clipped(f.text, allowed * 2 // 3)) for f in self.findings if f.position in steps)
        if lines := _as_many_as_fit(found, allowed):
            lead = "Automatic comparisons found this. It may be wrong, or only a symptom."
            sections.append(_section("findings", lead, lines))
        if self.passed:
            lead = "This is the path of the most alike run that did not fail. Its task and its values may differ."
            sections.append(_section("passed_run", lead, _path(self.passed, allowed)))
        return sections


def _allowed(room: int) -> int:
    return min(MOST_BYTES, int(room * SHARE))


def _section(tag: str, lead: str, lines: Iterable[Json]) -> str:
    return "\n".join([lead, f"<{tag}>", *(quoted(line, "<") for line in lines), f"</{tag}>"])


def _at_step(position: int | None, text: str) -> JsonObject:
    return {"says": text} if position is None else {"about_step": position, "says": text}


def _size(lines: Iterable[Json]) -> int:
    return sum(len(quoted(line).encode()) + 1 for line in lines)


def _as_many_as_fit(lines: Iterable[JsonObject], allowed: int) -> list[JsonObject]:
    kept = []
    for line in lines:
        if (allowed := allowed - _size([line])) < 0:
            break
        kept.append(line)
    return kept


def _path(run: Outline, allowed: int) -> list[JsonObject]:
    """Its request, its calls and its answer. It has no step numbers, which a model would take for the failed run's."""
    words = int(allowed * WORDS_SHARE)
    asked = run.goal or run.task.strip()
    request = [{"request": _borrowed(asked, words)}] if asked else []
    answer = [{"answer": _borrowed(run.answer.text, words)}] if run.answer else []
    calls = sorted([*run.calls, *run.user_calls], key=lambda call: call.position)
    return [*request, *_calls(calls, allowed - _size([*request, *answer])), *answer]


def _calls(calls: Sequence[Call], allowed: int) -> list[JsonObject]:
    """Look-ups lose their arguments first, and are the first to be left out."""
    for reading, changing in ARGUMENT_BYTES:
        lines = {call: _call(call, reading if call.only_reads else changing) for call in calls}
        if _size(lines.values()) <= allowed:
            return list(lines.values())
    by_worth = sorted(calls, key=lambda call: (call.only_reads or call.failed, -call.position))
    allowed -= _size([{"left_out": counted(len(calls), "call")}])
    kept = set(by_worth[: len(_as_many_as_fit((lines[call] for call in by_worth), allowed))])
    return [*(lines[call] for call in calls if call in kept), {"left_out": counted(len(calls) - len(kept), "call")}]


def _call(call: Call, length: int) -> JsonObject:
    sent = ", ".join(f"{key}={value}" if key else value for key, value in call.arguments)
    line: JsonObject = {"call": call.tool} | ({"with": _borrowed(sent, length)} if sent and length else {})
    return line | ({"failed": True} if call.failed else {})


def _borrowed(text: str, length: int) -> str:
    """Each run has its own placeholders, so another's would look like other values."""
    return clipped(PLACEHOLDER.sub(r"[\g<type>]", text.strip()), length)
