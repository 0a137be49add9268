from django import template
from django.http import QueryDict
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from apps.core.text import share
from apps.runs.outcomes import Source
from apps.runs.tags import USER
from apps.web import run_filters

register = template.Library()

# A change of filter starts the list again.
PLACE_IN_LIST = ("older", "newer")

SPEAKERS = {
    Source.PERSON: "a person",
    Source.EVALUATOR: "an evaluator",
    Source.FILE: "the upload",
    Source.CHECK: "a check",
    Source.ERRORS: "the hub's reading of its errors",
    Source.DETECTOR: "the detector",
}


register.filter(share)


@register.filter
def span(interval: tuple[float, float]) -> str:
    return " to ".join(map(share, interval))


@register.filter
def points(difference: float) -> str:
    return f"{100 * difference:+.{2 if abs(difference) < 0.01 else 1}f}".replace("-", "−")


@register.filter
def whole_points(difference: float) -> str:
    return f"{round(100 * difference):+}".replace("-", "−")


@register.filter
def roughly(number: int) -> str:
    return (
        f"{number / 10**9:,.1f}B" if number >= 10**9 else f"{number / 10**6:.1f}M" if number >= 10**6 else f"{number:,}"
    )


@register.filter
def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}" if cost >= 0.0001 else "<$0.0001"


@register.filter
def speaker(source: Source) -> str:
    return SPEAKERS[source]


@register.simple_tag
def tag_query(name: str, value: str) -> str:
    query = QueryDict(mutable=True)
    query[USER if name == USER else run_filters.parameter(name)] = value
    return query.urlencode()


@register.simple_tag(takes_context=True)
def refiltered(context: template.Context, *pair: str, **changes: object) -> str:
    """The Runs page with other filters. `pair` is for one whose name is a variable, and None removes one."""
    query = _query(context, *changes)
    query.update({name: str(value) for name, value in changes.items() if value is not None})
    if pair:
        query[pair[0]] = pair[1]
    return reverse("runs", query=query)


@register.simple_tag(takes_context=True)
def other_filters(context: template.Context, *own: str) -> SafeString:
    """Hidden fields, so that one of the page's forms keeps what the others chose."""
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', _query(context, *own).items())


def _query(context: template.Context, *without: str) -> QueryDict:
    query: QueryDict = (context.get("runs_query") or context["request"].GET).copy()  # a problem's page has one
    query["project"] = context["project"].slug
    for name in (*without, *PLACE_IN_LIST):
        query.pop(name, None)
    return query
