"""Decide what to hide in each piece of text, from the recognisers' findings and the keys above it."""

import hmac
import re
from collections.abc import Iterator, Mapping, Sequence

from django.conf import settings

from apps.redaction.detect import recent_findings
from apps.redaction.detect.credential_checks import is_wording
from apps.redaction.detect.labels import Label, label_of
from apps.redaction.extract.walk import Field, Leaf
from apps.redaction.names.bare_names import is_clearly_a_person, names_in_identifiers
from apps.redaction.normalize.unescape import MASK, Reading
from apps.redaction.normalize.words import WORD, fold, key_words
from apps.redaction.policy import Profile
from apps.redaction.spans import Entity, Regions, Span

_AGENT_LABEL = re.compile(rf"[\w{MASK}.-]+")
_ERROR_KEYS = {"errors", "error", "fieldErrors", "field_errors", "validation_errors"}
_OTHER_THINGS = {
    Entity.PERSON: re.compile(
        r"(?:^|_)(?:city|town|state|province|county|country|region|location|origin|destination|airport|brand|company"
        r"|colou?r|model|framework|module|language|month|product|status|type)(?:_name)?$"
    ),
    Entity.CARD: re.compile(r"(?:order|item|product|message|event|trace|span|request|job|run|task)_ids?$|seed$"),
}


class Detector:
    """Lives for one redaction, so what it remembers of the text goes with it."""

    def __init__(self, profile: Profile, fields: Sequence[Field], team_key: bytes | None = None) -> None:
        from apps.redaction.detect import presidio  # importing Presidio takes a second

        self._analyze = presidio.analyzer(profile)
        self._configured = presidio.configured_recognizers(profile)
        self._secrets_only = profile is Profile.SECRETS
        self._key = team_key and hmac.digest(team_key, f"{profile} {settings.RECOGNIZERS}".encode(), "sha256")
        self._found: dict[str, list[Span]] = {}
        self._labels: dict[tuple[str, ...], Label | None] = {}
        agents = {value for name, value in fields if name == "agent_name" and isinstance(value, str)}
        self._agent_words = {fold(word) for agent in filter(_is_role, agents) for word in WORD.findall(agent)}

    def detect(self, readings: Mapping[Leaf, Reading]) -> Iterator[tuple[Leaf, list[Span]]]:
        """Each leaf that holds something to hide, with spans into its reading."""
        new = dict.fromkeys(r.text for r in readings.values() if r.text not in self._found)
        self._found |= recent_findings.find(new, self._analyze, self._key)
        for leaf, reading in readings.items():
            found = self._found[reading.text]
            if found and leaf.path.keys:
                found = [span for span in found if not _is_ruled_out(span, reading.text, leaf.path.keys[-1])]
            if spans := found + self._marked(leaf, reading.text) + self._in_context(leaf, reading.text):
                yield leaf, list(self._refine(reading.text, spans))

    def _in_context(self, leaf: Leaf, text: str) -> list[Span]:
        """A key counts as a context word for the operator's recognisers."""
        cued = [one for one in self._configured if one.is_context(" ".join(leaf.path.keys))]
        return [span for one in cued for span in one.find_in(text, in_context=True)]

    def _marked(self, leaf: Leaf, text: str) -> list[Span]:
        if leaf.too_deep:
            return [Span(0, len(text), Entity.HIDDEN)]
        if leaf.path.secret:
            secret = Reading(leaf.path.secret).text
            start = text.rfind(secret)
            return [Span(start, start + len(secret), Entity.SECRET)] if secret and start >= 0 else []
        keys = leaf.path.keys
        if keys not in self._labels:
            self._labels[keys] = label_of(" ".join(keys))
        label = self._labels[keys]
        if not label or (self._secrets_only and label.entity is not Entity.SECRET):
            return []
        if keys[0] in _ERROR_KEYS and len(keys) > 1 and " " in text and is_wording(text):
            return []  # a message about the field, not its value
        spans = list(label.in_value(text, 0, len(text)))
        if not spans and keys == ("contributor",) and MASK not in text and text.strip():
            return [Span(0, len(text), Entity.USERNAME)]  # a handle, if not a name
        return spans

    def _refine(self, text: str, spans: list[Span]) -> Iterator[Span]:
        certain = Regions(span for span in spans if not span.guessed)
        for span in spans:
            # Each word of a name has its own placeholder, so `Mia`, `Ms Li` and `mia_li_3668` agree with `Mia Li`.
            pieces = [span]
            if span.entity is Entity.PERSON:
                words = WORD.finditer(text, span.start, span.end)
                pieces = [span._replace(start=word.start(), end=word.end()) for word in words]
            for piece in pieces:
                is_agent = piece.entity is Entity.PERSON and fold(text[piece.start : piece.end]) in self._agent_words
                if not piece.guessed or not (is_agent or certain.touch(piece)):
                    yield piece


def _is_ruled_out(span: Span, text: str, key: str) -> bool:
    """Whether the key says better what a bare value is: `Austin` under `city`, sixteen digits under `order_id`."""
    keys = _OTHER_THINGS.get(span.entity)
    is_whole_value = span.end - span.start == len(text)
    return bool(keys and is_whole_value and keys.search("_".join(key_words(key))))


def _is_role(agent: str) -> bool:
    """Whether the agent's name is a label, such as `Marvin` or `Excel_Expert`, that prose may repeat freely."""
    is_label = _AGENT_LABEL.fullmatch(Reading(agent).text)
    return bool(is_label) and not is_clearly_a_person(agent) and not any(names_in_identifiers(agent))
