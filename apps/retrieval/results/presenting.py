"""The few best incidents in full, read through `visible_to` once more."""

from collections.abc import Mapping
from dataclasses import dataclass

from apps.fixes.models import Fix, Verdict
from apps.fixes.overview import Overview, of_visible
from apps.incidents.drafts import State
from apps.incidents.models import Diagnosis
from apps.retrieval.query.parsing import Query
from apps.retrieval.query.scope import MAX_EXTRA_EQUALS, Scope
from apps.retrieval.results import snippets
from apps.retrieval.scoring.fusion import View
from apps.retrieval.scoring.ranking import Scored
from apps.teams.models import Team


@dataclass(frozen=True)
class Result(Overview):
    score: float
    matched_on: list[View]
    snippet: snippets.Snippet
    # Of other incidents in its problem, where they teach more than its own.
    problem_diagnosis: Diagnosis | None = None
    problem_fix: Fix | None = None
    matches: int | None = None  # how many matching incidents it stands for, if all were looked for


def present(scope: Scope, query: Query, ranking: list[Scored], known: Mapping[int, snippets.Snippet]) -> list[Result]:
    """`known` has the snippets of incidents that were found by a phrase."""
    k, team = scope.k, scope.team
    top = ranking[:k] + [s for s in ranking[k : k + MAX_EXTRA_EQUALS] if s.rounded == ranking[k - 1].rounded]

    seen = of_visible([scored.incident for scored in top], team)
    top = sorted((s for s in top if s.incident in seen), key=lambda s: (-s.rounded, -_trust(seen[s.incident])))[:k]
    subjects = [snippets.Subject(seen[s.incident], next(iter(s.matched_on), View.TASK), s.match.diagnosis) for s in top]
    return [
        Result(**vars(seen[s.incident]), score=s.rounded, matched_on=s.matched_on, snippet=snippet)
        for s, made in zip(top, snippets.for_results(subjects, query), strict=True)
        for snippet in [known.get(s.incident, made)]
    ]


def in_shown_order(ranking: list[Scored], team: Team) -> list[Scored]:
    """All of a ranking as `present` orders its top, so that no result is on two pages."""
    incidents = [scored.incident for scored in ranking]
    confirmed = Diagnosis.objects.visible_to(team).filter(incident__in=incidents, state=State.CONFIRMED)
    verified = Fix.objects.visible_to(team).filter(incident__in=incidents, verdict=Verdict.VERIFIED)
    fixed, explained = (set(rows.values_list("incident", flat=True)) for rows in (verified, confirmed))
    return sorted(ranking, key=lambda s: (-s.rounded, s.incident not in fixed, s.incident not in explained))


def _trust(seen: Overview) -> int:
    confirmed = any(diagnosis.state == State.CONFIRMED for diagnosis in seen.diagnoses)
    return confirmed + 2 * any(fix.verdict == Verdict.VERIFIED for fix in seen.fixes)
