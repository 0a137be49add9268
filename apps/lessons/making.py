"""Makes lessons from incidents. Those of one fault merge."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from apps.contrast import explaining
from apps.contrast.findings import Finding
from apps.core.text import as_text, one_line
from apps.detection import outline
from apps.diagnosis import leads
from apps.fixes.models import KNOWN_TO_FAIL, WORTH_TRYING, Fix, Verdict
from apps.fixes.overview import Overview, of_visible
from apps.incidents import storage
from apps.incidents.drafts import State
from apps.incidents.groups import Problem
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Event, EventType, Trajectory
from apps.incidents.visibility import seen_by_all
from apps.lessons import marks, teachers
from apps.lessons.marks import Marks
from apps.lessons.teachers import Fault, Kin
from apps.problems import faults
from apps.retrieval.features import behaviour
from apps.teams.models import Team

QUOTE_LENGTH = 240
MAX_OTHER_CAUSES = 2
MAX_FAILED_FIXES = 4


@dataclass(frozen=True)
class Quote:
    position: int
    agent: str
    text: str
    is_diagnosed: bool  # otherwise the hub only suspects this step


@dataclass(frozen=True)
class Lesson:
    incident: Incident  # which it is told by, and whose id it goes by
    sign: Finding | None  # what showed in that run
    step: Quote | None
    diagnosis: Diagnosis | None
    other_causes: list[Diagnosis]  # of other incidents with the same fault
    fix: Fix | None
    failed_fixes: list[Fix]  # the harmful first
    seen: int  # runs of the reader's problem; of another team's fault, the incidents that it shares
    problem: Problem | None
    marks: Marks
    is_own: bool
    is_private: bool  # it says something that only its reader's team may see
    sources: list[int]  # the incidents whose words it holds; `from_incidents` makes it again from them
    score: float | None = None  # the chance that it is about the asker's fault
    reasons: list[str] = field(default_factory=list)


def from_incidents(team: Team, incidents: Sequence[int], scores: Mapping[int, float] | None = None) -> list[Lesson]:
    """In their order, as `team` may see them now. No diagnosis or fix of any other incident is read."""
    found = of_visible(incidents, team).values()
    teaching = [seen for seen in found if _cause(seen) or _fixes(seen)]
    known = teachers.faults_of([seen.incident.pk for seen in teaching], team)
    groups: dict[Kin, list[Overview]] = {}
    for seen in sorted(teaching, key=lambda seen: incidents.index(seen.incident.pk)):
        groups.setdefault(known[seen.incident.pk].kin, []).append(seen)
    marked = marks.of_each(groups, team)
    return [
        _merged(team, group, known[group[0].incident.pk], marked[kin], scores or {}) for kin, group in groups.items()
    ]


def without_repeats(team: Team, kins: Sequence[Kin]) -> Iterator[Kin]:
    """Incidents of no clear fault do not merge. But one that gives an earlier one's cause or fix adds nothing."""
    alone = [kin.incident for kin in kins if kin.incident]
    says = {pk: _words(seen) for pk, seen in of_visible(alone if len(alone) > 1 else [], team).items()}
    said: set[str] = set()
    for kin in kins:
        words = says.get(kin.incident or 0, set())
        if said.isdisjoint(words):
            yield kin
        said |= words


def _words(seen: Overview) -> set[str]:
    cause, (fix, _) = _cause(seen), _best_and_failed(_fixes(seen), seen.diagnosis)
    return {_plain(text) for text in (cause and cause.explanation, fix and fix.summary) if text}


def _merged(team: Team, group: list[Overview], fault: Fault, marked: Marks, scores: Mapping[int, float]) -> Lesson:
    lead = next(filter(_cause, group), group[0])
    incident, trajectory = lead.incident, storage.read_trajectory(lead.incident)
    causes = _distinct_causes(filter(None, map(_cause, group)))[: 1 + MAX_OTHER_CAUSES]
    fix, failed = _best_and_failed([fix for seen in [lead, *group] for fix in _fixes(seen)], lead.diagnosis)
    sign = _sign(team, lead, trajectory)
    seen = _times_seen(team, lead, fault)
    layers: list[Diagnosis | Fix] = [*causes, *filter(None, [lead.diagnosis, fix]), *failed]
    is_own = incident.team_id == team.pk
    draws_on_runs = is_own and (
        seen != lead.occurrences or (sign is not None and sign.text not in _shown_by_steps(trajectory))
    )
    return Lesson(
        incident,
        sign,
        _guilty_step(lead.diagnosis, sign, trajectory),
        _cause(lead),
        causes[1:],
        fix,
        failed,
        seen,
        fault.problem,
        marked,
        is_own,
        is_private=draws_on_runs or not seen_by_all(incident, *layers, *(layer.incident for layer in layers)),
        sources=list(dict.fromkeys([incident.pk, *(layer.incident_id for layer in layers)])),
        score=scores.get(incident.pk),
    )


