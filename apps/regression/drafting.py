"""A case as it would be saved, and what past runs say of it. Nothing here writes."""

import copy
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from apps.core import limits
from apps.core.errors import Conflict, Invalid, TooLarge
from apps.core.text import counted, one_line
from apps.detection import wording
from apps.detection.checked_run import CheckedRun
from apps.detection.rules import AnyRule, Breach
from apps.incidents import privacy, storage
from apps.incidents.groups import Problem
from apps.incidents.models import Diagnosis, Incident
from apps.problems import details, faults
from apps.regression import proposing, stand_ins, turns
from apps.regression.drafts import DEFAULT_TOLERANCE, MAX_LATER_TURNS, TITLE_LENGTH, CaseFields
from apps.regression.models import LOST, Case
from apps.regression.rule_evidence import Evidence
from apps.regression.rule_ranking import Proposal
from apps.teams.access import Actor


class Texts(BaseModel):
    title: str | None
    input: str | None
    later_turns: list[str] | None


@dataclass
class Draft:
    case: Case  # unsaved. It has no rule if none was given or proposed
    proposals: list[Proposal] = field(default_factory=list)
    existing: list[Case] = field(default_factory=list)  # the cases that its incident or problem has already

    @cached_property
    def evidence(self) -> Evidence | None:
        if not self.case.stored_rule:
            return None
        tried = (proposal.evidence for proposal in self.proposals if proposal.rule == self.case.rule)
        return next(tried, None) or evidence_of(self.case)

    @property
    def reason(self) -> str | None:
        """Why its rule was proposed, if it was."""
        return next((each.reason for each in self.proposals if each.rule == self.case.rule), None)

    @cached_property
    def breach(self) -> Breach | None:
        incident, rule = self.case.incident, self.case.stored_rule and self.case.rule
        return rule.breach(CheckedRun(storage.read_trajectory(incident))) if incident and rule else None

    @property
    def objection(self) -> str | None:
        """Why the case might never fail. Only the user's word overrules it."""
        if not (self.case.incident and self.case.stored_rule):
            return None
        if self.breach is None:
            return "The check does not fire on the case's own incident, so it may never notice the failure."
        if self.case.anchor is not None and self.case.anchor > self.breach.position:
            return f"The check fires at step {self.breach.position}, before the anchor, so a replay would miss it."
        return None

    @property
    def warnings(self) -> list[str]:
        case, found = self.case, []
        if not case.input:
            found.append("There is no input yet, so write the request that the agent is to get.")
        if not case.stored_rule:
            found.append("The hub found no check that fires on this run, so write one.")
        if unfilled := [name for name in case.redacted if name not in case.stand_ins]:
            values = counted(len(unfilled), "redacted value")
            found.append(f"The input has {values} with no stand-in, so it runs only with a tape or --stand-ins.")
        if case.later_turns:
            more = counted(len(case.later_turns), "more message")
            found.append(
                f"The user sent {more} before the failure. An agent that reads only the input may not reach it."
            )
        return found


def typical_incident(problem: Problem) -> Incident:
    """The one whose diagnosis is confirmed for the whole problem, if there is one."""
    if diagnosis := details.confirmed_for(problem):
        return diagnosis.incident
    for member in details.most_typical(problem)[:1]:
        return member.incident
    raise Conflict("The problem has no incident left.")


def of_incident(actor: Actor, incident: Incident, asked: CaseFields, proposals: list[Proposal]) -> Draft:
    problem = actor.team.problems.filter(recurrences__incident=incident).first()
    title = problem.title if problem and problem.title and problem.kind not in faults.VAGUE else incident.title
    case = Case(
        team=actor.team,
        project=incident.project,
        incident=incident,
        problem=problem,
        title=one_line(title, TITLE_LENGTH),
        stored_rule={},
        tolerated_rate=DEFAULT_TOLERANCE,
        salt=incident.salt,
        agents=incident.agents,
        author=actor.name,
    )
    if rule := asked.rule or next((proposal.rule for proposal in proposals), None):
        _set_rule(case, rule)
    draft = Draft(case, proposals)
    guilty, fires_at = _guilty_step(incident), draft.breach and draft.breach.position
    steps = [position for position in (guilty, fires_at) if position is not None]
    case.anchor = min(steps, default=None)
    case.input, *later = turns.of_run(storage.read_trajectory(incident), before=max(steps, default=None))
    case.later_turns = later[:MAX_LATER_TURNS]
    _apply(actor, case, asked, had=[])
    return draft


