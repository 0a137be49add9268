"""Problems hold a little text of their own: titles, and the names of releases. Hiding and redacting reach it too."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet

from apps.incidents.groups import Fingerprint
from apps.problems import counts
from apps.problems.models import TitleRequest, Triage
from apps.runs import tags
from apps.teams.models import Project

Rewrite = Callable[[Sequence[str]], list[str]]


def rewrite_titles(project: Project, rewrite: Rewrite) -> None:
    counts.lock(project.pk)
    # What the LLM is writing may hold the text too.
    TitleRequest.objects.filter(problem__project=project, is_waiting=True).update(is_waiting=False, sealed=None)
    rewrite_fields(project.problems.all(), ["title", "hub_title"], rewrite)
    rewrite_fields(Fingerprint.objects.filter(problem__project=project), ["title"], rewrite)


def rewrite_releases(project: Project, rewrite: Rewrite) -> None:
    counts.lock(project.pk)
    rewrite_fields(Triage.objects.filter(problem__project=project), ["release", "newest_release"], rewrite)


def as_tags(project: Project) -> Rewrite:
    """A release must read as it does on the runs, or they could not be compared."""
    return lambda names: [tags.redacted(project, {"release": name})["release"] for name in names]


def rewrite_fields(rows: QuerySet[Any], fields: list[str], rewrite: Rewrite) -> None:
    texts = list({text for row in rows.values_list(*fields).distinct() for text in row if text})
    for old, new in zip(texts, rewrite(texts) if texts else [], strict=True):
        for field in fields if new != old else ():
            rows.filter(**{field: old}).update(**{field: new})
