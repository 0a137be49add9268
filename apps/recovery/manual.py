"""A project's manual: the rules of its verified fixes.

It is read from the fixes each time and never stored, so it follows their verdicts, their deletion and hidden text.
"""

import hashlib
import re
from dataclasses import dataclass, field

from apps.core.text import one_line
from apps.fixes.models import Fix, Verdict
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident
from apps.redaction.placeholders import PLACEHOLDER
from apps.teams.models import Project

MOST_FIXES = 500  # the newest
MOST_RULES_OF_A_FIX = 10
RULE_LENGTH = 1000
HEADING_LENGTH = 200

# What could make a link, an image or HTML of a rule.
MARKUP = re.compile(r"([\\<\[\]])")


@dataclass
class Rule:
    text: str
    problem: Problem | None  # of the newest incident that it fixed
    fixes: list[Fix] = field(default_factory=list)

    @property
    def key(self) -> str:
        """Names the rule without holding its words."""
        return hashlib.sha256(self.text.casefold().rstrip(".").encode()).hexdigest()[:16]

    @property
    def incidents(self) -> list[Incident]:
        return list(dict.fromkeys(fix.incident for fix in self.fixes))


@dataclass(frozen=True)
class Manual:
    project: Project
    rules: list[Rule]  # the most often verified first, and the newest among equals

    @property
    def sections(self) -> list[tuple[Problem | None, list[Rule]]]:
        found: dict[Problem | None, list[Rule]] = {}
        for rule in self.rules:
            found.setdefault(rule.problem, []).append(rule)
        return list(found.items())

    @property
    def markdown(self) -> str:
        lines = [f"# Manual of {self.project}", "", "Each rule comes from a fix that controlled reruns verified."]
        for problem, rules in self.sections:
            heading = f"To avoid: {one_line(problem.title, HEADING_LENGTH)}" if problem else "Other rules"
            lines += ["", f"## {_escaped(heading)}", "", *(f"- {_escaped(rule.text)}" for rule in rules)]
        return "\n".join(lines) + "\n"


def manual_of(project: Project, without: Incident | None = None) -> Manual:
    """For the project's own team only. Another team's fix does not count, since its verdict is that team's word."""
    verified = Fix.objects.filter(incident__project=project, team=project.team_id, verdict=Verdict.VERIFIED)
    verified = verified.exclude(incident=without) if without else verified
    rows = verified.select_related("incident").only("uid", "summary", "change", "incident__uid", "incident__title")
    fixes = list(rows.order_by("-pk")[:MOST_FIXES])
    places = Recurrence.objects.filter(incident__in={fix.incident_id for fix in fixes}).select_related("problem")
    problems = {place.pk: place.problem for place in places.defer("terms")}
    rules: dict[str, Rule] = {}
    for fix in fixes:
        for text in _texts(fix):
            rule = Rule(text, problems.get(fix.incident_id))
            if fix not in (rule := rules.setdefault(rule.key, rule)).fixes:
                rule.fixes.append(fix)
    return Manual(project, sorted(rules.values(), key=lambda rule: -len(rule.incidents)))


def _texts(fix: Fix) -> list[str]:
    """The general part of a directive, where it names one. A placeholder means nothing outside its own run."""
    named = fix.change.get("rules") if isinstance(fix.change, dict) else None
    texts = [text for text in named if isinstance(text, str) and text.strip()] if isinstance(named, list) else []
    texts = texts[:MOST_RULES_OF_A_FIX] or [fix.summary]
    return [one_line(PLACEHOLDER.sub(r"[\g<type>]", text), RULE_LENGTH) for text in texts]


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\1", text)
