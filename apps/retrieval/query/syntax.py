"""What a person can type besides words: "a phrase" and field:value."""

import re
from dataclasses import dataclass, field

from apps.core.errors import Invalid
from apps.core.validation import validated
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import error_lines
from apps.retrieval.query.filters import Filters
from apps.teams.models import Team

MAX_PHRASES = 8
MAX_TYPED_LENGTH = 300

_FIELD = "|".join(Filters.model_fields)
_QUOTED = r"[\"“„]([^\"“”„]*)[\"”“]"  # phones and chat programs curl quotation marks
PART = re.compile(rf"(?<!\S)(?:({_FIELD}):(?:{_QUOTED}|([^\s\"]+))|{_QUOTED})(?!\S)", re.IGNORECASE)
WORD = re.compile(r"[^\W_]{2}")  # the index holds no single letter of an identifier
OF_A_PROGRAM = re.compile(r"[\"{}\[\]()=]|:(?!\S)")


@dataclass(frozen=True)
class Typed:
    text: str  # what results are ranked by: its words and its phrases
    phrases: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)

    def added_to(self, filters: Filters | None, team: Team) -> Filters:
        fields = dict(self.fields)
        if "/" not in fields.get("project", "/"):
            fields["project"] = f"{team}/{fields['project']}"
        return validated(Filters, (filters.as_parameters() if filters else {}) | fields, "The query")


def read(query: str) -> Typed:
    """What is neither a phrase nor a known field stays words."""
    parts = PART.findall(query)
    phrases = [phrase for *_, phrase in parts if WORD.search(PLACEHOLDER.sub(" ", phrase))]
    if len(phrases) > MAX_PHRASES:
        raise Invalid(f"The query has more phrases than the limit of {MAX_PHRASES}.")
    fields: dict[str, str] = {}
    for name, quoted, bare, _ in parts:
        if name and fields.setdefault(name.lower(), quoted or bare) != (quoted or bare):
            raise Invalid(f"The query gives {name.lower()} two values, and a filter takes one.")
    return Typed(" ".join(PART.sub(lambda part: part[4] or "", query).split()), phrases, fields)


def without_fields(query: str) -> str:
    return " ".join(PART.sub(lambda part: "" if part[1] else part[0], query).split())


def has_syntax(query: str) -> bool:
    return bool(PART.search(query))


def looks_typed(query: str) -> bool:
    """A pasted error is full of quotes and colons that ask for nothing."""
    if len(query) > MAX_TYPED_LENGTH or "\n" in query:
        return False
    rest = PART.sub(" ", query)
    return not (OF_A_PROGRAM.search(rest) or (error_lines.in_text(rest.strip()) and ":" in rest))