def changed(actor: Actor, case: Case, asked: CaseFields) -> Draft:
    edited = copy.copy(case)
    _apply(actor, edited, asked, had=case.redacted)
    return Draft(edited)


def evidence_of(case: Case) -> Evidence | None:
    """None once the incident has gone."""
    if case.incident is None:
        return None
    return proposing.try_rule(case.project, case.rule, proposing.failed_runs(case.incident, case.project))


def require_within_limit(case: Case) -> None:
    if sum(len(turn.encode()) for turn in case.turns) > limits.MAX_TEXT_KB * 1024:
        raise TooLarge(f"The input and the later turns pass the limit of {limits.MAX_TEXT_KB} KB; give shorter ones.")


def _guilty_step(incident: Incident) -> int | None:
    diagnoses = Diagnosis.objects.visible_to(incident.team).filter(incident=incident).causes().exclude(position=None)
    blamed = diagnoses.best_first().first() or getattr(incident, "recurrence", None)
    return blamed.position if blamed else None


def _apply(actor: Actor, case: Case, asked: CaseFields, had: list[str]) -> None:
    """`had` are the placeholders that the user has already seen, and perhaps left without a stand-in."""
    known = sorted({*case.known_values, *(case.incident.known_values if case.incident else [])})
    memory = Case(team=case.team, project=case.project, salt=case.salt, agents=case.agents, known_values=known)
    _set_texts(actor, case, asked, memory)
    _set_stand_ins(case, asked, had, memory)
    case.known_values = memory.known_values
    if asked.rule:
        _set_rule(case, asked.rule)
    if "anchor" in asked.model_fields_set:
        if case.incident and (asked.anchor or 0) >= case.incident.step_count:
            raise Invalid(f"The anchor must be a step of the incident, whose last is {case.incident.step_count - 1}.")
        case.anchor = asked.anchor
    if asked.tolerated_rate is not None:
        case.tolerated_rate = asked.tolerated_rate
    if asked.on is not None:
        case.is_on = asked.on


def _set_texts(actor: Actor, case: Case, asked: CaseFields, memory: Case) -> None:
    """What the user did not type has passed the redactor already."""
    typed = {name: new if (new := getattr(asked, name)) != getattr(case, name) else None for name in Texts.model_fields}
    texts = Texts(**typed)
    if any(typed.values()):
        privacy.redact_layers([texts], memory, actor)
    for name, text in texts.model_dump(exclude_none=True).items():
        setattr(case, name, text)


def _set_stand_ins(case: Case, asked: CaseFields, had: list[str], memory: Case) -> None:
    names, given = case.redacted, {name: text for name, text in asked.stand_ins.items() if text}
    for name in given.keys() - set(names):
        raise Invalid(f"The input has no {name} to stand in for.")
    kept = {name: text for name, text in case.stand_ins.items() if name not in asked.stand_ins} | given
    # An edit of the input can show an old stand-in for what it is, as by putting “password:” before it.
    if given or asked.input or asked.later_turns:
        stand_ins.require_storable(case.turns, {name: kept[name] for name in names if name in kept}, memory)
    new = [name for name in names if name not in had and name not in asked.stand_ins]
    kept |= stand_ins.offered(case.turns, new, kept.values(), memory)
    case.stand_ins = {name: kept[name] for name in names if name in kept}


def _set_rule(case: Case, rule: AnyRule) -> None:
    if (stored := rule.model_dump(mode="json")) == case.stored_rule:
        return
    if rule.seeks_placeholders:
        raise Invalid("The check looks for a placeholder. A test run is not redacted, so it could never fire.")
    wording.require_clear_rule(case.project, rule)
    case.stored_rule = stored
    case.rule_lost_text = any(value == LOST.format(name) for name, value in stored.items())
