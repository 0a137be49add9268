"""The arithmetic of the detector, in two stages.

A Gaussian process scores a run by its likeness to earlier ones. Its score for each earlier run with that run left out
has a closed form. On those scores a small logistic regression learns how far to trust it, beside the signs and the
results of like tasks. That starts from the weights below, so few outcomes move it little.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from apps.detection.features import MEASURES, Bag, Features, Floats
from apps.detection.signs import Kind

Array: TypeAlias = NDArray[Any]

# Log odds with no history: of a run with no sign, and what each sign adds. They are judgements, and were not fitted.
PRIOR = -2.0
SIGN_PRIORS = {
    Kind.UNRECOVERED: 3.5,
    Kind.FALSE_SUCCESS: 2.0,
    Kind.CONTRADICTION: 2.0,
    Kind.CUT_OFF: 2.0,
    Kind.NO_ANSWER: 2.0,
    Kind.LOOP: 1.0,
    Kind.INVENTED_ARGUMENT: 1.0,
    Kind.CALL_AS_TEXT: 1.0,
    Kind.PROMISE: 0.5,
    Kind.GAVE_UP: 0.5,
    Kind.COMPLAINT: 0.5,
    Kind.INVENTED_NUMBER: 0.25,
    Kind.HANDED_OVER: 0.0,  # in some projects that is the right end, so only outcomes can tell
}
SIGN_WEIGHTS = np.array([SIGN_PRIORS[kind] for kind in Kind])

WORD_SLOTS = 2**15
TOOL_SLOTS = 2**12
FIRST_TOOL_SLOT = 2 * WORD_SLOTS
SLOTS = FIRST_TOOL_SLOT + TOOL_SLOTS
TASK_SLOTS = 2**16
TASK_WIDTH, PARTS_WIDTH = 1024, 128  # of the sketches that are kept of each run
LEVELS = 127  # each number of a sketch is stored in a byte

# The cosines between which two tasks go from unrelated to alike, and from alike to the same.
ALIKE, SAME = (0.15, 0.4), (0.7, 0.95)
LINK = 0.3  # from here on, two runs are left out together

# The variance of each kind of likeness, against noise of 1.
SIZES, WORDING, ENDING, TASK, RESULT, TASK_AND_PARTS = 0.5, 0.7, 1.5, 0.5, 1.0, 1.0
TOOLS = 0.3
SIZE_TREND = 0.05 * np.array(list(MEASURES.values()))

# The second stage: the weight that each input starts from, and the variance that it may move by.
SCORE = (4.0, 2.0)
SIGN_VARIANCE = 0.5
# For like tasks and then the same task: a passed run had this result; a failed run had; passed runs had only others.
AGREEMENT = (np.array([-1.0, 0.5, 1.0, -1.0, 1.0, 1.0]), 0.5)
STARTS = np.array([0, SCORE[0], *AGREEMENT[0], *SIGN_WEIGHTS])
VARIANCES = np.array([100, SCORE[1], *[AGREEMENT[1]] * 6, *[SIGN_VARIANCE] * len(Kind)])
SCORE_AT, AGREEMENT_AT, SIGNS_AT = 1, slice(2, 8), slice(8, None)
NEWTON_STEPS = 25
NEW_TASKS = 0.3  # the share of coming runs that is taken to be of tasks never seen


@dataclass(frozen=True)
class Scales:
    """What is usual in a project, outcomes aside."""

    centre: Floats
    spread: Floats
    ending_rarity: Floats
    task_rarity: Floats

    @classmethod
    def of(cls, runs: Sequence[Features]) -> "Scales":
        sizes = np.log1p([run.measures for run in runs])
        return cls(
            sizes.mean(axis=0),
            sizes.std(axis=0) + np.float32(0.1),
            _rarity([run.ending for run in runs], WORD_SLOTS),
            _rarity([run.task for run in runs], TASK_SLOTS),
        )

    def words(self, run: Features) -> Bag:
        """The wording, the ending and the tools, each in its own slots. The dot product of two is their likeness."""
        wording, ending = run.wording.terms % WORD_SLOTS, run.ending.terms % WORD_SLOTS
        weights = [
            WORDING**0.5 * _unit(run.wording.weights),
            ENDING**0.5 * _unit(run.ending.weights * self.ending_rarity[ending]),
            TOOLS**0.5 * _unit(run.tools.weights),
        ]
        tools = run.tools.terms % TOOL_SLOTS + FIRST_TOOL_SLOT
        return Bag(np.concatenate([wording, ending + WORD_SLOTS, tools]), np.concatenate(weights))

    def sketch(self, runs: Sequence[Features]) -> "Sketches":
        rare = (Bag(run.task.terms, run.task.weights * self.task_rarity[run.task.terms % TASK_SLOTS]) for run in runs)
        return Sketches(
            sizes=np.clip((np.log1p([run.measures for run in runs]) - self.centre) / self.spread, -4, 4),
            tasks=np.array([_folded(bag, TASK_WIDTH) for bag in rare]),
            parts=np.array([_folded(run.parts, PARTS_WIDTH) for run in runs]),
            results=np.array([run.result for run in runs], np.uint32),
        )


@dataclass(frozen=True)
class Sketches:
    """A row for each run."""

    sizes: Floats
    tasks: Floats
    parts: Floats
    results: NDArray[np.uint32]

    @property
    def trend(self) -> Array:
        return np.asarray(self.sizes @ SIZE_TREND)


@dataclass(frozen=True)
class Likeness:
    """Of some runs, in rows, to earlier ones, in columns."""

    kernel: Array
    task: Array
    agrees: Array
    differs: Array

    @classmethod
    def between(cls, new: Sketches, old: Sketches) -> "Likeness":
        task = new.tasks @ old.tasks.T
        comparable = (new.results[:, None] > 0) & (old.results > 0)
        agrees = comparable & (new.results[:, None] == old.results)
        kernel = size_kernel(new, old) + TASK * task**2 + RESULT * agrees
        kernel += TASK_AND_PARTS * task * (new.parts @ old.parts.T)
        return cls(kernel, task, agrees, comparable & ~agrees)

    def part(self, rows: Array, columns: Array) -> "Likeness":
        at = np.ix_(rows, columns)
        return Likeness(self.kernel[at], self.task[at], self.agrees[at], self.differs[at])

    def agreement(self, failed: Array) -> Array:
        """The columns of AGREEMENT."""
        passed_too, failed_too, passed_otherwise = (
            (self.task * chosen).max(axis=1)
            for chosen in (self.agrees & ~failed, self.agrees & failed, self.differs & ~failed)
        )
        columns = []
        for edges in (ALIKE, SAME):
            good, bad, other = (np.interp(task, edges, (0, 1)) for task in (passed_too, failed_too, passed_otherwise))
            columns += [good, bad, np.maximum(0, other - good)]
        return np.column_stack(columns)


def fit(likeness: Likeness, trend: Array, signs: Array, failed: Array) -> tuple[Array, Array]:
    """The weight of each run in the first stage, and of each input in the second.

    The second sees each run twice: left out alone, and left out with its whole task, as if that were new.
    """
    inverse = np.linalg.inv(likeness.kernel + np.eye(len(failed)))
    centred = failed - failed.mean()
    pulls = inverse @ (centred - trend)
    tasks = tasks_of(likeness)
    alone = centred - pulls / np.diag(inverse)
    as_new, others = alone.copy(), ~np.eye(len(failed), dtype=bool)
    strangers = others.copy()
    for members in map(np.flatnonzero, tasks == np.unique(tasks)[:, None]):
        if 1 < len(members) <= len(failed) / 2:  # with more left out, too little is left to learn from
            block = np.ix_(members, members)
            as_new[members] = centred[members] - np.linalg.solve(inverse[block], pulls[members])
            strangers[block] = False
    views = [
        inputs(scores, replace(likeness, task=likeness.task * seen).agreement(failed), signs)
        for scores, seen in ((alone, others), (as_new, strangers))
    ]
    shares = np.repeat([1 - NEW_TASKS, NEW_TASKS], len(failed))
    return pulls, _regress(np.vstack(views), np.tile(failed, 2), shares)


def tasks_of(likeness: Likeness) -> Array:
    """A number for each run, which the runs of one task share."""
    from scipy.sparse.csgraph import connected_components

    for link in np.linspace(LINK, SAME[1], 5):  # like tasks may chain into one, and then the bar is raised
        tasks = connected_components(likeness.task > link, directed=False)[1]
        if np.bincount(tasks).max() <= len(tasks) / 3:
            break
    return np.asarray(tasks)


def inputs(scores: Array, agreement: Array, signs: Array) -> Array:
    return np.column_stack([np.ones(len(scores)), scores, agreement, signs])


def size_kernel(new: Sketches, old: Sketches) -> Array:
    distance = (new.sizes**2).sum(axis=1)[:, None] + (old.sizes**2).sum(axis=1) - 2 * new.sizes @ old.sizes.T
    return np.asarray(SIZES * np.exp(-distance / (2 * len(MEASURES))))


def word_kernel(bags: Sequence[Bag]) -> Array:
    from scipy.sparse import csr_array  # slow to import, and judging does without it

    starts = np.cumsum([0, *(len(bag.terms) for bag in bags)])
    weights, terms = np.concatenate([bag.weights for bag in bags]), np.concatenate([bag.terms for bag in bags])
    matrix = csr_array((weights, terms, starts), shape=(len(bags), SLOTS))
    return np.asarray((matrix @ matrix.T).toarray())


def word_weights(bags: Sequence[Bag], pulls: Array) -> Floats:
    weights = np.zeros(SLOTS, np.float32)
    for bag, pull in zip(bags, pulls, strict=True):
        np.add.at(weights, bag.terms, np.float32(pull) * bag.weights)
    return weights


def probability(log_odds: Array | float) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(np.divide(log_odds, 2)))


def _regress(given: Array, failed: Array, shares: Array) -> Array:
    """scikit-learn can only hold weights back towards zero, and all by the same amount."""
    weights = np.zeros_like(STARTS)  # from further out, Newton's method may overshoot
    for _ in range(NEWTON_STEPS):
        likely = probability(given @ weights)
        slope = given.T @ (shares * (likely - failed)) + (weights - STARTS) / VARIANCES
        step = np.linalg.solve((given.T * (shares * likely * (1 - likely))) @ given + np.diag(1 / VARIANCES), slope)
        weights -= step / max(1, np.abs(step).max())
    return weights


def _rarity(bags: Sequence[Bag], slots: int) -> Floats:
    holders = np.bincount(np.concatenate([np.unique(bag.terms % slots) for bag in bags]), minlength=slots)
    return np.log((len(bags) + 1) / (holders + 0.5)).astype(np.float32)


def _folded(bag: Bag, width: int) -> Floats:
    """Terms that share a place have random signs, so cosines stay right on average."""
    signs = np.where(bag.terms >> 31, -1, 1)
    folded = _unit(np.bincount((bag.terms >> 16) % width, signs * bag.weights, width).astype(np.float32))
    return np.round(folded * LEVELS) / np.float32(LEVELS)


def _unit(vector: Floats) -> Floats:
    return vector / np.float32(np.linalg.norm(vector) or 1)
