from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from apps.core.text import as_text, one_line
from apps.core.types import Json
from apps.redaction.placeholders import PLACEHOLDER
from apps.web.views.incident import STEPS_PER_PAGE

register = template.Library()

# What is shown before a fold, and at all. A browser freezes on megabytes of text; the API serves the whole.
UNFOLDED_CHARACTERS = 1200
UNFOLDED_LINES = 16
SHOWN_CHARACTERS = 30_000

register.filter("one_line", one_line)


@register.filter
def redacted(text: str) -> SafeString:
    """The text, escaped, with its placeholders marked."""
    parts, end = [], 0
    for match in PLACEHOLDER.finditer(text):
        parts += [escape(text[end : match.start()]), format_html('<span class="hidden-value">{}</span>', match[0])]
        end = match.end()
    return mark_safe("".join([*parts, escape(text[end:])]))


@register.filter
def step_link(position: int) -> str:
    """Relative to an incident's page. The first page is named by no number, so a jump within it does not reload."""
    page = position // STEPS_PER_PAGE + 1
    return f"{'' if page == 1 else f'?page={page}'}#step-{position}"


@register.inclusion_tag("web/_value.html")
def value(content: Json, label: str = "") -> dict[str, object]:
    text = as_text(content, indent=2)
    head = "".join(text[:UNFOLDED_CHARACTERS].splitlines(keepends=True)[:UNFOLDED_LINES])
    if len(text) < 1.5 * len(head):  # not worth a fold
        head = text
    elif (line_end := head.rfind("\n")) > 0:
        head = head[: line_end + 1]
    return {
        "label": label,
        "head": head,
        "rest": text[len(head) : SHOWN_CHARACTERS],
        "left_out": max(0, len(text) - SHOWN_CHARACTERS),
    }
