"""A shipment with all that its team sees of it. Each part is read when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from apps.contrast.findings import Kind
from apps.core.text import counted
from apps.fixes.models import Fix
from apps.fixes.statistics import Count
from apps.incidents.groups import Problem
from apps.problems import faults
from apps.shipping import counting, observation, sentences
from apps.shipping.growth import Growth
from apps.shipping.models import Shipment
from apps.shipping.observation import FALSE_OFFERS, Observation
from apps.shipping.traffic import ALL_FAILURES, IN_NO_PROBLEM

GROWN_SHOWN = 10
TITLES = {ALL_FAILURES: "All failures", IN_NO_PROBLEM: "Failed runs that are in no problem"}

CHECK_IS_OFF = "The check that found this problem is off or deleted, so its absence shows nothing."
VAGUE = "The hub has found no cause for this problem, so a run may leave it merely by getting one."


class Other(NamedTuple):
    problem: Problem | None
    title: str
    before: Count
    after: Count
    grew: bool


class Offer(NamedTuple):
    is_open: bool
    runs_needed: int | None
    sentence: str
    false_offer_chance: float = FALSE_OFFERS


@dataclass
class Report:
    shipment: Shipment
    problem: Problem

    @cached_property
    def fix(self) -> Fix | None:
        """None once it is deleted, or its team no longer shares it."""
        visible = Fix.objects.visible_to(self.problem.team).select_related("incident", "team")
        return visible.filter(pk=self.shipment.fix_id or 0).first()

    @cached_property
    def seen(self) -> Observation:
        return observation.observe(counting.traffic_around(self.shipment.release, self.problem), self.problem.pk)

    @property
    def sentence(self) -> str:
        return sentences.summary(self.seen)

    @property
    def notes(self) -> list[str]:
        return [*sentences.notes(self.seen), *[VAGUE] * bool(self.seen.change and self.problem.kind in faults.VAGUE)]

    @cached_property
    def warnings(self) -> list[str]:
        """Reasons to doubt that the problem has become rarer."""
        found = [CHECK_IS_OFF] if self._lost_its_check() else []
        if successor := self.seen.successor:
            found.append(
                f"“{self._other(successor).title}” has gained {counted(round(successor.gained), 'run')} meanwhile. "
                "It may be the same fault in other words; if so, merge the two."
            )
        return found

    @cached_property
    def grown(self) -> list[Other]:
        risen = self.seen.others.risen if self.seen.others else []
        return [self._other(each) for each in [each for each in risen if each.is_clear][:GROWN_SHOWN]]

    @property
    def overall(self) -> Other | None:
        return self._other(self.seen.others.overall) if self.seen.others else None

    @property
    def others_grew(self) -> bool:
        return bool(self.grown or (self.overall and self.overall.grew))

    @property
    def others_sentence(self) -> str | None:
        if not (self.seen.others and (overall := self.overall)):
            return None
        before, after = (sentences.percent(count.hits / count.trials) for count in (overall.before, overall.after))
        rates = f"Of all runs {after} fail, against {before} before"
        if self.others_grew:
            return f"{'Other failures' if self.grown else 'Failures as a whole'} have grown beyond chance. {rates}."
        tried = self.seen.others.tried
        others = f"No growth beyond chance shows in {counted(tried, 'other problem')}, or in all failures together"
        return f"{others if tried else 'No other problem has appeared'}. {rates}."

    @cached_property
    def offer(self) -> Offer | None:
        """To resolve the problem. None if that is done, or the problem has happened again, or has no rate."""
        seen, needed = self.seen, self.seen.runs_needed
        if self.problem.state == Problem.State.RESOLVED or not (needed and seen.after):
            return None
        passed = f"{counted(seen.after.runs, 'run')} without the problem"
        if seen.after.runs < needed:
            return Offer(False, needed, f"So far {passed}. At {needed:,}, the hub will offer to resolve it.")
        if self.warnings:
            return Offer(False, needed, f"There have been {passed}, but the hub cannot tell that it is gone.")
        chance = f"Were it as common as before, the chance of that would be at most {FALSE_OFFERS:.0%}."
        return Offer(True, needed, f"There have been {passed}, and {needed:,} are enough. {chance}")

    def _other(self, growth: Growth) -> Other:
        problem = self.problem.project.problems.filter(pk=growth.problem).first()
        title = problem.title if problem else TITLES.get(growth.problem, "A problem that has gone")
        return Other(problem, title, growth.change.before, growth.change.after, growth.is_clear)

    def _lost_its_check(self) -> bool:
        project = self.problem.project
        found_by_checks = set(self.problem.fingerprints.filter(kind=Kind.CHECK).values_list("digest", flat=True))
        on = project.checks.filter(is_on=True).values_list("uid", flat=True) if found_by_checks else []
        return bool(found_by_checks - {faults.digest_of((Kind.CHECK, uid), project.pk) for uid in on})


def report_of(shipment: Shipment) -> Report | None:
    """None if its problem has gone."""
    return Report(shipment, problem) if (problem := shipment.current_problem()) else None
