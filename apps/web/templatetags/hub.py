from collections.abc import Mapping, Sequence

from django import template
from django.utils.safestring import SafeString

from apps.core.addresses import absolute_url
from apps.core.json_text import embedded
from apps.core.text import as_text, counted, one_line, readable
from apps.core.types import Json
from apps.detection import errors
from apps.detection.step_filter import StepFilter
from apps.diagnosis import alignment
from apps.diagnosis.leads import Located
from apps.diagnosis.locator import UNSURE_BELOW
from apps.fixes import experiments, statistics
from apps.fixes.models import KNOWN_TO_FAIL, WORTH_TRYING, Fix
from apps.fixes.verdicts import Assessment, short_commit
from apps.history.models import Revision
from apps.incidents import seeds
from apps.incidents.models import Diagnosis, Note
from apps.incidents.shapes import EventType
from apps.ingest import fates
from apps.lessons.marks import Marks
from apps.problems.faults import VAGUE
from apps.redaction.normalize.unescape import with_letters
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.web import blocks, marking, steps, undo
from apps.web.access import FIRST_PROJECT

register = template.Library()

# What is shown before a fold, and unless the whole is asked for. A browser freezes on megabytes of text.
UNFOLDED_CHARACTERS = 1000
UNFOLDED_LINES = 12
SHOWN_CHARACTERS = 30_000

VIEW_NAMES = {"symptom": "how it ends", "behaviour": "what it did"}

BEST_FIRST = [*WORTH_TRYING, *KNOWN_TO_FAIL]

register.filter("one_line", one_line)
register.filter("as_text", as_text)
register.filter("arguments", alignment.arguments_of)
register.filter("error_message", errors.message)
register.filter("fates", fates.in_words)
register.filter("undo", undo.offered_by)
register.filter("assessment", experiments.assessment_of)
register.filter("short_commit", short_commit)


@register.filter
def redacted(text: str, marks: marking.Marks = None) -> SafeString:
    """The text, escaped, with its placeholders marked."""
    return marking.html(str(text), marks or None)


@register.filter
def named(text: str) -> SafeString:
    """Like `redacted`, and with `names` as code."""
    return marking.with_names(str(text))


@register.filter
def step_link(position: int) -> str:
    return steps.link(position)


@register.simple_tag(takes_context=True)
def step_url(context: template.Context, position: int) -> str:
    """On the page of the incident that is being shown, or else on this one."""
    if incident := context.get("incident"):
        return f"{incident.get_absolute_url()}{steps.link(position)}"
    query, number = context["request"].GET.copy(), position // steps.STEPS_PER_PAGE + 1
    filters = [query.pop(name) for name in StepFilter.model_fields if name in query]
    query["page"] = number
    return f"{'' if number == context['page'].number and not filters else f'?{query.urlencode()}'}#step-{position}"


@register.filter
def listed(values: Sequence[str]) -> str:
    """Unlike `join`, it leaves the escaping to the filter after it."""
    return ", ".join(values)


@register.filter
def at(mapping: Mapping[int, object], key: int) -> object:
    return mapping.get(key)


@register.filter
def fate(of_one_run: fates.Fate) -> str:
    return fates.in_words({of_one_run: 1})[0][1]


@register.filter
def views(matched_on: Sequence[str]) -> str:
    return ", ".join(VIEW_NAMES.get(view, view) for view in matched_on)


@register.filter
def words(name: str) -> str:
    return str(name).replace("_", " ")


@register.filter
def mode_name(mode: str) -> str:
    return seeds.name_of(mode) if mode in seeds.MODES else one_line(mode, 60)


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def best_first(fixes: Sequence[Fix]) -> list[Fix]:
    return sorted(fixes, key=lambda fix: BEST_FIRST.index(fix.verdict))  # type: ignore[arg-type]


@register.filter
def mark_of(marks: Marks, actor: Actor) -> bool | None:
    return marks.by_reader.get(actor.name)


@register.filter
def deletion_warning(fix: Fix) -> str:
    """It is the same whether or not another team has tested the fix, since that may be private."""
    found = experiments.assessment_of(fix)
    count = found.experiments + found.withdrawn + found.left_out
    own = f"Your team's {counted(count, 'experiment')} on it will be deleted too. " if count else ""
    return f"{own}Any other team that tested it keeps its own experiments, without the fix's text."


@register.filter
def stated(fields: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}


@register.filter
def duration(milliseconds: float) -> str:
    return f"{milliseconds:,.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"


@register.filter
def change_of(fix: Fix) -> Json:
    """None where it only repeats the summary, as the change in a model's fix does."""
    change = fix.change
    if isinstance(change, dict) and change.keys() <= {"directive", "at_step", "rules"}:
        repeats = change.get("directive") == fix.summary and isinstance(change.get("at_step"), int | None)
        rules = change.get("rules", [])
        adds_nothing = repeats and isinstance(rules, list) and all(str(rule) in fix.summary for rule in rules)
        return None if adds_nothing else change
    return change


@register.filter
def as_typed(change: Json) -> str:
    return as_text(change, indent=2)


