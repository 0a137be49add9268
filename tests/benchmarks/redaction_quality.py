"""What each profile hides, by type, and how much real text it keeps, beside a trivial baseline."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean

from apps.core.types import Json, JsonObject
from apps.redaction.policy import Profile
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import TEXT_FIELDS, arguments, redact_events, step_texts
from tests.redaction import name_sentences
from tests.redaction.helpers import untagged

Events = list[JsonObject]
Redact = Callable[[Events], Events]
Figures = Iterator[tuple[str, list[float]]]

SENTENCES_AN_INCIDENT = 10
CODING_RUNS = 30
MARKED_TYPES = {
    "PERSON": "Names hidden",
    "STREET_ADDRESS": "Street addresses hidden",
    "PHONE_NUMBER": "Phone numbers hidden",
    "EMAIL_ADDRESS": "E-mail addresses hidden",
    "CREDIT_CARD": "Cards hidden",
    "IBAN_CODE": "IBANs hidden",
    "US_SSN": "Social security numbers hidden",
    "US_DRIVER_LICENSE": "Driving licences hidden",
    "IP_ADDRESS": "IP addresses hidden",
}
CUSTOMER_FIELD = re.compile(r'"(?:first_name|last_name|address1|email|dob)": "([^"]{3,})"')
CUSTOMER_NAME = re.compile(r'"(?:first|last)_name": "(\w{3,})"')
MID_SENTENCE_WORD = re.compile(r"(?<=[^.!?\s] )[^\W\d_]{2,}")


def hide_capitals(events: Events) -> Events:
    """The baseline: hide every capitalised word that does not start a sentence or a line."""
    return with_words_hidden(events, MID_SENTENCE_WORD, str.istitle)


def with_words_hidden(events: Events, words: re.Pattern[str], is_hidden: Callable[[str], bool]) -> Events:
    def hide(value: Json) -> Json:
        if isinstance(value, dict):
            return {key: hide(item) for key, item in value.items()}
        if isinstance(value, list):
            return [hide(item) for item in value]
        if isinstance(value, str):
            return words.sub(lambda word: "<PERSON_000000>" if is_hidden(word[0]) else word[0], value)
        return value

    return [{name: hide(value) if name in TEXT_FIELDS else value for name, value in event.items()} for event in events]


def text_of(events: Events) -> str:
    return "\n".join(step_texts(events))


def surviving_share(before: str, after: str) -> float:
    """The share of the first text, by the letters of its words, that is still in the second."""
    words = Counter(re.findall(r"\w+", before))
    kept = words & Counter(re.findall(r"\w+", after))
    return sum(len(w) * n for w, n in kept.items()) / sum(len(w) * n for w, n in words.items())


def sentences(data: Path, redact: Redact) -> Figures:
    """A value is hidden when less than half of it is left. `whole` asks that none of it is."""
    rows = corpora.personal_sentences(data)
    left = defaultdict(list)
    for first in range(0, len(rows), SENTENCES_AN_INCIDENT):
        page = rows[first : first + SENTENCES_AN_INCIDENT]
        for row, event in zip(page, redact([{"output": r["full_text"]} for r in page]), strict=True):
            for span in row["spans"]:
                left[span["entity_type"]].append(surviving_share(span["entity_value"], event["output"]))
    for kind, figure in MARKED_TYPES.items():
        yield figure, [share < 0.5 for share in left[kind]]
        if kind in ("PERSON", "STREET_ADDRESS"):
            yield f"{figure} whole", [share == 0 for share in left[kind]]


def customers(data: Path, redact: Redact, every: int) -> Figures:
    """A customer's value from a tool result must be gone from the whole run, the chat included."""
    gone = []
    for case in corpora.airline(data)[::every]:
        events = case.trajectory["events"]
        after = text_of(redact(events))
        for value in set(CUSTOMER_FIELD.findall(text_of(events))):
            gone.append(not re.search(rf"(?<![a-z]){re.escape(value)}(?![a-z])", after, re.IGNORECASE))
    yield "Customer fields gone from the whole run", gone


def chats(data: Path, redact: Redact, every: int) -> Figures:
    """Only the customer's turns, so that no tool result gives the name away."""
    gone = []
    for case in list({case.task: case for case in corpora.runs(data, "tau2")}.values())[::every]:
        events = case.trajectory["events"]
        said = [{"agent_name": "user", "output": e["output"]} for e in events if e["agent_name"] == "user"]
        names = [re.compile(rf"\b{name}\b") for name in set(CUSTOMER_NAME.findall(text_of(events)))]
        if spoken := [name for name in names if name.search(text_of(said))]:
            after = text_of(redact(said))
            gone += [not name.search(after) for name in spoken]
    yield "Names hidden in chat alone", gone


def kept(data: Path, redact: Redact, every: int) -> Figures:
    sources = {
        "Trace text kept": corpora.who_and_when(data),
        "Code kept": corpora.runs(data, "swe_bench")[:CODING_RUNS],
    }
    for figure, cases in sources.items():
        runs = [case.trajectory["events"] for case in cases[::every]]
        yield figure, [surviving_share(text_of(run), text_of(redact(run))) for run in runs]


def own_sentences(redact: Redact) -> Figures:
    """A sentence is right when all of its names are hidden, and nothing else."""
    for title, kinds in (("With names", name_sentences.WITH_NAMES), ("Without", name_sentences.WITHOUT_NAMES)):
        for kind, marked in kinds.items():
            outputs = [text_of(redact([{"output": name_sentences.plain(sentence)}])) for sentence in marked]
            pairs = zip(map(untagged, outputs), map(name_sentences.expected, marked), strict=True)
            yield f"{title}: {kind}", [output == expected for output, expected in pairs]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--profiles", nargs="+", type=Profile, default=list(Profile))
    parser.add_argument("--every", type=int, default=1, help="read every Nth run; `strict` is slow")
    options = parser.parse_args()
    table: dict[str, list[list[float]]] = defaultdict(list)
    redactors: dict[str, Redact] = {"Baseline": hide_capitals}
    redactors |= {f"`{profile}`": partial(redact_events, profile=profile) for profile in options.profiles}
    for redact in redactors.values():
        runs = (options.data, redact, options.every)
        figures = sentences(options.data, redact), customers(*runs), chats(*runs), kept(*runs), own_sentences(redact)
        for figure, outcomes in chain(*figures):
            table[figure].append(outcomes)
    print("| Figure | Cases | " + " | ".join(redactors) + " |")
    print("|---" * (2 + len(redactors)) + "|")
    for figure, columns in table.items():
        print(f"| {figure} | {len(columns[0])} | " + " | ".join(f"{fmean(column):.3f}" for column in columns) + " |")


if __name__ == "__main__":
    main()
