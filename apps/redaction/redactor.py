"""The way in: redact a whole incident, or hide what slipped through. Models load on first use, not on import."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.conf import settings

from apps.core.types import Json
from apps.redaction.detect.detector import Detector
from apps.redaction.errors import fail_closed
from apps.redaction.extract.walk import Field
from apps.redaction.passes import Passes
from apps.redaction.policy import Policy, Profile
from apps.redaction.propagate.found_values import term
from apps.redaction.propagate.known_values import Known
from apps.redaction.propagate.term_matching import forms_of, term_key

if TYPE_CHECKING:
    from apps.redaction.recognizers.yaml_registry import Configured

__all__ = ["Field", "Redacted", "configured_recognizers", "hide", "redact", "term_key", "terms_in", "warm_up"]

_DEFAULT_POLICY = Policy()


@dataclass(frozen=True)
class Redacted:
    values: list[Json]  # one for each field
    known: frozenset[str]  # pass these back with later text of the same incident


def redact(
    fields: Sequence[Field],
    *,
    key: bytes,
    policy: Policy = _DEFAULT_POLICY,
    known: frozenset[str] = frozenset(),
    team_key: bytes | None = None,
) -> Redacted:
    """Replace credentials and personal data with placeholders. A value found in one field is hidden in all.

    A field with nothing to hide comes back as the same object. Raises `RedactionFailed` rather than return
    anything that was not fully read. With a `team_key`, a text that the team sent lately is not read again.
    """

    def work() -> Redacted:
        memory = Known(key, known)
        passes = Passes(key, memory, deny=policy.deny, allow=policy.allow)
        redacted = passes.run(fields, Detector(policy.profile, fields, team_key))
        return Redacted([field.value for field in redacted], memory.including(passes.found))

    return fail_closed(work)


def hide(fields: Sequence[Field], texts: Sequence[str], *, key: bytes, known: frozenset[str] = frozenset()) -> Redacted:
    """Hide exactly these texts, in any spelling and wherever they occur, and remember them for later text."""

    def work() -> Redacted:
        hidden = Passes(key, Known(key, frozenset()), deny=texts).run(fields)
        return Redacted([field.value for field in hidden], Known(key, known).including(map(term, forms_of(texts))))

    return fail_closed(work)


def terms_in(fields: Sequence[Field], terms: Iterable[str]) -> list[str]:
    """The terms that `hide` would find in these fields."""
    sought = list(terms)
    if not sought or hide(fields, sought, key=bytes(32)).values == [field.value for field in fields]:
        return []
    half = len(sought) // 2  # few terms occur, so halving takes far fewer passes than one for each
    return terms_in(fields, sought[:half]) + terms_in(fields, sought[half:]) if half else sought


def configured_recognizers() -> list["Configured"]:
    """Those in the file that ERRORHUB_RECOGNIZERS names. Raises `SetupError` if it will not do."""
    if not settings.RECOGNIZERS:
        return []
    from apps.redaction.detect import presidio  # importing Presidio takes seconds

    return presidio.configured_recognizers(Profile.STANDARD)


def warm_up(profile: Profile = Profile.STANDARD) -> None:
    """Load what the profile needs now, so that the first upload does not wait for it."""
    redact([Field("goal", "Ask Ada Lovelace to warm up.")], key=bytes(32), policy=Policy(profile))