@register.filter
def revisions_of(layer: Diagnosis | Fix | Note, revisions: Sequence[Revision]) -> list[Revision]:
    return [revision for revision in revisions if getattr(revision, f"{layer._meta.model_name}_id") == layer.pk]


@register.filter
def strategy_name(strategy: str | None) -> str:
    names = {
        "diagnosis": "From the diagnosis",
        "reflexion": "Reflexion",
        "critic": "CRITIC",
        "automanual": "AutoManual",
    }
    return names.get(strategy or "", "Other fixes")


@register.simple_tag(takes_context=True)
def brief(context: template.Context, text: str, length: int, marks: marking.Marks = None) -> SafeString:
    """Shortened, except on a page that shows everything."""
    return redacted(text if context.get("everything") else one_line(text, length), marks)


@register.inclusion_tag("web/_ways_in.html", takes_context=True)
def ways_in(context: template.Context, watches: bool = False) -> dict[str, object]:
    """With `watches`, it says when the first run arrives: in the page's project, or else in any."""
    team, shown = context["team"], context.get("project") or context.get("chosen")
    return {
        "hub_url": absolute_url(context["request"], "/").rstrip("/"),
        "project": shown or projects.live(team).first() or f"{team}/{FIRST_PROJECT}",
        "slug": shown.slug if shown else "",
        "watches": watches,
        "can_make_tokens": Right.MAKE_OWN_TOKENS in context["actor"].rights,
    }


@register.inclusion_tag("web/_value.html", takes_context=True, name="value")
def value_on_page(
    context: template.Context, content: Json, label: str = "", marks: marking.Marks = None
) -> dict[str, object]:
    """A fix's change is never cut, since it is there to be copied."""
    whole, step = label == "change" or "whole" in context["request"].GET, context.get("step")
    is_output = step is not None and step.event_type == EventType.TOOL_RESULT
    is_verbatim = label == "change" or bool(context.get("everything"))
    return value(content, label, marks, whole, is_verbatim, is_output) | {
        "anchor": f"#step-{step.position}" if step else ""
    }


def value(
    content: Json,
    label: str = "",
    marks: marking.Marks = None,
    whole: bool = False,
    is_verbatim: bool = False,
    is_output: bool = False,
) -> dict[str, object]:
    parsed = embedded(content)
    text = readable(parsed)
    if not is_verbatim:
        text = with_letters(text if isinstance(parsed, str) else blocks.with_line_breaks(text, parsed))
    if marks and isinstance(content, str) and not marks.search(text):  # the quote is of the text as it was written
        text = content if marks.search(content) else text
    shown = len(text) if whole else SHOWN_CHARACTERS
    head = "".join(text[:UNFOLDED_CHARACTERS].splitlines(keepends=True)[:UNFOLDED_LINES])
    if len(text) < 1.5 * len(head):  # not worth a fold
        head = text
    elif (line_end := head.rfind("\n")) > 0:
        head = head[: line_end + 1]
    if marks and any(match.end() > len(head) for match in marks.finditer(text, 0, shown)):
        head = text[:shown]  # evidence is never folded away
    kinds, rest, is_json = blocks.kinds_of(text[:shown]), text[len(head) : shown], not isinstance(parsed, str)
    return {
        "label": label,
        "is_code": is_json or label in ("error", "change") or (is_output and "\n" in head.strip()),
        "head": blocks.html(head, kinds, marks, is_json=is_json),
        "rest": blocks.html(rest, kinds[len(kinds) - len(rest.splitlines()) :], marks, is_json=is_json),
        "rest_length": len(rest),
        "left_out": max(0, len(text) - shown),
    }


@register.inclusion_tag("web/_cause.html", takes_context=True)
def cause(context: template.Context, located: Located) -> dict[str, object]:
    """With the probability that the list of suspects gives its step, so that a page shows one figure for it."""
    finding = located.explanation.findings[0]
    chances = (suspect.probability for suspect in located.suspects if suspect.position == finding.position)
    probability = next(chances, finding.probability)
    return {
        "finding": finding,
        "has_step": located.cause is not None,
        "probability": probability,
        "is_guess": finding.kind in VAGUE or probability < UNSURE_BELOW,
        "incident": context.get("incident"),
    }


@register.inclusion_tag("web/_arms.html")
def arms(found: Assessment) -> dict[str, object]:
    """How often the failure came back in each arm, with Wilson's interval."""
    rows = []
    for label, arm in (("Unchanged", found.control), ("With the fix", found.treatment)):
        if arm.trials:
            low, high = statistics.wilson_interval(statistics.Count(arm.recurred, arm.trials))
            rows.append({"label": label, "arm": arm, "low": low, "high": high})
    return {"rows": rows}


@register.inclusion_tag("web/_sparkline.html")
def sparkline(counts: Sequence[int], label: str = "Incidents by week") -> dict[str, object]:
    top = max(1, *counts) if counts else 1
    heights = [max(1, round(20 * count / top)) for count in counts]
    bars = [
        {"x": 7 * n, "y": 20 - h, "height": h, "count": c} for n, (h, c) in enumerate(zip(heights, counts, strict=True))
    ]
    return {"bars": bars, "width": 7 * len(counts), "counts": counts, "label": label}
