"""What each profile hides, by type, and how much of a real trace it keeps."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from apps.redaction.policy import Profile
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import arguments, redact_events, step_texts

Figures = Iterator[tuple[str, list[float]]]

SENTENCES_AN_INCIDENT = 10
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


def surviving_share(before: str, after: str) -> float:
    """The share of the first text, by the letters of its words, that is still in the second."""
    words = Counter(re.findall(r"\w+", before))
    kept = words & Counter(re.findall(r"\w+", after))
    return sum(len(w) * n for w, n in kept.items()) / sum(len(w) * n for w, n in words.items())


def sentences(data: Path, profile: Profile) -> Figures:
    """A value is hidden when less than half of it is left. `whole` asks that none of it is."""
    rows = corpora.personal_sentences(data)
    left = defaultdict(list)
    for first in range(0, len(rows), SENTENCES_AN_INCIDENT):
        page = rows[first : first + SENTENCES_AN_INCIDENT]
        for row, event in zip(page, redact_events([{"output": r["full_text"]} for r in page], profile), strict=True):
            for span in row["spans"]:
                left[span["entity_type"]].append(surviving_share(span["entity_value"], event["output"]))
    for kind, figure in MARKED_TYPES.items():
        yield figure, [share < 0.5 for share in left[kind]]
        if kind in ("PERSON", "STREET_ADDRESS"):
            yield f"{figure} whole", [share == 0 for share in left[kind]]


def customers(data: Path, profile: Profile, every: int) -> Figures:
    """A customer's value from a tool result must be gone from the whole run, the chat included."""
    gone = []
    for case in corpora.airline(data)[::every]:
        events = case.trajectory["events"]
        after = "\n".join(step_texts(redact_events(events, profile)))
        for value in set(CUSTOMER_FIELD.findall("\n".join(step_texts(events)))):
            gone.append(not re.search(rf"(?<![a-z]){re.escape(value)}(?![a-z])", after, re.IGNORECASE))
    yield "Customer fields gone from the whole run", gone


def traces(data: Path, profile: Profile, every: int) -> Figures:
    runs = [case.trajectory["events"] for case in corpora.who_and_when(data)[::every]]
    texts = [("\n".join(step_texts(run)), "\n".join(step_texts(redact_events(run, profile)))) for run in runs]
    yield "Trace text kept", [surviving_share(before, after) for before, after in texts]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--profiles", nargs="+", type=Profile, default=list(Profile))
    parser.add_argument("--every", type=int, default=1, help="read every Nth run; `strict` is slow")
    options = parser.parse_args()
    table: dict[str, list[list[float]]] = defaultdict(list)
    for profile in options.profiles:
        runs = (options.data, profile, options.every)
        for figure, outcomes in (*sentences(options.data, profile), *customers(*runs), *traces(*runs)):
            table[figure].append(outcomes)
    print("| Figure | Cases | " + " | ".join(f"`{profile}`" for profile in options.profiles) + " |")
    print("|---" * (2 + len(options.profiles)) + "|")
    for figure, columns in table.items():
        print(f"| {figure} | {len(columns[0])} | " + " | ".join(f"{fmean(column):.3f}" for column in columns) + " |")


if __name__ == "__main__":
    main()
