"""The few best incidents in full, read through `visible_to` once more."""

from dataclasses import dataclass

from apps.fixes.models import Verdict
from apps.fixes.overview import Overview, overviews
from apps.incidents.drafts import State
from apps.incidents.models import Incident
from apps.retrieval.query.parsing import Query
from apps.retrieval.query.scope import MAX_EXTRA_EQUALS, Scope
from apps.retrieval.results import snippets
from apps.retrieval.scoring.fusion import View
from apps.retrieval.scoring.ranking import Scored


@dataclass(frozen=True)
class Result(Overview):
    score: float
    matched_on: list[View]
    snippet: snippets.Snippet


def present(scope: Scope, query: Query, ranking: list[Scored]) -> list[Result]:
    k, team = scope.k, scope.team
    top = ranking[:k] + [s for s in ranking[k : k + MAX_EXTRA_EQUALS] if s.rounded == ranking[k - 1].rounded]

    visible = Incident.objects.visible_to(team).filter(pk__in=[s.incident for s in top])
    seen = {overview.incident.pk: overview for overview in overviews(visible, team)}
    top = sorted((s for s in top if s.incident in seen), key=lambda s: (-s.rounded, -_trust(seen[s.incident])))[:k]
    subjects = [snippets.Subject(seen[s.incident], next(iter(s.matched_on), View.TASK), s.match.diagnosis) for s in top]
    return [
        Result(**vars(seen[s.incident]), score=s.rounded, matched_on=s.matched_on, snippet=snippet)
        for s, snippet in zip(top, snippets.for_results(subjects, query), strict=True)
    ]


def _trust(seen: Overview) -> int:
    confirmed = any(diagnosis.state == State.CONFIRMED for diagnosis in seen.diagnoses)
    return confirmed + 2 * any(fix.verdict == Verdict.VERIFIED for fix in seen.fixes)
