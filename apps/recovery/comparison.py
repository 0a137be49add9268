"""How the fixes of each strategy did in a team's experiments."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import mean

import scipy.stats
from django.db.models import F, QuerySet, Sum

from apps.fixes import experiments
from apps.fixes.drafts import Strategy
from apps.fixes.models import Fix, Verdict
from apps.fixes.statistics import Count, wilson_interval
from apps.fixes.verdicts import ArmSummary, Assessment
from apps.incidents.models import Incident
from apps.recovery.models import Recovery
from apps.teams.models import Team


@dataclass(frozen=True)
class Trials:
    """The reruns behind the verdicts of all of one strategy's fixes on one incident, so trying many is no advantage."""

    assessments: Sequence[Assessment]

    @property
    def control(self) -> Fraction:
        return _rate([found.control for found in self.assessments])

    @property
    def treatment(self) -> Fraction:
        return _rate([found.treatment for found in self.assessments])

    @property
    def drop(self) -> Fraction:
        """Against its own control arm, since one strategy may be replayed from a step and another from the start."""
        return self.control - self.treatment

    def has(self, verdict: Verdict) -> bool:
        return any(found.verdict == verdict for found in self.assessments)


@dataclass(frozen=True)
class Pairing:
    """Against the hub's own strategy, on the incidents where both were tested."""

    better: int
    worse: int
    same: int
    p_value: float  # of the two-sided sign test


@dataclass(frozen=True)
class Row:
    strategy: Strategy | None  # None for all other fixes
    fixes: int
    tested: int  # this and the next two count incidents
    verified: int
    harmful: int
    verified_interval: tuple[float, float] | None
    control_rate: float | None  # this and the next are means over incidents
    treatment_rate: float | None
    against_diagnosis: Pairing | None
    tokens: int
    cost: float | None


def compare(team: Team, incidents: QuerySet[Incident]) -> list[Row]:
    """Only the team's own fixes count, each with its own experiments."""
    by_incident: dict[str | None, dict[int, list[Assessment]]] = defaultdict(lambda: defaultdict(list))
    fixes = Fix.objects.filter(team=team, incident__in=incidents)
    for fix in fixes.exclude(verdict=Verdict.UNTESTED).only("incident", "strategy", "verdict", "assessment"):
        found = experiments.assessment_of(fix)
        if found.control.trials and found.treatment.trials:
            by_incident[fix.strategy][fix.incident_id].append(found)
    tested = {s: {pk: Trials(found) for pk, found in by_incident[s].items()} for s in (*Strategy, None)}
    recoveries = Recovery.objects.filter(team=team, incident__in=incidents)
    return [_row(strategy, tested, fixes, recoveries) for strategy in tested]


def _row(
    strategy: Strategy | None,
    tested: dict[Strategy | None, dict[int, Trials]],
    fixes: QuerySet[Fix],
    recoveries: QuerySet[Recovery],
) -> Row:
    own = list(tested[strategy].values())
    verified = sum(trials.has(Verdict.VERIFIED) for trials in own)
    tokens = Sum(F("prompt_tokens") + F("completion_tokens"), default=0)
    is_ours = strategy == Strategy.DIAGNOSIS
    return Row(
        strategy=strategy,
        fixes=fixes.filter(strategy=strategy).count(),
        tested=len(own),
        verified=verified,
        harmful=sum(trials.has(Verdict.HARMFUL) for trials in own),
        verified_interval=wilson_interval(Count(verified, len(own))) if own else None,
        control_rate=float(mean(trials.control for trials in own)) if own else None,
        treatment_rate=float(mean(trials.treatment for trials in own)) if own else None,
        against_diagnosis=None if is_ours else _pair(tested[strategy], tested[Strategy.DIAGNOSIS]),
        **recoveries.filter(strategy=strategy or "").aggregate(tokens=tokens, cost=Sum("cost")),
    )


def _pair(these: dict[int, Trials], ours: dict[int, Trials]) -> Pairing | None:
    gains = [these[incident].drop - ours[incident].drop for incident in these.keys() & ours.keys()]
    if not gains:
        return None
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    p_value = float(scipy.stats.binomtest(better, better + worse).pvalue) if better + worse else 1.0
    return Pairing(better, worse, len(gains) - better - worse, p_value)


def _rate(arms: Sequence[ArmSummary]) -> Fraction:
    return Fraction(sum(arm.recurred for arm in arms), sum(arm.trials for arm in arms))
