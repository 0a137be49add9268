"""Reads the traffic around a release. Runs are counted by the tallies, and only filed ones are grouped by problem."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

from django.db.models import Count, Q
from django.db.models.functions import TruncDate
from django.utils import timezone

from apps.incidents.groups import Problem
from apps.problems import faults, states
from apps.runs.models import Tally
from apps.runs.outcomes import GIVEN, Mark, Outcome, Source
from apps.runs.releases import Releases
from apps.shipping.traffic import Cell, Traffic
from apps.teams.models import Project

# These judge every run as it arrives, so an unknown run does not have what they find.
FOUND_ON_ARRIVAL = Q(marks__has_any_keys=[Source.CHECK, Source.ERRORS, Source.DETECTOR])

# A problem is silent if more than this share of its runs were found only by an outcome.
SILENT_SHARE = 0.1

# Runs are left out until this share of the problem's outcomes would have come, going by its newest runs.
OUTCOMES_IN, DELAY_SAMPLE = 0.95, 200
NO_DELAY = timedelta(hours=1)

Place = tuple[date, str | None, str | None]


def traffic_around(release: str, problem: Problem) -> Traffic:
    project, releases = problem.project, Releases(problem.project_id)
    known = releases.all
    traffic = Traffic(
        release,
        _tallied(project),
        earlier=[name for name in known if releases.is_older(name, release)],
        later=[name for name in known if not releases.is_older(name, release)],
        rated_from=project.traffic_since and project.traffic_since.date(),
    )
    if not traffic.after:
        return traffic
    since = min(cell.day for cell in (*traffic.before, *traffic.after))
    by_problem, silent = _filed(problem, since, traffic.others_until)
    cells = [cell._replace(by_problem=by_problem.get(cell[:3], {})) for cell in traffic.cells if cell.day >= since]
    delay = _delay_of_outcomes(problem) if problem.pk in silent else timedelta()
    settled_before = (timezone.now() - delay).date() if delay > NO_DELAY else date.max
    return replace(traffic, cells=cells, silent=silent, settled_before=settled_before)


def _tallied(project: Project) -> list[Cell]:
    """Past the project's retention the tallies stay, but the incidents that tell a run's problem may have gone."""
    rows = project.tallies.filter(grain=Tally.Grain.DAY).exclude(passed=0, failed=0, unknown=0)
    if project.retention_days:
        rows = rows.filter(start__gte=timezone.now() - timedelta(project.retention_days))
    tag_sets, sums = _places(project), defaultdict[Place, Counter[str]](Counter)
    for start, tag_set, *counts in rows.values_list("start", "tags", *Outcome):
        sums[start.date(), *tag_sets[tag_set]].update(dict(zip(Outcome, counts, strict=True)))
    return [Cell(*place, own["passed"], own["failed"], own["unknown"]) for place, own in sums.items()]


def _places(project: Project) -> dict[int, tuple[str | None, str | None]]:
    rows = project.tag_sets.values_list("pk", "values")
    return defaultdict(lambda: (None, None), {pk: (v.get("release"), v.get("environment")) for pk, v in rows})


def _filed(problem: Problem, since: date, others_until: date) -> tuple[dict[Place, Counter[int]], set[int]]:
    """Problems are merged and split, so the tallies cannot hold them."""
    its_problem, project = "incident__recurrence__problem", problem.project
    runs = project.runs.filter(outcome=Outcome.FAILED, happened_at__gte=_start(since)).exclude(occurrence_id=None)
    if others_until < date.max:
        runs = runs.filter(Q(**{its_problem: problem}) | Q(happened_at__lt=_start(others_until + timedelta(1))))
    rows = runs.values_list(TruncDate("happened_at", tzinfo=UTC), "tags", its_problem)
    tag_sets, by_problem = _places(project), defaultdict[Place, Counter[int]](Counter)
    all_runs, loud = Counter[int](), Counter[int]()
    for day, tag_set, pk, number, found in rows.annotate(n=Count("pk"), found=Count("pk", filter=FOUND_ON_ARRIVAL)):
        if pk:
            by_problem[day, *tag_sets[tag_set]][pk] += number
            all_runs[pk] += number
            loud[pk] += found
    plain = set(project.problems.filter(kind__in=faults.FACTS).values_list("pk", flat=True))
    return by_problem, {pk for pk, n in all_runs.items() if pk not in plain and loud[pk] < (1 - SILENT_SHARE) * n}


def _delay_of_outcomes(problem: Problem) -> timedelta:
    runs = states.runs_of(problem.recurrences.all()).order_by("-happened_at")
    delays = [
        min((Mark(**mark).at if source in GIVEN else arrived) for source, mark in failed) - arrived
        for marks, arrived in runs.values_list("marks", "created_at")[:DELAY_SAMPLE]
        if (failed := [pair for pair in marks.items() if pair[1]["outcome"] == Outcome.FAILED])
    ]
    return sorted(delays)[int(OUTCOMES_IN * len(delays))] if delays else timedelta()


def _start(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
