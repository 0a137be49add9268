"""What earlier runs say of a new one: its log odds, and the reasons with how much each adds to them."""

from collections.abc import Iterator

import numpy as np

from apps.core.text import counted
from apps.detection import features, learning, results, signs
from apps.detection.learned import Learned
from apps.detection.learning import AGREEMENT_AT, SCORE_AT, WORD_SLOTS, Likeness
from apps.detection.outline import Call, Outline, Turn
from apps.runs.outcomes import Reason

QUOTED_WORDS = 3
SHORTEST_WORD = 5  # shorter ones are mostly "the" and "with"
VAGUE = 0.5  # words tell a reader less than a call does, so they are ranked lower
TELLING_EXCESS = 0.2  # in the share of runs that call a tool
UNUSUAL = 1.0  # standard deviations

Weighed = tuple[float, Reason]


class Evidence:
    def __init__(self, learned: Learned, run: Outline, found: list[signs.Sign]) -> None:
        self.learned, self.run, self.result = learned, run, results.result_of(run)
        self.features = features.of_run(run, found, self.result)
        self.sketch = learned.scales.sketch([self.features])
        self.likeness = Likeness.between(self.sketch, learned.runs)
        self.words = learned.scales.words(self.features)
        self.by_word = learned.word_weights[self.words.terms] * self.words.weights
        self.agreement = self.likeness.agreement(learned.failed)
        scores = self.sketch.trend + self.likeness.kernel @ learned.pulls + self.by_word.sum()
        self.log_odds = float((learning.inputs(scores, self.agreement, self.features.signs[None]) @ learned.weights)[0])

    def reasons(self) -> Iterator[Weighed]:
        for search in (self._result, self._task, self._tool, self._size, self._wording):
            yield from search()

    def _result(self) -> Iterator[Weighed]:
        added = self.agreement[0] * self.learned.weights[AGREEMENT_AT]
        passed_too, failed_too, passed_otherwise = self.agreement[0][:3]
        if self.result and max(failed_too, passed_otherwise) > passed_too:
            if passed_otherwise >= failed_too:
                text = f"This run {self.result.phrase}, and passed runs of like tasks came to another result."
            else:
                text = f"This run {self.result.phrase}, just as a failed run of a like task did."
            yield float(added.sum()), Reason(position=self.result.position, text=text)

    def _task(self) -> Iterator[Weighed]:
        task, failed = self.likeness.task[0], self.learned.failed
        alike = failed[task > learning.LINK]
        if len(alike) > 1 and alike.mean() > failed.mean():
            text = f"Of {counted(len(alike), 'earlier run')} of like tasks, {alike.sum():,} failed."
            position = next((turn.position for turn in (*self.run.requests, *self.run.replies)), None)
            yield self._added(learning.TASK * task**2 @ self.learned.pulls), Reason(position=position, text=text)

    def _tool(self) -> Iterator[Weighed]:
        """The call that failed runs make most often beside passed ones."""
        totals = np.bincount(self.learned.failed, minlength=2)

        def slot(call: Call) -> int:
            return features.term(call.tool) % learning.TOOL_SLOTS

        def excess(call: Call) -> float:
            return float(np.diff(self.learned.callers[slot(call)] / totals)[0])

        if (call := max(self.run.calls, key=excess, default=None)) and excess(call) >= TELLING_EXCESS:
            passed, failed = self.learned.callers[slot(call)]
            text = (
                f"It called {call.tool}, as {failed:,} of {totals[1]:,} failed runs did, "
                f"and {passed:,} of {totals[0]:,} passed runs."
            )
            added = self.by_word[self.words.terms == slot(call) + learning.FIRST_TOOL_SLOT].sum()
            yield self._added(added), Reason(position=call.position, text=text)

    def _size(self) -> Iterator[Weighed]:
        sizes, failed, scales = self.learned.runs.sizes, self.learned.failed, self.learned.scales
        usual = np.median(sizes[~failed], axis=0)
        beyond = self.sketch.sizes[0] - usual
        telling = np.where(
            abs(beyond) > UNUSUAL, beyond * (sizes[failed].mean(axis=0) - sizes[~failed].mean(axis=0)), 0
        )
        telling *= [" after " not in name for name in features.MEASURES]  # they echo the others, and say less
        if telling[at := int(telling.argmax())] > 0:
            name, own = list(features.MEASURES)[at], self.features.measures[at]
            typical = max(0, np.expm1(usual[at] * scales.spread[at] + scales.centre[at]))
            text = f"The count of {name} is {own:,.0f}, where a passed run usually has {typical:,.0f}."
            added = self.sketch.trend[0] + learning.size_kernel(self.sketch, self.learned.runs)[0] @ self.learned.pulls
            yield self._added(added), Reason(position=self._place_of(name), text=text)

    def _place_of(self, measure: str) -> int:
        """The step to start reading at."""
        calls = [call for call in self.run.calls if call.failed] if "failed" in measure else []
        calls = results.changes(self.run) if "change" in measure else calls
        return calls[0].position if calls else self.run.steps - 1

    def _wording(self) -> Iterator[Weighed]:
        """Of the last turns, the one whose words weigh most."""
        is_word = self.words.terms < learning.FIRST_TOOL_SLOT
        terms, added_by = self.words.terms[is_word] % WORD_SLOTS, self.by_word[is_word]
        weights = dict(zip(terms.tolist(), added_by.tolist(), strict=True))

        def telling(turn: Turn) -> tuple[float, list[str], int]:
            long = (word for word in features.words(turn.text[-2000:]) if len(word) >= SHORTEST_WORD and word.isalpha())
            weighed = sorted(((weights.get(features.term(word) % WORD_SLOTS, 0), word) for word in long), reverse=True)
            best = [(weight, word) for weight, word in weighed[:QUOTED_WORDS] if weight > 0]
            return sum(weight for weight, _ in best), [word[:40] for _, word in best], turn.position

        if (added := self._added(added_by.sum())) > 0:
            _, chosen, position = max(map(telling, features.last_turns(self.run)), default=(0, [], 0))
            if len(chosen) > 1:
                listed = ", ".join(f"“{word}”" for word in chosen)
                yield (
                    added * VAGUE,
                    Reason(position=position, text=f"This step is worded like those of failed runs: {listed}."),
                )

    def _added(self, score: float) -> float:
        return float(score * max(0, self.learned.weights[SCORE_AT]))
