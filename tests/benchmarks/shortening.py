"""How much of the labelled guilty step, and of what it depends on, is left in a prompt too small for its run."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import numpy as np

from apps.contrast import explaining
from apps.core.text import quoted
from apps.diagnosis import features, learning, locator
from apps.diagnosis.prompts import Brief
from apps.incidents import truncation
from apps.llm.client import BYTES_PER_TOKEN
from tests.benchmarks import corpora, labelled_runs
from tests.benchmarks.retrieval.common import arguments, print_row

# The context, and the reply's part of it by default.
BUDGETS = {8000: 1000, 32_000: 2000}
MEASURES = ["Step shown", "Its text", "Its values", "All its values", "The reason's words"]

WORD = re.compile(r"\w+")
VALUE = re.compile(r"(?=[\w.-]*\d)\w[\w.-]+\w")
PHRASE = 4  # words
RARE = 3  # steps


def line(position, event, text):
    kind = f"{event.event_type}{' (failed)' if event.error else ''}"
    return quoted({"step": position, "agent": event.agent_name[:80], "type": kind, "text": text}, "<")


def as_many_as_fit(order, make, room):
    lines = []
    for position in order:
        if (room := room - len((text := make(position)).encode()) - 1) < 0:
            break
        lines.append(text)
    return lines


def two_ends(events, focus, room):
    """The trivial way: whole steps from the start for half of the room, and from the end for the rest."""
    steps = range(len(events))
    first = as_many_as_fit(steps, lambda p: line(p, events[p], events[p].text), room // 2)
    left = room - sum(len(text.encode()) + 1 for text in first)
    return first + as_many_as_fit(steps[len(first) :][::-1], lambda p: line(p, events[p], events[p].text), left)


def by_length(events, focus, room):
    """The hub's earlier way: each step's start and end, four times as much of a suspect, then the steps near those."""
    steps, longest = range(len(events)), room

    def cut(position, length):
        text, length = events[position].text, min(length * (4 if position in focus else 1), longest)
        if len(text) > length:
            text = f"{text[: length * 2 // 3]} [{len(text) - length:,} characters left out] {text[-(length // 3) :]}"
        return line(position, events[position], text)

    for length in (room, 50_000, 20_000, 8000, 4000, 2000, 1200, 700, 400):
        if len(lines := as_many_as_fit(steps, lambda p, length=length: cut(p, length), room)) == len(steps):
            return lines
    longest, anchors = room // (3 * max(2, len(focus))), [*focus, steps[-1], 0]
    order = sorted(steps, key=lambda p: min((abs(p - a), rank) for rank, a in enumerate(anchors)))
    return as_many_as_fit(order, lambda p: cut(p, 400), room - 50 * (len(focus) + 2))


def by_worth(events, focus, room):
    return truncation.fit(events, range(len(events)), focus, room).text.splitlines()


WAYS = {"Baseline: the run's two ends": two_ends, "Baseline: by length": by_length, "By worth": by_worth}


def phrases(text):
    words = WORD.findall(text)
    return {tuple(words[n : n + PHRASE]) for n in range(max(1, len(words) - PHRASE + 1))}


def share(wanted, found):
    return len(wanted & found) / len(wanted) if wanted else None


def survival(events, guilty, reason, lines):
    """For each of the measures, or None where the run has nothing of that kind."""
    shown = {row["step"]: row["text"] for row in map(json.loads, lines) if "step" in row}
    own, whole = shown.get(guilty, ""), [event.text for event in events]
    readable = [own, *(shown.get(int(step), "") for step in re.findall(r"\[as in step (\d+)\]", own))]
    text = share(phrases(whole[guilty]), set().union(*map(phrases, readable)))
    needed = set(VALUE.findall(whole[guilty])) & {v for earlier in whole[:guilty] for v in VALUE.findall(earlier)}
    values = share(needed, {v for step, earlier in shown.items() if step < guilty for v in VALUE.findall(earlier)})
    steps_with = Counter(word for step in whole for word in set(WORD.findall(step.lower())))
    cited = {word for word in WORD.findall(reason.lower()) if 0 < steps_with[word] <= RARE}
    words = share(cited, set(WORD.findall(" ".join(shown.values()).lower())))
    return [guilty in shown, text, values, None if values is None else values == 1, words]


def room_for_steps(run, suspects, tokens):
    """What the prompt of `all_at_once` leaves, with no lessons."""
    room = (tokens - BUDGETS[tokens]) * BYTES_PER_TOKEN
    question = Brief(run, suspects, "", room).whole_run(explained=True)
    before, _, rest = question.prompt.partition("<run>\n")
    return room - len((question.instructions + before + rest.partition("\n</run>")[2]).encode())


def cases(data, cache):
    """Each labelled run, with the locator's suspects before any diagnosis, and its annotator's reason if it has one."""
    reasons = {case.trace_id: case.reason for case in corpora.who_and_when(data)}
    for name, runs in labelled_runs.load(data, cache).items():
        for _, run, _, guilty in (run for run in runs if run.guilty):
            steps = features.of_run(run, explaining.alone(run).findings)
            suspects = [suspect.position for suspect in locator.suspects(learning.Model(), run.events, steps, 3)]
            yield name, run, guilty[0], reasons.get(run.trace_id, ""), suspects


def columns(rows):
    return [[float(value) for value in column if value is not None] for column in zip(*rows, strict=True)]


def gain(new, old):
    """With a 95% interval, by a paired bootstrap over runs."""
    differences = np.subtract(new, old)
    low, high = np.percentile(np.random.default_rng(0).choice(differences, (2000, len(new))).mean(1), [2.5, 97.5])
    return f"{differences.mean():+.2f} ({low:+.2f} to {high:+.2f})"


def print_table(title, found):
    by_way = {way: columns(rows) for way, rows in found.items()}
    *_, old, new = by_way.values()
    print()
    print_row(title, *(f"{measure} ({len(column)})" for measure, column in zip(MEASURES, new, strict=True)))
    for way, measured in by_way.items():
        print_row(way, *(fmean(column) if column else "" for column in measured))
    print_row("Gain over by length", *(gain(*pair) if pair[0] else "" for pair in zip(new, old, strict=True)))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the redacted runs")
    parser.add_argument("--by-set", action="store_true", help="also print each data set's figures")
    given = parser.parse_args()
    runs = list(cases(given.data, given.cache))
    for tokens in BUDGETS:
        found = defaultdict(lambda: defaultdict(list))
        for name, run, guilty, reason, suspects in runs:
            room = room_for_steps(run, suspects, tokens)
            if sum(len(line(p, event, event.text).encode()) + 1 for p, event in enumerate(run.events)) <= room:
                continue
            groups = ["all", *([] if guilty in suspects else ["the step is no suspect"]), *[name] * given.by_set]
            for way, shorten in WAYS.items():
                measured = survival(run.events, guilty, reason, shorten(run.events, suspects, room))
                for group in groups:
                    found[group][way].append(measured)
        for group, by_way in found.items():
            print_table(f"{tokens:,} tokens, of {len(runs)} runs: {group}", by_way)


if __name__ == "__main__":
    main()
