"""What an evaluation would judge and cost, worked out before anything is spent."""

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from django.conf import settings
from django.db.models import Avg
from pydantic import Field

from apps.core.errors import Conflict
from apps.core.text import counted
from apps.diagnosis import briefing, methods, steps, training
from apps.diagnosis.models import Analysis
from apps.evaluation import prices
from apps.evaluation.models import Case, LeaveOut, Lessons
from apps.fixes.overview import overviews
from apps.incidents import storage
from apps.incidents.drafts import Method, Strict
from apps.incidents.models import Incident
from apps.lessons import context
from apps.llm import budgets, client
from apps.llm.errors import Failed, NoModel
from apps.llm.models import Usage
from apps.teams.models import Project, Team

PURPOSE = "evaluation"  # of its calls, in the team's usage

DEFAULT_CASES = 100
MAX_CASES = training.MAX_CASES
MAX_TOKENS = 10**12

REHEARSED_CASES = 10
REPLY_TOKENS = 150  # until the team's own calls of the model say otherwise
RECENT_CALLS = 200

# The default limit is this many times the estimate, which knows neither the tokenizer nor how often a reply is refused,
# and room for the longest reply, without which the last call would not be made.
MARGIN = 2


class Options(Strict):
    method: Literal["rules", "memory", "all_at_once", "step_by_step", "binary_search", "deep"] = "memory"
    project: str | None = Field(None, description="TEAM/PROJECT. By default, the incidents of the whole team.")
    cases: int = Field(DEFAULT_CASES, ge=1, le=MAX_CASES, description="At most this many, drawn at random.")
    leave_out: LeaveOut = Field(LeaveOut.TASK, description="What is left out together with each case.")
    lessons: list[Lessons] = Field(list(Lessons), min_length=1, description="An LLM diagnoses each case with each.")
    suspects: bool = Field(True, description="Tell the model the locator's suspects.")
    runs: bool = Field(True, description="Tell it what was expected, and how passed runs differ.")
    max_tokens: int | None = Field(None, ge=1, le=MAX_TOKENS, description="By default, twice the estimate.")


@dataclass(frozen=True)
class Plan:
    options: Options
    project: Project | None
    cases: list[Case]  # not saved
    confirmed: int  # incidents that could have been cases
    commonest_step: int

    # All the rest is for a method that asks an LLM.
    model: str = ""
    lessons: Sequence[Lessons] = ()
    calls: int = 0
    tokens: int = 0
    cost: float | None = None
    max_tokens: int = 0
    tokens_left: int = 0  # in the team's budget for this month

    @property
    def case_count(self) -> int:
        return len(self.cases)

    @property
    def verified(self) -> int:
        return sum(case.is_verified for case in self.cases)

    @property
    def fits_budget(self) -> bool:
        return min(self.tokens, self.max_tokens) <= self.tokens_left

    @property
    def sentences(self) -> list[str]:
        some = f"{len(self.cases):,} of " if len(self.cases) < self.confirmed else ""
        said = [
            f"It will judge {self.options.method} on {some}{counted(self.confirmed, 'confirmed incident')}, "
            f"{self.verified:,} of them verified by an intervention."
        ]
        if not self.model:
            return [*said, "It needs no LLM, and costs nothing."]
        price = "at a price that is not known" if self.cost is None else f"or {dollars(self.cost)}"
        said += [
            f"That takes about {counted(self.calls, 'call')} of {self.model} and {self.tokens:,} tokens, {price}.",
            f"It stops at {self.max_tokens:,} tokens. Your team has {self.tokens_left:,} left this month.",
        ]
        return said


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.01 else f"${cost:.4f}"


