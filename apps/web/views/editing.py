"""Editing a diagnosis, a fix or a note. A form saves only what its user changed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from apps.core.json_text import embedded
from apps.core.types import JsonObject
from apps.core.validation import validated
from apps.fixes.drafts import FixEdit
from apps.fixes.models import Fix
from apps.incidents.drafts import NoteDraft
from apps.incidents.models import Diagnosis, Note
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases import edits
from apps.web import posts
from apps.web.access import member_form


@member_form
def diagnosis(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(Diagnosis.objects.visible_to(actor.team), uid=id)
    actor.require(Right.WRITE)
    if posts.was_edited(request.POST, "text"):
        edits.edit_diagnosis(actor, found, posts.form(request.POST, NoteDraft).text)
    return _to(found, "diagnoses")


@member_form
def note(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(Note.objects.visible_to(actor.team), uid=id)
    actor.require(Right.WRITE)
    if posts.was_edited(request.POST, "text"):
        edits.edit_note(actor, found, posts.form(request.POST, NoteDraft))
    return _to(found, "notes")


@member_form
def fix(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found, sent = get_object_or_404(Fix.objects.visible_to(actor.team), uid=id), request.POST
    edit: JsonObject = {"summary": posts.text(sent, "summary")} if posts.was_edited(sent, "summary") else {}
    if (change := posts.verbatim(sent, "change")) != posts.verbatim(sent, "was_change"):  # a diff needs its spaces
        edit["change"] = embedded(change) if change.strip() else None
    edited = edits.edit_fix(actor, found, validated(FixEdit, edit, "The form"))
    if edited != found:
        messages.info(
            request, "The change is another now, so this is a new fix. The evidence stays with the one that it tested."
        )
    return _to(edited, f"fix-{edited.uid}")


def _to(layer: Diagnosis | Fix | Note, anchor: str) -> HttpResponse:
    return redirect(f"{layer.incident.get_absolute_url()}#{anchor}")
