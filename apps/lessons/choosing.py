"""Chooses the lessons for a failure, by the likeness of the fault."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from django.db.models import QuerySet

from apps.diagnosis.models import Analysis
from apps.fixes.models import KNOWN_TO_FAIL, Fix
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
from apps.lessons import failures, likeness, making, marks, surroundings, teachers
from apps.lessons.context import MAX_LESSONS
from apps.lessons.failures import Failure
from apps.lessons.likeness import Match
from apps.lessons.making import Lesson
from apps.lessons.teachers import Fault, Kin
from apps.retrieval import search
from apps.retrieval.candidates import shortlist
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring.ranking import Scored, rank
from apps.retrieval.search import Search
from apps.teams.access import HUB, Actor
from apps.teams.models import Team

MIN_SCORE = 0.5
# Beside a lesson that is this much likelier, another would only distract.
MAX_GAP = 0.15

NEAREST = 20  # of the search's candidates; the rest are found by their fault
CROWD = 10  # half of the fewest candidates that any one view gets
# A lesson is told by the most trusted of the incidents that score within this of its best.
AS_ALIKE = 0.15
MERGED_INCIDENTS, MERGED_FIXES = 6, 20


@dataclass(frozen=True)
class Choice:
    lessons: list[Lesson] = field(default_factory=list)  # the best first
    set_aside: list[Lesson] = field(default_factory=list)  # these would be given, but for the team's marks


def for_incident(team: Team, incident: Incident, leaving_out: Collection[int] = ()) -> list[Lesson]:
    """The best first. Nothing in them is from the diagnoses or fixes of this incident, or of those in `leaving_out`."""
    allowed = Incident.objects.listed_for(team)
    if leaving_out:  # a diagnosis that was shown one of them may repeat its words
        echoes = Analysis.objects.filter(shown__in=[incident.pk, *leaving_out], diagnosis__isnull=False)
        allowed = allowed.exclude(pk__in=leaving_out).exclude(pk__in=echoes.values("incident"))
    return choose(Actor.of_job(team, HUB), search.begin(team, incident).among(allowed)).lessons


def choose(actor: Actor, asked: Search, min_score: float | None = None, failure: Failure | None = None) -> Choice:
    """With `min_score`, all that reach it are given, however far they are behind the best.

    `failure` saves explaining a run again.
    """
    team, least_alone = actor.team, MIN_SCORE if min_score is None else min_score
    groups: dict[Kin, dict[int, Match]] = {}
    for pk, fault, match in _matches(actor, asked, failure, least_alone):
        groups.setdefault(fault.kin, {})[pk] = match
    best = {kin: max(matches.values()).score for kin, matches in groups.items()}
    marked = marks.of_each([kin for kin in groups if best[kin] >= least_alone], team)
    weighed = {kin: marked[kin].weigh(best[kin]) for kin in marked}
    ranked = sorted(weighed, key=lambda kin: (-weighed[kin], -max(groups[kin])))
    # Praise moves a lesson up among those that fit. It does not make one fit.
    fit = {kin: min(best[kin], weighed[kin]) for kin in ranked}
    least = least_beside(fit.values()) if min_score is None else min_score

    def made(kins: Iterator[Kin]) -> list[Lesson]:
        distinct = making.without_repeats(team, list(kins))
        lessons = (lesson for kin in distinct for lesson in _lesson(team, kin, groups[kin], asked.scope))
        return list(islice(lessons, MAX_LESSONS))

    return Choice(
        made(kin for kin in ranked if fit[kin] >= least), made(kin for kin in ranked if fit[kin] < least <= best[kin])
    )


def least_beside(scores: Iterable[float]) -> float:
    return max(MIN_SCORE, max(scores, default=0) - MAX_GAP)


def told_by(team: Team, incident: Incident) -> Lesson | None:
    """The lesson that an incident is part of, whatever is asked."""
    if incident.withdrawn_at:
        return None
    kin = teachers.faults_of([incident.pk], team)[incident.pk].kin
    return next(iter(of_kin(team, kin, teachers.among(Incident.objects.listed_for(team), team), [incident.pk])), None)


def of_kin(team: Team, kin: Kin, teaching: QuerySet[Incident], first: Sequence[int] = ()) -> list[Lesson]:
    """One lesson or none. It has the fixes of all these incidents, and the causes of `first` or the most trusted."""
    members = teachers.within(teaching, [kin])
    trusted = members.order_by(*teachers.most_trusted_first(team), "-pk").values_list("pk", flat=True)
    fixes = Fix.objects.visible_to(team).filter(incident__in=members)
    failed = fixes.filter(verdict__in=KNOWN_TO_FAIL).order_by("-pk")
    holders = [
        pk for rows in (fixes.worth_trying(), failed) for pk in rows.values_list("incident", flat=True)[:MERGED_FIXES]
    ]
    return making.from_incidents(team, list(dict.fromkeys([*first, *trusted[:MERGED_INCIDENTS], *holders])))[:1]


def _lesson(team: Team, kin: Kin, matches: dict[int, Match], scope: Scope) -> list[Lesson]:
    best = max(matches.values())
    if kin.incident:  # it has no others to draw on
        lessons = making.from_incidents(team, [kin.incident])
    else:
        alike = [pk for pk in matches if matches[pk].score >= best.score - AS_ALIKE]
        trust = {pk: signs for pk, *signs in teachers.trust_in(alike, team)}
        alike = sorted(filter(trust.__contains__, alike), key=lambda pk: (trust[pk], matches[pk].score), reverse=True)
        lessons = of_kin(team, kin, _teaching(scope), alike[:MERGED_INCIDENTS])
    return [replace(lesson, score=round(best.score, 2), reasons=best.reasons) for lesson in lessons]


def _teaching(scope: Scope) -> QuerySet[Incident]:
    allowed = Incident.objects.listed_for(scope.team) if scope.only is None else scope.only
    return teachers.among(allowed.exclude(pk=scope.without or 0), scope.team)


def _matches(actor: Actor, asked: Search, failure: Failure | None, least: float) -> Iterable[tuple[int, Fault, Match]]:
    if isinstance(asked.asked, str):
        return _for_text(asked, least - AS_ALIKE)
    if not (teaching := _teaching(asked.scope)).exists():
        return []
    if isinstance(asked.asked, Trajectory):
        return _for_run(asked.among(teaching), failure or failures.of_query(actor, asked.asked))
    return _for_run(asked.among(teaching), failure or failures.of_incident(actor.team, asked.asked))


def _for_text(asked: Search, least: float) -> Iterator[tuple[int, Fault, Match]]:
    """The search's own candidates will do, unless incidents that teach nothing may have crowded others out of them."""
    team, matches = asked.scope.team, _as_likely_as(least, asked.nearest)
    teaching = set(teachers.teaching(matches, team))
    if sum(pk not in teaching for pk in islice(matches, 2 * CROWD)) >= CROWD:  # one crowded out is behind as many
        teaching = set(matches := _as_likely_as(least, asked.among(_teaching(asked.scope)).nearest))
    nearest = [pk for pk in matches if pk in teaching][:NEAREST]
    return ((pk, fault, matches[pk]) for pk, fault in teachers.faults_of(nearest, team).items())