def _cause(seen: Overview) -> Diagnosis | None:
    return seen.diagnosis if seen.diagnosis and seen.diagnosis.explains else None


def _fixes(seen: Overview) -> list[Fix]:
    """An untested fix falls with its diagnosis."""
    rejected = {diagnosis.pk for diagnosis in seen.diagnoses if diagnosis.state == State.REJECTED}
    return [fix for fix in seen.fixes if fix.verdict != Verdict.UNTESTED or fix.diagnosis_id not in rejected]


def _distinct_causes(diagnoses: Iterable[Diagnosis]) -> list[Diagnosis]:
    firsts: dict[str, Diagnosis] = {}
    for diagnosis in diagnoses:
        firsts.setdefault(_plain(diagnosis.explanation), diagnosis)
    return list(firsts.values())


def _best_and_failed(fixes: list[Fix], diagnosis: Diagnosis | None) -> tuple[Fix | None, list[Fix]]:
    """A fix that failed for one incident is not offered because another has yet to test it."""
    failed: dict[str, Fix] = {}
    for fix in (fix for verdict in reversed(KNOWN_TO_FAIL) for fix in fixes if fix.verdict == verdict):
        failed.setdefault(_plain(fix.summary), fix)
    offered = [
        fix
        for fix in fixes
        if fix.verdict == Verdict.VERIFIED or (fix.verdict in WORTH_TRYING and _plain(fix.summary) not in failed)
    ]

    def order(fix: Fix) -> tuple[int, bool]:
        return WORTH_TRYING.index(Verdict(fix.verdict)), not (diagnosis and fix.diagnosis_id == diagnosis.pk)

    return min(offered, key=order, default=None), list(failed.values())[:MAX_FAILED_FIXES]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")


def _sign(team: Team, lead: Overview, trajectory: Trajectory) -> Finding | None:
    """The finding at the diagnosed step. One elsewhere is a sign only if it is clear."""
    if not trajectory.events:  # it was deleted meanwhile
        return None
    findings = [f for f in leads.explain(team, lead.incident, trajectory).findings if f.kind not in faults.VAGUE]
    guilty = lead.diagnosis.position if lead.diagnosis else None
    at_the_step = (finding for finding in findings if finding.position == guilty)
    return next(at_the_step, None) or next((f for f in findings[:1] if guilty is None or faults.is_sure(f)), None)


def _shown_by_steps(trajectory: Trajectory) -> set[str]:
    return {finding.text for finding in explaining.alone(trajectory).findings}


def _times_seen(team: Team, lead: Overview, fault: Fault) -> int:
    if fault.problem:
        return fault.problem.occurrences
    if lead.incident.team_id == team.pk:
        return lead.occurrences
    return teachers.within(Incident.objects.listed_for(team), [fault.kin]).count()


def _guilty_step(diagnosis: Diagnosis | None, sign: Finding | None, trajectory: Trajectory) -> Quote | None:
    diagnosed = diagnosis.position if diagnosis else None
    position = sign.position if diagnosed is None and sign else diagnosed
    if position is None or position >= len(trajectory.events):
        return None
    event = trajectory.events[position]
    cited = (item["quote"] for item in (diagnosis.evidence if diagnosis else []) if item.get("position") == position)
    words = None if event.event_type == EventType.TOOL_CALL else next(filter(None, cited), None)
    return Quote(position, event.agent_name, one_line(words or _did(event), QUOTE_LENGTH), diagnosed is not None)


def _did(event: Event) -> str:
    if event.event_type != EventType.TOOL_CALL:
        return as_text(event.error or event.output or event.input)
    return f"{behaviour.tool_name(event)}({as_text(outline.sent_by(event))})"
