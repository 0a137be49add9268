"""Labels: text that a team stores outside its incidents: names, saved searches and what is noted of uploads."""

from collections.abc import Sequence
from functools import partial

from django.db.models import Q, QuerySet

from apps.incidents import policies, privacy
from apps.incidents.groups import Category
from apps.incidents.models import Incident
from apps.ingest.models import Piece, Upload
from apps.redaction.policy import Policy, Profile
from apps.retrieval import saved_searches
from apps.teams.models import Project, Team, Token


def redacted_token_name(team: Team, name: str) -> str:
    """People's names stay, since `Ana's laptop` is what a token's name is for and only the team sees it."""
    return name and privacy.redact_texts([name], Policy(Profile.SECRETS, deny=policies.team_deny_terms(team)))[0]


def hide_in_category_names(incident: Incident, own: Sequence[str], exposed: Sequence[str]) -> None:
    """In the names that its team's reviewers typed, and in other reviewers' names for the incident's categories."""
    holding = Category.objects.filter(placements__diagnosis__incident=incident).exclude(team=incident.team_id)
    for categories, terms in ((incident.team.categories.all(), own), (holding.distinct(), exposed)):
        for category in _typed(categories) if terms else []:
            _rename(category, privacy.hide_texts([category.given_name, category.given_description], terms))


def redact_again(project: Project) -> None:
    team = project.team
    for token in Token.objects.filter(project__team=team).exclude(name=""):
        Token.objects.filter(pk=token.pk).update(name=redacted_token_name(team, token.name))
    for category in _typed(team.categories.all()):
        texts = [category.given_name, category.given_description]
        _rename(category, privacy.redact_texts(texts, privacy.policy_outside_projects(team, project)))
    saved_searches.rewrite_all(
        team, partial(privacy.redact_once, policy=privacy.policy_outside_projects(team, project))
    )
    if deny := policies.policy_of(project).deny:
        hide_in_uploads(project.uploads.all(), Piece.objects.filter(upload__project=project), deny)


def hide_in_uploads(uploads: QuerySet[Upload], pieces: QuerySet[Piece], terms: Sequence[str]) -> None:
    for upload in uploads.exclude(warnings=[], name="").iterator():
        name, refusal, *warnings = hidden = privacy.hide_texts(
            texts := [upload.name, upload.refusal, *upload.warnings], terms
        )
        if hidden != texts:
            Upload.objects.filter(pk=upload.pk).update(name=name, refusal=refusal, warnings=warnings)
    for pk, name in pieces.exclude(name="").values_list("pk", "name").iterator():
        if (hidden := privacy.hide_texts([name], terms)) != [name]:
            Piece.objects.filter(pk=pk).update(name=hidden[0])


def _typed(categories: QuerySet[Category]) -> QuerySet[Category]:
    return categories.filter(~Q(given_name="") | ~Q(given_description=""))


def _rename(category: Category, texts: list[str]) -> None:
    """Unless a reviewer has typed another since it was read, which has been redacted in its turn."""
    for field, text in zip(("given_name", "given_description"), texts, strict=True):
        if text != (old := getattr(category, field)):
            Category.objects.filter(pk=category.pk, **{field: old}).update(**{field: text})