def _as_likely_as(least: float, ranking: Iterable[Scored]) -> dict[int, Match]:
    """The likeliest first."""
    matches = ((scored.incident, likeness.of_text(scored.match.signals)) for scored in ranking)
    return {pk: match for pk, match in sorted(matches, key=lambda pair: -pair[1].score) if match.score >= least}


def _for_run(asked: Search, failure: Failure | None) -> Iterator[tuple[int, Fault, Match]]:
    team, scope, teaching = asked.scope.team, asked.scope, asked.scope.only
    if failure is None or teaching is None:
        return
    problems = teachers.problems_with(failure.findings, team) | {problem.pk for problem in [failure.problem] if problem}
    by_fault = {
        *teachers.of_problems(teaching, problems, team),
        *teachers.shared_with(teaching, failure.findings, team),
    }
    ranking = rank(scope, asked.query, shortlist.find(scope, asked.query) | by_fault)
    signals = {s.incident: s.match.signals for n, s in enumerate(ranking) if n < NEAREST or s.incident in by_fault}
    known = teachers.faults_of(signals, team)
    causes = Diagnosis.objects.visible_to(team).filter(incident__in=signals).best_of_each_incident()
    positions = {pk: fault.position for pk, fault in known.items() if fault.position is not None}
    positions |= {pk: at for pk, at in causes.values_list("incident", "position") if at is not None}
    steps = surroundings.of_stored(positions)
    for pk, fault in known.items():
        yield pk, fault, likeness.of_run(failure, fault, steps.get(pk), signals[pk])
