"""A search: probe, candidates, exact signals, fusion, then the few results in full."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from apps.core import side_queries
from apps.fixes.models import Verdict
from apps.fixes.overview import Overview, overviews
from apps.incidents import storage
from apps.incidents.drafts import State
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval import collapsing, fusion, lookups, probes, rarity, run_views, scan, signals, snippets, spaces
from apps.retrieval.embedding import embed_meanwhile
from apps.retrieval.filters import Filters
from apps.retrieval.fusion import DEFAULT_MIN_SCORE, View
from apps.retrieval.probes import RunProbe, TextProbe
from apps.retrieval.scope import Scope
from apps.retrieval.signals import Match
from apps.teams.models import Team

Query: TypeAlias = str | Trajectory | Incident

# Scores that agree to this many places are equal, and what has been confirmed or verified goes first among them.
SCORE_PLACES = 2

# Equals beyond the k-th result that get a chance to move up.
MAX_EXTRA_EQUALS = 20


@dataclass(frozen=True)
class Result(Overview):
    score: float
    matched_on: list[View]
    snippet: snippets.Snippet


class Scored(NamedTuple):
    incident: int
    score: float
    support: float
    matched_on: list[View]
    match: Match


def search(
    team: Team,
    query: Query,
    k: int = 10,
    min_score: float = DEFAULT_MIN_SCORE,
    filters: Filters | None = None,
    collapse: bool = False,
) -> list[Result]:
    scope = Scope(team, spaces.serving(), filters.incidents(team) if filters else None, k)
    probe, shortlist = prepare(scope, query)
    itself = {query.pk} if isinstance(query, Incident) else set()

    def ranked(candidates: set[int]) -> list[Scored]:
        return [scored for scored in rank(scope, probe, candidates - itself) if _rounded(scored) >= min_score]

    ranking = _collapsed(scope, probe, ranked(shortlist), ranked, itself) if collapse else ranked(shortlist)
    top = ranking[:k] + [s for s in ranking[k : k + MAX_EXTRA_EQUALS] if _rounded(s) == _rounded(ranking[k - 1])]

    visible = Incident.objects.visible_to(team).filter(pk__in=[s.incident for s in top])
    seen = {overview.incident.pk: overview for overview in overviews(visible, team)}
    top = sorted((s for s in top if s.incident in seen), key=lambda s: (-_rounded(s), -_trust(seen[s.incident])))[:k]
    subjects = [snippets.Subject(seen[s.incident], next(iter(s.matched_on), View.TASK), s.match.diagnosis) for s in top]
    return [
        Result(**vars(seen[s.incident]), score=_rounded(s), matched_on=s.matched_on, snippet=snippet)
        for s, snippet in zip(top, snippets.for_results(subjects, probe), strict=True)
    ]


def prepare(scope: Scope, query: Query) -> tuple[TextProbe | RunProbe, set[int]]:
    """The query's probe, and its candidates. The look-ups run while the scans wait for the embedding."""
    if isinstance(query, str):
        embedded = embed_meanwhile(scope.space.model, [probes.text_passage(query)])
        rarities = rarity.seen_by(scope.team, scope.space)
        text = probes.of_text(query, embedded, rarities)
        looked_up = side_queries.start(lambda: lookups.for_text(scope, text, rarities.causes))
        return text, scan.for_text(scope, text) | looked_up.result()
    views = run_views.extract(storage.read_trajectory(query) if isinstance(query, Incident) else query)
    embedded = embed_meanwhile(scope.space.model, [views.symptom, views.task])
    run = probes.of_run(views, embedded, rarity.seen_by(scope.team, scope.space).runs)
    return run, lookups.for_run(scope, run) | scan.for_run(scope, run)


def rank(scope: Scope, probe: TextProbe | RunProbe, incidents: Collection[int]) -> list[Scored]:
    """The best first. Given every incident, this is the exact ranking."""
    if isinstance(probe, TextProbe):
        matches, fuse = signals.of_text(scope, probe, incidents), fusion.of_text
    else:
        matches, fuse = signals.of_run(scope, probe, incidents), fusion.of_run
    scored = [Scored(incident, *fuse(match.signals), match) for incident, match in matches.items()]
    return sorted(scored, key=lambda s: (-s.score, -s.support, -s.incident))


def _collapsed(
    scope: Scope,
    probe: TextProbe | RunProbe,
    ranking: list[Scored],
    ranked: Callable[[set[int]], list[Scored]],
    itself: set[int],
) -> list[Scored]:
    """A problem scores as its closest incident does, and is shown by the one that teaches most."""
    problems = collapsing.problems_of([scored.incident for scored in ranking])
    if not problems:
        return ranking
    allowed = (Incident.objects.visible_to(scope.team) if scope.only is None else scope.only).exclude(pk__in=itself)
    firsts = collapsing.first_of_each([scored.incident for scored in ranking], problems)
    if len(firsts) < scope.k < len(ranking):  # a few problems took all the candidates
        others = replace(scope, only=allowed.exclude(recurrence__problem__in=set(problems.values())))
        found = scan.for_text(others, probe) if isinstance(probe, TextProbe) else scan.for_run(others, probe)
        ranking = ranked(found | firsts)
        problems = collapsing.problems_of([scored.incident for scored in ranking])
        firsts = collapsing.first_of_each([scored.incident for scored in ranking], problems)
    kept = [scored for scored in ranking if scored.incident in firsts][: scope.k + MAX_EXTRA_EQUALS]
    better = collapsing.better_documented([scored.incident for scored in kept], problems, allowed, scope.team)
    shown = {scored.incident: scored for scored in rank(scope, probe, better.values())} if better else {}
    return [shown.get(better.get(s.incident, 0), s)._replace(score=s.score) for s in kept]


def _rounded(scored: Scored) -> float:
    return round(scored.score, SCORE_PLACES)


def _trust(seen: Overview) -> int:
    confirmed = any(diagnosis.state == State.CONFIRMED for diagnosis in seen.diagnoses)
    return confirmed + 2 * any(fix.verdict == Verdict.VERIFIED for fix in seen.fixes)