def plan(team: Team, project: Project | None, options: Options) -> Plan:
    uses_model = options.method in methods.SCRIPTS
    if uses_model and not settings.LLM_MODEL:
        raise NoModel
    confirmed = training.confirmed().visible_to(team).filter(incident__team=team, incident__project__deleted_at=None)
    confirmed = confirmed.filter(incident__project=project) if project else confirmed
    # Ids are random, so any first part of this order is a random sample, and the same one in each evaluation.
    labels = dict(confirmed.order_by("incident__uid").values_list("incident", "position"))
    cases = _cases(team, list(labels)[: options.cases])
    if not cases:
        raise Conflict(f"{project or 'Your team'} has no incident with a confirmed diagnosis that names a step.")
    counts = Counter(position or 0 for position in labels.values())
    made = Plan(options, project, cases, len(labels), min(counts, key=lambda position: (-counts[position], position)))
    return _with_costs(team, made) if uses_model else made


def _cases(team: Team, incidents: list[int]) -> list[Case]:
    confirmed = training.confirmed().filter(incident__in=incidents)
    labels = set(confirmed.values_list("pk", flat=True))
    hubs_own = set(Analysis.objects.filter(diagnosis__in=labels).values_list("diagnosis", flat=True))
    found = {
        seen.incident.pk: Case(
            incident=seen.incident,
            position=label.position or 0,
            is_verified=label.intervention_verified,
            is_hubs_own=label.pk in hubs_own,
        )
        for seen in overviews(Incident.objects.filter(pk__in=incidents), team)
        if (label := seen.diagnosis) and label.pk in labels
    }
    return [found[pk] for pk in incidents if pk in found]


def _with_costs(team: Team, made: Plan) -> Plan:
    lessons = [kind for kind in Lessons if kind in made.options.lessons]
    by_length = sorted(made.cases, key=lambda case: case.incident.step_count)
    sampled = min(REHEARSED_CASES, len(by_length))
    sample = [by_length[(2 * n + 1) * len(by_length) // (2 * sampled)] for n in range(sampled)]
    prompts = [list(_rehearse(team, case, made.options, kind)) for case in sample for kind in lessons]
    trials = len(made.cases) * len(lessons)
    calls, asked = trials * fmean(map(len, prompts)), trials * fmean(map(sum, prompts))
    replied, price = calls * _reply_tokens(team), prices.of_model(settings.LLM_MODEL)
    tokens, standing = math.ceil(asked + replied), budgets.standing(team)
    return replace(
        made,
        model=settings.LLM_MODEL,
        lessons=lessons,
        calls=math.ceil(calls),
        tokens=tokens,
        cost=asked * price.prompt + replied * price.reply if price else None,
        max_tokens=made.options.max_tokens or MARGIN * tokens + client.reply_cap(thinks=True),
        tokens_left=max(0, standing.monthly_tokens - standing.tokens_used),
    )


def _rehearse(team: Team, case: Case, options: Options, kind: Lessons) -> Iterator[int]:
    """The tokens of each prompt that the method would send, with a model that is right and the longest lessons."""
    trajectory = storage.read_trajectory(case.incident)
    if not trajectory.events:  # it was deleted meanwhile
        return
    lessons = "" if kind == Lessons.NONE else "x" * context.DEFAULT_TOKENS * client.BYTES_PER_TOKEN
    suspects = [case.position] if options.suspects else []
    brief = briefing.brief(team, case.incident, trajectory, suspects, lessons, briefing.full_room(), runs=options.runs)
    innocent = sum(position < case.position for position in steps.decisions(trajectory.events))
    script, answer = methods.SCRIPTS[Method(options.method)](brief), defaultdict[str, object](str, step=case.position)
    with contextlib.suppress(StopIteration, Failed):
        question = next(script)
        while True:
            yield client.estimated_tokens(question.instructions + question.prompt)
            answer["guilty"], innocent = innocent <= 0, innocent - 1
            question = script.send(answer)


def _reply_tokens(team: Team) -> float:
    """A model that thinks aloud takes many times more than one that does not."""
    purposes = [PURPOSE, *methods.SCRIPTS]
    recent = Usage.objects.filter(team=team, model=settings.LLM_MODEL, purpose__in=purposes).order_by("-pk")
    return recent[:RECENT_CALLS].aggregate(mean=Avg("completion_tokens"))["mean"] or REPLY_TOKENS
