"""The text of checks and rubrics is stored as it was typed, so it may hold nothing that the project hides."""

from collections.abc import Callable, Sequence

from apps.core.errors import Invalid
from apps.core.text import one_line
from apps.detection import patterns
from apps.detection.rules import AnyRule
from apps.incidents import policies, privacy
from apps.redaction.placeholders import PLACEHOLDER
from apps.teams.models import Project

Redact = Callable[[Sequence[str]], list[str]]

TEXT_FIELDS = ("tool", "other", "field", "other_field", "pattern", "text")
SHOWN_AS = {"other": "second tool", "other_field": "second field"}
CONTEXT = 30


def redactor_of(project: Project) -> Redact:
    policy = policies.policy_of(project)
    return lambda texts: privacy.redact_texts(texts, policy)


def hidden_in(rule: AnyRule, redact: Redact) -> dict[str, str]:
    """The fields that redaction would change, as they would then read."""
    texts = [(name, text) for name in TEXT_FIELDS if (text := getattr(rule, name, None))]
    texts += [(name, patterns.spelled_out(text)) for name, text in texts if name == "pattern"]
    redacted = redact([text for _, text in texts]) if texts else []
    return {name: new for (name, old), new in zip(texts, redacted, strict=True) if new != old}


def require_clear_rule(project: Project, rule: AnyRule) -> None:
    for name, redacted in hidden_in(rule, redactor_of(project)).items():
        why = "Checks see runs after redaction, so it could never match."
        raise _refusal(f"check's {SHOWN_AS.get(name, name)}", redacted, why)


def require_clear_rubric(project: Project, text: str) -> None:
    if (redacted := redactor_of(project)([text])[0]) != text:
        raise _refusal("rubric", redacted, "It would be stored, and sent to the model.")


def _refusal(what: str, redacted: str, why: str) -> Invalid:
    start = max(0, found.start() - CONTEXT) if (found := PLACEHOLDER.search(redacted)) else 0
    place = f"{'…' if start else ''}{one_line(redacted[start:], 3 * CONTEXT)}"
    return Invalid(
        f"The {what} holds something that the project hides: “{place}”. {why} "
        "Leave it out, or add it to the terms that the project never hides."
    )
