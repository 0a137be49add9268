"""Which of a project's runs a list or a rate is about."""

from django.db.models import QuerySet
from pydantic import Field

from apps.incidents.drafts import Strict
from apps.incidents.groups import Recurrence
from apps.incidents.shapes import Time
from apps.runs import identity, tags
from apps.runs.models import Run
from apps.runs.outcomes import Outcome
from apps.teams.models import Project


class InProject(Strict):
    project: str | None = Field(None, description="TEAM/PROJECT, one of your team's. By default, the token's.")


class Selection(InProject):
    model: str | None = None
    release: str | None = None
    environment: str | None = None
    framework: str | None = None
    tag: tags.TagList | None = Field(None, description="NAME:VALUE, or several with commas between them.")
    since: Time | None = Field(None, description="It happened at or after this date or time.")
    before: Time | None = None
    problem: str | None = None

    @property
    def wanted_tags(self) -> dict[str, str]:
        return tags.in_list(self.tag) | {name: value for name in tags.STANDARD if (value := getattr(self, name))}

    def runs(self, project: Project) -> QuerySet[Run]:
        rows = project.runs.all()
        if self.wanted_tags:
            rows = rows.filter(tags__in=tags.matching(project, self.wanted_tags))
        if self.problem:
            members = Recurrence.objects.filter(problem=project.problems.find(self.problem))
            rows = rows.filter(incident__in=members.values("incident"), occurrence_id__isnull=False)
        times = {"happened_at__gte": self.since, "happened_at__lt": self.before}
        return rows.filter(**{lookup: time for lookup, time in times.items() if time})


class RunFilter(Selection):
    outcome: Outcome | None = None
    trace_id: str | None = Field(None, description="As it was sent.")
    user: str | None = Field(None, description="As it was sent, or the digest that a run shows.")
    incident: str | None = None

    def runs(self, project: Project) -> QuerySet[Run]:
        wanted = {
            "outcome": self.outcome,
            "key": self.trace_id and identity.key_of(project.pk, self.trace_id),
            "user__in": self.user and [self.user, identity.user_of(project.pk, self.user)],
            "incident__uid": self.incident,
        }
        return super().runs(project).filter(**{lookup: value for lookup, value in wanted.items() if value})
