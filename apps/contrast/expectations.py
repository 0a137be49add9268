"""How a failed run differs from what was expected of it, and what its judges said."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from apps.contrast import actions, answers, faults
from apps.contrast.baseline import MAX_CHANGES, Baseline
from apps.contrast.coding import DIFF_START, Session, is_test_file, same_file
from apps.contrast.findings import Finding, Kind
from apps.core.json_text import embedded
from apps.core.types import Json
from apps.detection.features import term
from apps.detection.outline import ARGUMENT_KEYS, NAME_LENGTH, STEP_CHARACTERS, Call, Outline, quote
from apps.detection.signs import TO_A_PERSON
from apps.runs.outcomes import Reason

MAX_ITEMS = 50
SHORT_ANSWER = 8  # words; a longer one can be right in other words

# Where the readers put each thing.
CALLS = ("actions", "calls", "tool_calls")
FACTS = ("outputs", "communicate_info", "expected_facts")
ANSWERS = ("response", "answer", "expected_response", "ground_truth", "output")
EVALUATION = re.compile(r"([A-Za-z][\w.-]{2,40}): \S")  # as traces give it: its name, and why


class Expected:
    """What a run's `expected` says, wherever its reader put it."""

    def __init__(self, expected: Json) -> None:
        self._parts = [part if isinstance(part, dict) else {"answer": part} for part in _items(embedded(expected))]
        self.calls = [call for item in self.under(*CALLS) if (call := _call(item))]
        # An empty list of actions says that nothing is to change.
        self.has_calls = bool(self.calls) or any(part.get("actions") == [] for part in self._parts)
        self.facts = [str(fact) for fact in self.under(*FACTS) if _is_short(fact)]
        self.references = [str(each) for each in self.under(*ANSWERS) if _is_short(each) and not _is_sentence(each)]

    def under(self, *keys: str) -> list[Json]:
        return [item for part in self._parts for key in keys for item in _items(part.get(key))][:MAX_ITEMS]


def findings(run: Outline, stated: Json, baseline: Baseline) -> Iterator[Finding]:
    expected = Expected(stated)
    if expected.has_calls:
        yield from islice(_calls(run, expected.calls, baseline), 3)
    said = _compact(" ".join(reply.text for reply in run.replies)) if expected.facts else ""
    if fact := next((fact for fact in expected.facts if _compact(fact) not in said), None):
        yield faults.left_unsaid(run, 0.4, f"It never stated {quote(fact)}, which was expected.")
    if expected.references:
        yield from _answer(run, expected.references)
    tests = [test for tests in expected.under("FAIL_TO_PASS") for test in _items(embedded(tests))]
    yield from _code(run, expected.under("patch"), tests)


def from_reasons(run: Outline, reasons: Sequence[Reason]) -> Iterator[Finding]:
    """Free text differs each time, so a reason counts only by the step or the evaluation that it names."""
    for reason in reasons[-3:]:
        named = EVALUATION.match(reason.text)
        position = reason.position if reason.position is not None and 0 <= reason.position < run.steps else None
        text = f"It was judged to have failed: {quote(reason.text, 200)}."
        if named or position is not None:
            title = f"Fails the `{named[1]}` evaluation" if named else "Fails at a step that its judge points out"
            fingerprint = ("evaluation", named[1] if named else "")
            position, probability = (faults.last_word(run), 0.1) if position is None else (position, 0.5)
            yield Finding(Kind.FEEDBACK, position, probability, text, title, fingerprint, uses_other_runs=True)


