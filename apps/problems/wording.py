"""Problems hold a little text of their own: titles, comments, links and releases. Hiding and redacting reach it."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet

from apps.incidents.groups import Fingerprint
from apps.problems import counts
from apps.problems.models import Comment, TitleRequest, Triage
from apps.runs import tags
from apps.teams.models import Project

Rewrite = Callable[[Sequence[str]], list[str]]


def rewrite_texts(project: Project, rewrite: Rewrite) -> None:
    counts.lock(project.pk)
    # What the LLM is writing may hold the text too.
    TitleRequest.objects.filter(problem__project=project, is_waiting=True).update(is_waiting=False, sealed=None)
    rewrite_fields(project.problems.all(), ["title", "hub_title"], rewrite)
    rewrite_fields(Fingerprint.objects.filter(problem__project=project), ["title"], rewrite)
    rewrite_fields(Comment.objects.filter(problem__project=project), ["text"], rewrite)


def drop_links(project: Project, rewrite: Rewrite) -> None:
    """Those that would change, since they would then lead nowhere."""
    tickets = [*project.problems.exclude(ticket=None).values_list("ticket", flat=True).distinct()]
    urls = [url for url in (*tickets, project.tracker_url) if url]
    broken = [old for old, new in zip(urls, rewrite(urls) if urls else [], strict=True) if new != old]
    project.problems.filter(ticket__in=broken).update(ticket=None)
    Project.objects.filter(pk=project.pk, tracker_url__in=broken).update(tracker=None, tracker_url=None)


def rewrite_releases(project: Project, rewrite: Rewrite) -> None:
    counts.lock(project.pk)
    rewrite_fields(Triage.objects.filter(problem__project=project), ["release", "newest_release"], rewrite)


def as_tags(project: Project, tag: str = "release") -> Rewrite:
    """A value must read as it does on the runs, or they could not be compared."""
    return lambda names: [tags.redacted(project, {tag: name})[tag] for name in names]


def rewrite_fields(rows: QuerySet[Any], fields: list[str], rewrite: Rewrite) -> None:
    texts = list({text for row in rows.values_list(*fields).distinct() for text in row if text})
    for old, new in zip(texts, rewrite(texts) if texts else [], strict=True):
        for field in fields if new != old else ():
            rows.filter(**{field: old}).update(**{field: new})
