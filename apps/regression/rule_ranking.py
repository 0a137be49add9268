"""Chooses among the rules that might describe a failure, by how they fare on failed and passed runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from pydantic import ValidationError

from apps.contrast.findings import Finding, Kind
from apps.core.types import JsonObject
from apps.detection.rules import RULE, AnyRule
from apps.redaction.placeholders import PLACEHOLDER
from apps.regression.rule_candidates import Candidates
from apps.regression.rule_evidence import Evidence, Sample, weigh

MAX_CANDIDATES = 60  # of one lead
MAX_TRIED, MAX_TRIED_OF_A_LEAD = 16, 5  # on all the runs
LEAST_PROBABILITY = 0.1
# How far each lead is trusted, beside a finding's probability.
CONFIRMED, UNCONFIRMED, EXPECTED = 1.0, 0.3, 0.3


class Blame(NamedTuple):
    """A diagnosis, as far as it bears on a rule."""

    position: int
    explanation: str
    is_confirmed: bool


class Lead(NamedTuple):
    trust: float
    reason: str
    rules: Iterator[JsonObject]
    is_confirmed: bool = False


@dataclass(frozen=True)
class Proposal:
    rule: AnyRule
    reason: str
    evidence: Evidence


def leads(
    candidates: Candidates, findings: Sequence[Finding], checks: dict[str, AnyRule], blame: Blame | None
) -> list[Lead]:
    """The most trusted first. `checks` are the project's, by their ids."""
    found = [Lead(EXPECTED, "The run was expected to say so.", candidates.of_expected())]
    blamed = f"The {'confirmed ' if blame.is_confirmed else ''}diagnosis blames step {blame.position}." if blame else ""
    for finding in findings:
        if finding.kind == Kind.CHECK:
            rules = iter([checks[uid].model_dump() for uid in finding.fingerprint[1:] if uid in checks])
        elif finding.kind == Kind.FEEDBACK and finding.fingerprint == ("evaluation", ""):  # its judge named the step
            rules = candidates.of_step(finding.position, finding.text)
        else:
            rules = candidates.of_finding(finding)
        if blame and blame.is_confirmed and finding.position == blame.position:
            found.append(Lead(CONFIRMED + finding.probability, f"{blamed} {finding.text}", rules, True))
        elif finding.probability >= LEAST_PROBABILITY:
            found.append(Lead(finding.probability, finding.text, rules))
    if blame:
        rules = candidates.of_step(blame.position, blame.explanation)
        found.append(Lead(CONFIRMED if blame.is_confirmed else UNCONFIRMED, blamed, rules, blame.is_confirmed))
    return sorted(found, key=lambda lead: -lead.trust)


def ranked(found: Sequence[Lead], failed: Sequence[Sample], passed: Sequence[Sample]) -> list[Proposal]:
    """Only rules that fire on the first failed run, and on no passed run of a like task."""
    scored = []
    for lead, place, rule in islice(_promising(found, failed[0], passed), MAX_TRIED):
        evidence = weigh(rule, failed, passed)
        scored.append((_score(lead, place, evidence), Proposal(rule, lead.reason, evidence)))
    return [proposal for _, proposal in sorted(scored, key=lambda pair: pair[0], reverse=True)]


def _score(lead: Lead, place: int, evidence: Evidence) -> tuple[bool, float]:
    """Youden's index says how well it tells failed runs from passed ones. Among equals, the more general wins."""
    index = evidence.failed.share - evidence.passed.share
    return lead.is_confirmed, lead.trust * (1 if evidence.is_tested else 0.5) * (2 + index) * 0.8**place


def _promising(found: Sequence[Lead], own: Sample, passed: Sequence[Sample]) -> Iterator[tuple[Lead, int, AnyRule]]:
    like = [sample.run for sample in passed if sample.is_like]
    seen: list[AnyRule] = []
    for lead in found:
        rules = filter(None, map(_usable, islice(lead.rules, MAX_CANDIDATES)))
        sound = (
            rule for rule in rules if rule not in seen and rule.breach(own.run) and not any(map(rule.breach, like))
        )
        for place, rule in enumerate(islice(sound, MAX_TRIED_OF_A_LEAD)):
            seen.append(rule)
            yield lead, place, rule


def _usable(fields: JsonObject) -> AnyRule | None:
    """A rerun is not redacted, so a rule that names a placeholder would mean nothing there."""
    try:
        rule = RULE.validate_python(fields)
    except ValidationError:  # a name or a value of this run does not fit in a rule
        return None
    return None if rule.seeks_placeholders or PLACEHOLDER.search(rule.sentence) else rule