def _calls(run: Outline, wanted: list[Call], baseline: Baseline) -> Iterator[Finding]:
    changes = [call for call in wanted if baseline.may_change(call) and not TO_A_PERSON.search(call.tool)]
    models = {call: actions.action_of(call) for call in changes[:MAX_CHANGES]}
    made = {call: actions.action_of(call) for call in baseline.changes(run)}
    extra, lacking = actions.unmatched(made, list(models.values()))
    missing = [call for call, model in models.items() if any(model is other for other in lacking)]
    for rank, call in enumerate(extra):
        probability = 0.6 if rank else 0.92
        if options := [other for other in missing if other.tool == call.tool]:
            model = min(options, key=lambda other: len(made[call].differences(models[other])))
            keys = made[call].differences(models[model])
            key = next((key for key in actions.values_by_key(model) if term(key) in keys), "")
            ours, theirs = faults.value_of(call, key), faults.value_of(model, key)
            text = f"Called `{call.tool}` with `{key}` {ours}, where {theirs} was expected."
            yield faults.wrong_argument(call, run, probability, text)
        else:
            yield faults.unwanted_change(call, run, probability, f"Made a call to `{call.tool}` that was not expected.")
    if undone := next((call for call in missing if all(call.tool != other.tool for other in extra)), None):
        step = f"never made the expected call to `{undone.tool}`"
        if hand_over := actions.hand_over(run):
            yield faults.handed_over(hand_over, 0.7, f"Handed over with `{hand_over.tool}`, and {step}.")
        else:
            yield faults.left_undone(run, 0.62, f"The agent {step}.")
    called = {call.tool for call in (*run.calls, *run.user_calls)}
    if tool := next((call.tool for call in wanted if call not in models and call.tool not in called), None):
        text, title = f"It never called `{tool}`, which was expected.", f"Never calls `{tool}` where it is expected"
        yield Finding(Kind.MISSING_STEP, faults.last_word(run), 0.25, text, title, ("not_called", tool), True, True)


def _answer(run: Outline, references: list[str]) -> Iterator[Finding]:
    answer, reply = answers.final(run), run.answer
    if reply and not any(
        _compact(reference) in _compact(answer.whole if answer else reply.text) for reference in references
    ):
        given = answer.whole if answer else reply.text
        text = f"It answered {quote(given, 80)}, where {quote(references[0], 80)} was expected."
        yield faults.wrong_answer(answers.first_stated(run, answer) if answer else reply.position, 0.35, text)


def _code(run: Outline, patches: list[Json], tests: list[Json]) -> Iterator[Finding]:
    if not (patches or tests) or not (session := Session(run)).code_edits:
        return
    call, file = session.code_edits[0]
    files = [name for patch in patches for name in DIFF_START.findall(str(patch)) if not is_test_file(name)]
    if files and not any(same_file(name, own) for name in files[:MAX_ITEMS] for own in session.code_files):
        text = f"It changed `{file}`, where the reference patch changes `{files[0][-NAME_LENGTH:]}`."
        yield Finding(Kind.HABIT, call.position, 0.45, text, "Edits the wrong file", ("wrong_file",), False, True)
    elif tests:
        text = f"After its last edit, the expected tests do not all pass. One of them is {quote(str(tests[0]))}."
        title, position = "The patch does not make the expected tests pass", session.code_edits[-1][0].position
        yield Finding(Kind.HABIT, position, 0.05, text, title, ("expected_tests",), False, True)


def _call(item: Json) -> Call | None:
    if not isinstance(item, dict) or not isinstance(tool := item.get("name") or item.get("tool"), str):
        return None
    return Call(0, tool[:NAME_LENGTH], next((item[key] for key in ARGUMENT_KEYS if key in item), {}), STEP_CHARACTERS)


def _items(value: Json) -> list[Json]:
    return value[:MAX_ITEMS] if isinstance(value, list) else [] if value is None else [value]


def _is_short(value: Json) -> bool:
    return isinstance(value, str | int | float) and 0 < len(str(value).split()) <= SHORT_ANSWER


def _is_sentence(value: Json) -> bool:
    """It may describe the outcome, and is no answer to match."""
    return str(value).rstrip().endswith((".", "!")) and len(str(value).split()) > SHORT_ANSWER / 2


def _compact(value: Json) -> str:
    """Its words between spaces, so that "12" is not found in "120"."""
    words = re.findall(r"\d+\.\d+|\w+", str(value).lower().replace(",", ""))
    return f" {' '.join(word.rstrip('0').rstrip('.') if '.' in word else word for word in words)} "
