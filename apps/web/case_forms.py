"""Reading the form of a case. It says in `was` what it showed, so that saving changes only what its user changed."""

from django.http import QueryDict

from apps.core import json_text
from apps.core.errors import Invalid
from apps.core.types import JsonObject
from apps.core.validation import validated
from apps.regression import stand_ins, turns
from apps.regression.drafts import MAX_TOLERANCE, CaseChange, CaseFields, NewCase
from apps.web import posts, rule_forms

STAND_IN = "stand_in:"


def new_case(sent: QueryDict, source: JsonObject) -> NewCase:
    """An empty anchor is left to the hub."""
    typed = {name: value for name, value in _typed(sent).items() if value is not None}
    return validated(NewCase, typed | source | {"force": "force" in sent, "another": "another" in sent}, "The form")


def change(sent: QueryDict) -> CaseChange:
    was, typed = _object(sent, "was"), _typed(sent)
    shown = was["stand_ins"] if isinstance(was.get("stand_ins"), dict) else {}
    typed["stand_ins"] = {name: text for name, text in typed["stand_ins"].items() if text != shown.get(name, "")}
    edited = {name: value for name, value in typed.items() if value != was.get(name)}
    return validated(CaseChange, edited | {"was": was, "force": "force" in sent}, "The form")


def check(sent: QueryDict, *, is_new: bool) -> CaseFields:
    """The rule and the anchor alone, to be tried while the rest is unfinished. A button may name another rule."""
    rule = _object(sent, "use") if "use" in sent else rule_forms.rule_of(sent)
    anchor = posts.number(sent, "anchor")
    return validated(CaseFields, {"rule": rule} | ({} if is_new and anchor is None else {"anchor": anchor}), "The form")


def _typed(sent: QueryDict) -> JsonObject:
    request = turns.tidy(posts.text(sent, "input"))
    later = [turn for turn in map(turns.tidy, posts.texts(sent, "later_turns")) if turn]
    return {
        "title": posts.text(sent, "title"),
        "input": request,
        "later_turns": later,
        "stand_ins": {
            name: posts.text(sent, STAND_IN + name)
            for name in stand_ins.placeholders_in([request, *later])
            if STAND_IN + name in sent
        },
        "anchor": posts.number(sent, "anchor"),
        "rule": rule_forms.rule_of(sent).model_dump(mode="json"),
        "tolerated_rate": _rate(posts.text(sent, "percent")),
    }


def _rate(percent: str) -> float:
    try:
        if 0 <= (rate := round(float(percent.removesuffix("%")) / 100, 12)) <= MAX_TOLERANCE:
            return rate
    except ValueError:
        pass
    raise Invalid(f"The tolerated rate must be a percentage from 0 to {MAX_TOLERANCE * 100:g}.")


def _object(sent: QueryDict, name: str) -> JsonObject:
    if not isinstance(value := json_text.parse(sent.get(name, "{}").encode(), "The form"), dict):
        raise Invalid("The form is not as the hub sent it. Reload the page.")
    return value
