"""The review queue, a run at a time. The address holds a reviewer's place, so Back and a second tab work."""

from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from pydantic import BaseModel, Field, StringConstraints

from apps.core.fields import UID_PATTERN
from apps.core.validation import validated
from apps.detection import queries, training
from apps.runs import review
from apps.runs.models import Run
from apps.runs.outcomes import Source
from apps.runs.overview import overviews
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.web import posts, run_story
from apps.web.access import member_page, viewed_project

# So many runs can be undone, and a skipped one stays away for so long. More would not fit in an address.
REMEMBERED = 60
COUNTED = 1000


class Place(BaseModel):
    run: str | None = None
    turn: int = Field(0, ge=0)
    behind: Annotated[str, StringConstraints(pattern=rf"^({UID_PATTERN}\.?){{0,{REMEMBERED}}}$")] = ""

    @property
    def left_behind(self) -> list[str]:
        """The runs that were passed, failed or skipped, the latest last."""
        return self.behind.split(".") if self.behind else []

    @property
    def is_random_turn(self) -> bool:
        return (self.turn + 1) % review.EVERY_NTH_AT_RANDOM == 0


@member_page
def queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = viewed_project(actor, posts.text(request.GET, "project"))
    context: dict[str, Any] = {"project": project, "projects": projects.live(actor.team)}
    if project is None:
        return TemplateResponse(request, "web/review.html", context)
    given = {name: value for name in Place.model_fields if (value := posts.text(request.GET, name))}
    place = validated(Place, given, "The address")
    run = project.runs.select_related("project__team").filter(uid=place.run).first() if place.run else None
    if run is None and (uid := _next(project, place)):  # the run goes into the address, so a reload keeps it
        return redirect(_address(project, place.turn, place.left_behind, uid))
    waiting = review.waiting(project)[: COUNTED + 1].count()
    context |= {
        "standing": queries.standing(training.model_of(project)),
        "estimate": review.estimate(project),
        "fewest": review.FEWEST_FOR_AN_ESTIMATE,
        "every_nth": review.EVERY_NTH_AT_RANDOM,
        "waiting": min(waiting, COUNTED),
        "more_wait": waiting > COUNTED,
    } | _undoing(actor, project, place)
    if run:
        context |= run_story.context(request, run) | {
            "at_random": place.is_random_turn and run.pk in review.drawn(project),
            "onward": _address(project, place.turn + 1, [*place.left_behind, run.uid]),
        }
    return TemplateResponse(request, "web/review.html", context)


def _next(project: Project, place: Place) -> str | None:
    behind = list(project.runs.filter(uid__in=place.left_behind).values_list("pk", flat=True))
    drawn = [pk for pk in review.drawn(project) if pk not in behind] if place.is_random_turn else []
    likeliest = review.waiting(project).exclude(pk__in=behind).order_by("-probability")  # breaking ties would sort them
    chosen = drawn[:1] or list(likeliest.values_list("pk", flat=True)[:1])
    return project.runs.filter(pk__in=chosen).values_list("uid", flat=True).first()


def _undoing(actor: Actor, project: Project, place: Place) -> dict[str, Any]:
    *earlier, uid = place.left_behind or [""]
    if not (uid and (last := project.runs.filter(uid=uid).first())):
        return {}
    return {
        "last": overviews([last])[0],
        "last_was_mine": _is_judged_by(actor, last),
        "backward": _address(project, max(0, place.turn - 1), earlier, uid),
    }


def _is_judged_by(actor: Actor, run: Run) -> bool:
    return bool(run.marks.get(Source.PERSON, {}).get("by") == actor.name)


def _address(project: Project, turn: int, behind: list[str], run: str | None = None) -> str:
    query = {"project": project.slug, "run": run, "turn": turn, "behind": ".".join(behind[-REMEMBERED:])}
    return reverse("review", query={name: value for name, value in query.items() if value})
