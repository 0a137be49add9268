"""Reading a form with the same shapes that the API uses, and going back afterwards."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from apps.core.json_text import mend_text
from apps.core.types import Json
from apps.core.validation import Shape, short, validated

NOTHING_CHANGED = "You changed nothing, so nothing was saved."


def text(sent: QueryDict, name: str) -> str:
    return verbatim(sent, name).strip()


def verbatim(sent: QueryDict, name: str) -> str:
    value = mend_text(sent.get(name, "")).replace("\r\n", "\n")
    short(value)
    return value


def texts(sent: QueryDict, name: str) -> list[str]:
    return [mend_text(value) for value in sent.getlist(name)]


def number(sent: QueryDict, name: str) -> Json:
    """Left as text if it is none, for the shape to refuse."""
    value = text(sent, name)
    return int(value) if value.isdecimal() and len(value) < 10 else value or None


def form(sent: QueryDict, shape: type[Shape], **fixed: Json) -> Shape:
    """A field that was left empty is absent."""
    given = {name: value for name in shape.model_fields if (value := text(sent, name))}
    return validated(shape, {name: value for name, value in (given | fixed).items() if value is not None}, "The form")


def was_edited(sent: QueryDict, name: str) -> bool:
    """A form says in `was_NAME` what it showed, so that saving it in an old tab changes only what its user changed."""
    return name in sent and (f"was_{name}" not in sent or text(sent, name) != text(sent, f"was_{name}"))


def back(request: HttpRequest, otherwise: str) -> HttpResponse:
    wanted = request.POST.get("next", "")
    is_here = wanted.startswith("/") and wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, None)
    return redirect(wanted if is_here else otherwise)
