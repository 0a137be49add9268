"""The recognisers that an operator lists in a file of Presidio's YAML registry format.

Presidio builds them, and their patterns, scores and checksums are its own. They are run here, because Presidio skips a
pattern that times out, and reads context words only through a language model.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import regex
import yaml
from presidio_analyzer import PatternRecognizer
from presidio_analyzer import predefined_recognizers as presidio
from presidio_analyzer.input_validation.yaml_recognizer_models import CustomRecognizerConfig
from presidio_analyzer.recognizer_registry import RecognizerRegistryProvider
from pydantic import ValidationError

from apps.core.errors import SetupError
from apps.redaction.detect.batches import SEPARATOR
from apps.redaction.normalize.scripts import UNSPACED_LETTER, without_gaps
from apps.redaction.normalize.unescape import Reading
from apps.redaction.normalize.words import fold
from apps.redaction.spans import Entity, Span

TIMEOUT_SECONDS = 10.0  # for one pattern on one piece of text
# Presidio's figures: a context word among the five before a match adds this much, and lifts it to the threshold.
CONTEXT_WORDS, CONTEXT_GAIN, THRESHOLD = 5, 0.35, 0.4

_CONTEXT_WINDOW = 120  # characters
_FLAGS = int(re.IGNORECASE | re.MULTILINE | re.DOTALL)  # Presidio's default
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")
_TYPES = {entity.value: entity for entity in Entity if entity is not Entity.HIDDEN} | {
    "CREDIT_CARD": Entity.CARD,
    "EMAIL_ADDRESS": Entity.EMAIL,
    "IBAN_CODE": Entity.IBAN,
    "IP_ADDRESS": Entity.IP,
    "PHONE_NUMBER": Entity.PHONE,
    "US_BANK_NUMBER": Entity.IBAN,
}


class Configured:
    def __init__(self, recognizer: Any) -> None:
        """Takes a `PatternRecognizer`, whose attributes Presidio leaves untyped."""
        self.name: str = recognizer.name
        label = recognizer.supported_entities[0]
        is_national = type(recognizer) is not PatternRecognizer and recognizer.country_code()
        self.entity = _TYPES.get(label, Entity.NATIONAL_ID if is_national else Entity.CUSTOM)
        self.context = [words for word in recognizer.context or () if (words := _words(Reading(word).text))]
        thresholds = recognizer.score_thresholds or {}
        # With no context words, nothing could lift a weak pattern, so every match counts.
        self.threshold: float = thresholds.get(label, thresholds.get("default", THRESHOLD if self.context else 0))
        self._recognizer = recognizer
        self._patterns = [(regex.compile(p.regex, recognizer.global_regex_flags), p.score) for p in recognizer.patterns]

    def find(self, batch: str) -> Iterator[Span]:
        offset = 0
        for text in batch.split(SEPARATOR):  # an operator's pattern could match across it
            for span in self.find_in(text):
                yield Span(offset + span.start, offset + span.end, self.entity)
            offset += len(text) + len(SEPARATOR)

    def find_in(self, text: str, *, in_context: bool = False) -> Iterator[Span]:
        yield from (Span(*extent, self.entity) for extent in self._matches(text, in_context))
        if UNSPACED_LETTER.search(text):  # `\b` needs the gaps, and a pattern such as `工号\d+` does not expect them
            joined = without_gaps(text)
            yield from (Span(*joined.locate(*extent), self.entity) for extent in self._matches(joined.text, in_context))

    def is_context(self, text: str) -> bool:
        """Whether one of the last words of the text is a context word, or starts with one."""
        words = _words(text).split()
        return any(
            (phrase if UNSPACED_LETTER.match(phrase) else f" {phrase}")
            in " " + " ".join(words[-CONTEXT_WORDS - phrase.count(" ") :])
            for phrase in self.context
        )

    def _matches(self, text: str, in_context: bool) -> Iterator[tuple[int, int]]:
        for pattern, score in self._patterns:
            for match in pattern.finditer(text, timeout=TIMEOUT_SECONDS):
                is_valid = self._recognizer.validate_result(match[0]) if match[0] else False
                if (is_valid is not None and not is_valid) or self._recognizer.invalidate_result(match[0]):
                    continue
                left = text[max(0, match.start() - _CONTEXT_WINDOW) : match.start()]
                lifted = max(score + CONTEXT_GAIN, THRESHOLD) if in_context or self.is_context(left) else score
                if is_valid or round(lifted, 6) >= self.threshold:
                    yield match.span()


def load(path: Path) -> list[Configured]:
    """Raises `SetupError` for a file that would not do all that it says."""
    try:
        return list(_build(yaml.safe_load(path.read_bytes())))
    except OSError as error:  # Presidio would fall back to its own defaults
        cause = f"it cannot be read ({error.strerror})"
    except yaml.YAMLError as error:  # its message quotes the line, which may hold a denied word
        mark = getattr(error, "problem_mark", None)
        cause = f"it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}"
    except _Unusable as error:
        cause = str(error)
    raise SetupError(f"Cannot use the recognisers in {path}: {cause.rstrip('.')}.")


class _Unusable(Exception):
    pass


def _build(registry: Any) -> Iterator[Configured]:
    if not isinstance(registry, dict) or not isinstance(entries := registry.get("recognizers"), list) or not entries:
        raise _Unusable("it needs a list under the key `recognizers`")
    for number, listed in enumerate(entries, 1):
        entry = dict(listed) if isinstance(listed, dict) else {"name": listed}  # Presidio ignores a bare name
        if entry.get("enabled") is False:
            continue
        try:
            one = {**registry, "supported_languages": ["en"], "recognizers": [_checked(entry)]}
            provider = RecognizerRegistryProvider(registry_configuration={"global_regex_flags": _FLAGS, **one})
            for recognizer in provider.create_recognizer_registry().recognizers:
                yield Configured(recognizer)
        except Exception as error:
            raise _Unusable(f"recogniser {number} ({entry.get('name', 'unnamed')}): {_cause(error)}") from None


def _checked(entry: dict[str, Any]) -> dict[str, Any]:
    """The entry for every language. Presidio would drop one for Spanish, but the hub does not ask a text's language."""
    if unknown := entry.keys() - CustomRecognizerConfig.model_fields.keys():
        raise ValueError(f"the key `{min(map(str, unknown))}` is unknown")
    is_custom = entry.get("type") == "custom" or "patterns" in entry or "deny_list" in entry
    if not is_custom:
        _require_patterns(str(entry.get("class_name") or entry.get("name")))
    languages = [item for item in entry.get("supported_languages") or () if isinstance(item, dict)]
    lists = [item["context"] for item in (entry, *languages) if item.get("context")]
    if not all(isinstance(words, list) for words in lists):
        raise ValueError("`context` must be a list of words")
    kept = {key: value for key, value in entry.items() if key not in ("supported_language", "context")}
    context = [word for words in lists for word in words] or None
    return kept | {"supported_languages": [{"language": "en", "context": context}]}


def _require_patterns(name: str) -> None:
    """Others load a model, call a service, or log the text. The e-mail recogniser fetches a list of domains."""
    kind = getattr(presidio, name, None)
    if not isinstance(kind, type):
        raise ValueError("Presidio has none of that name, and it has no `patterns` or `deny_list` of its own")
    if getattr(kind, "analyze", None) is not PatternRecognizer.analyze or kind is presidio.EmailRecognizer:
        raise ValueError("it needs more than patterns and a checksum, so the hub does not run it")


def _cause(error: BaseException) -> str:
    if isinstance(invalid := error.__cause__ or error, ValidationError):
        first = invalid.errors()[0]
        return f"`{first['loc'][-1]}`: {first['msg'].removeprefix('Value error, ')}" if first["loc"] else first["msg"]
    return str(error)


def _words(text: str) -> str:
    return " ".join(_WORD.findall(fold(_CAMEL_CASE.sub(" ", text))))
