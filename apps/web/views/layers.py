"""What people add to an incident from its page, and how they change it."""

from typing import Literal

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django_htmx.http import HttpResponseClientRefresh
from pydantic import BaseModel

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.diagnosis.models import Analysis
from apps.fixes.drafts import FixDraft
from apps.fixes.models import Fix
from apps.incidents.drafts import DiagnosisDraft, Method, NoteDraft, State
from apps.incidents.models import Diagnosis, Incident, Note
from apps.jobs.models import Status
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right
from apps.usecases import analyses, categories, diagnoses, fixes, notes
from apps.web import posts
from apps.web.access import member_form, member_page, visible_incident


class Change(BaseModel):
    state: State | None = None
    visibility: Visibility | None = None
    action: Literal["delete"] | None = None


class Choice(BaseModel):
    method: Method


@member_form
def add_diagnosis(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident, sent = visible_incident(actor, id), request.POST
    draft = posts.form(sent, DiagnosisDraft, position=posts.number(sent, "position"), method=Method.MANUAL)
    diagnoses.add_diagnosis(actor, incident, draft)
    return _to(incident, "diagnoses")


@member_form
def change_diagnosis(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    diagnosis = get_object_or_404(Diagnosis.objects.visible_to(actor.team), uid=id)
    asked = posts.form(request.POST, Change)
    actor.require(Right.WRITE)
    if asked.state:
        diagnoses.review_diagnosis(actor, diagnosis, asked.state)
    if asked.visibility:
        diagnoses.share_diagnosis(actor, diagnosis, asked.visibility)
    if asked.action:
        diagnoses.delete_diagnosis(actor, diagnosis)
    return posts.back(request, f"{diagnosis.incident.get_absolute_url()}#diagnoses")


@member_form
def analyse(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident, method = visible_incident(actor, id), posts.form(request.POST, Choice).method
    if method not in analyses.METHODS:
        raise Invalid(f"The hub cannot make a diagnosis by the method {method}.")
    analyses.start_analysis(actor, incident, method)
    return _to(incident, "diagnoses")


@member_page
def analysis(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(Analysis, team=actor.team, uid=id, incident__in=Incident.objects.visible_to(actor.team))
    if found.status == Status.READY:
        return HttpResponseClientRefresh()
    return TemplateResponse(request, "web/_analysis.html", {"analysis": found})


@member_form
def add_fix(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident, change = visible_incident(actor, id), posts.verbatim(request.POST, "change")  # a diff needs its spaces
    draft = posts.form(request.POST, FixDraft, change=embedded(change) if change.strip() else None)
    fixes.add_fix(actor, incident, draft)
    return _to(incident, "fixes")


@member_form
def change_fix(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    fix, asked = get_object_or_404(Fix.objects.visible_to(actor.team), uid=id), posts.form(request.POST, Change)
    actor.require(Right.WRITE)
    if asked.visibility:
        fixes.share_fix(actor, fix, asked.visibility)
    if asked.action:
        fixes.delete_fix(actor, fix)
    return posts.back(request, f"{fix.incident.get_absolute_url()}#fixes")


@member_form
def add_note(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident, visibility = visible_incident(actor, id), posts.form(request.POST, Change).visibility
    notes.add_note(actor, incident, posts.form(request.POST, NoteDraft), visibility or Visibility.TEAM)
    return _to(incident, "notes")


@member_form
def delete_note(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    note = get_object_or_404(Note.objects.visible_to(actor.team), uid=id)
    notes.delete_note(actor, note)
    return _to(note.incident, "notes")


@member_form
def categorise(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = visible_incident(actor, id)
    categories.correct_category(actor, incident, posts.text(request.POST, "category") or None)
    messages.success(request, "The category is set, and diagnoses like this one will follow it.")
    return posts.back(request, incident.get_absolute_url())


def _to(incident: Incident, section: str) -> HttpResponse:
    return redirect(f"{incident.get_absolute_url()}#{section}")
