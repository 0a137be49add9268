"""The audit log and the events as people read them. Names are looked up then, so hidden text stays hidden."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar, get_args

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import dateformat
from pydantic import Field

from apps.core.text import one_line
from apps.core.types import Json, JsonObject
from apps.detection.models import Check
from apps.fixes.models import Fix
from apps.history.models import Event
from apps.incidents.drafts import Strict
from apps.incidents.groups import Category, Problem
from apps.incidents.models import Diagnosis, Incident, Note
from apps.incidents.shapes import Time
from apps.problems.models import Triage
from apps.regression.models import Case, TestRun
from apps.runs.models import Run, TagSet
from apps.shipping.models import Shipment
from apps.teams.access import Actor
from apps.teams.models import AuditEvent, LogRow, Team, Token
from apps.teams.rights import Right

Row = TypeVar("Row", bound=LogRow)

NAME_LENGTH = 80
ID_DETAILS = ("token", "fix", "category", "new", "others", "test_run")
OF_TRAFFIC = ("problem.spread", "problem.spiking", "release.worse", "traffic.stopped")
TAG_DETAILS = {
    "scope": ("environment", "environment"),
    "release": ("release", "release"),
    "release_before": ("release_before", "release"),
}
LAYERS = ((Diagnosis, "explanation", "diagnoses"), (Fix, "summary", "fixes"), (Note, "text", "notes"))

Subject = Literal[
    "incident", "run", "diagnosis", "fix", "note", "problem", "category", "check", "case", "evaluation",
    "project", "member", "token", "team", "channel", "upload",
]  # fmt: skip
SUBJECTS = get_args(Subject)

# Actions that begin with another word than their subject.
ALSO_UNDER = {"policy": "project", "replication": "fix", "release": "project", "traffic": "project"}

PHRASES = {
    "incident.unshared": "stopped sharing the incident",
    "incident.text_hidden": "hid text in the incident",
    "incident.withdrawn": "gave an outcome that withdrew the incident",
    "incident.restored": "gave an outcome that brought back the incident",
    "run.text_hidden": "hid text in the run",
    "project.runs": "changed how runs are kept or judged in",
    "project.rubric": "changed the rubric of",
    "check.turned_on": "turned on the check",
    "check.turned_off": "turned off the check",
    "check.text_hidden": "hid text in, and so turned off, the check",
    "case.created": "made the regression case",
    "case.turned_on": "turned on the case",
    "case.turned_off": "turned off the case",
    "case.text_hidden": "hid text in the case",
    "case.emptied": "erased, along with its deleted incident, the input of the case",
    "case.detached": "let the incident expire, and kept its case",
    "case.regressed": "reported that the failure is back in the case",
    "case.passed_again": "reported that the failure has gone again from the case",
    "incident.categorised": "set the category of the incident",
    "diagnosis.proposed": "took back the review of the diagnosis",
    "diagnosis.visibility": "changed who sees the diagnosis",
    "fix.replaced": "edited into a new fix the tested fix",
    "fix.visibility": "changed who sees the fix",
    "fix.experiments_kept": "deleted or changed a fix that your team had tested. Your experiments are now under",
    "replication.visibility": "changed who sees your team's experiments on the fix",
    "fix.experiment_withdrawn": "withdrew an experiment on the fix",
    "fix.shipped": "marked as shipped the fix",
    "fix.unshipped": "took back the shipping of the fix",
    "fix.verdict_changed": "recorded or withdrew experiments that changed the verdict of",
    "fix.verdict_lost": "recorded an experiment that took the verdict verified from the fix",
    "fix.trace_deleted": "deleted a trial's trace of the fix",
    "fix.improved": "saw, in production, the problem become rarer since the release of the fix",
    "fix.worsened": "saw, in production, the problem become commoner since the release of the fix",
    "fix.others_grew": "saw, in production, other failures grow since the release of the fix",
    "fix.seems_resolved": "saw enough runs without the problem to resolve it, since the release of the fix",
    "problem.opened": "added the first run to the problem",
    "problem.regressed": "added another run to the resolved problem",
    "problem.unignored": "reopened, on the date that was set, the ignored problem",
    "problem.grew": "reopened, since it has grown, the ignored problem",
    "problem.decision_undone": "undid the latest decision on the problem",
    "problem.unmerged": "undid a merge into the problem",
    "problem.rejoined": "undid a split of the problem",
    "problem.diagnosed": "confirmed a diagnosis for the whole problem",
    "problem.undiagnosed": "took back the diagnosis of the problem",
    "project.regrouped": "regrouped by fault the earlier problems of",
    "project.grouping_kept": "kept as they were the earlier problems of",
    "problem.merged": "merged others into the problem",
    "policy.changed": "changed the redaction of the project",
    "project.redacted_again": "had the stored incidents redacted again in",
    "project.renamed": "renamed a project to",
    "project.visibility": "changed who sees new incidents of",
    "project.retention": "changed how long incidents are kept in",
    "member.invited": "made an invitation link to",
    "member.uninvited": "withdrew an invitation link to",
    "member.joined": "accepted an invitation for",
    "member.changed": "changed the role of",
    "member.added": "added to the team",
    "member.administrator_joined": "joined the team as the hub's administrator:",
    "member.reset_link": "issued a link that resets the password of",
    "member.password_reset": "set a new password, by a link, for",
    "member.disabled": "disabled the account of",
    "member.enabled": "enabled the account of",
    "team.renamed": "renamed the team to",
    "team.group_mapped": "changed what a group at the sign-in provider may do in",
    "project.alerts": "changed what alerts hold in",
    "project.tracker": "changed the tracker of",
    "problem.commented": "commented on the problem",
    "problem.comment_deleted": "deleted a comment on the problem",
    "problem.unassigned": "left with nobody the problem",
    "problem.ticket_linked": "linked a ticket to the problem",
    "problem.ticket_unlinked": "took the ticket's link from the problem",
    "problem.spread": "sent, from one more environment, a run with the problem",
    "problem.spiking": "saw a spike in the rate of the problem",
    "problem.fix_shared": "found that another team has a verified fix for a failure like the problem",
    "release.worse": "saw a release fail more than the one before in",
    "traffic.stopped": "saw traffic stop in",
    "upload.held": "held a run of the upload",
    "team.budget": "changed the LLM budget of",
}


class LogFilter(Strict):
    who: str | None = Field(None, description="Part of an e-mail address, or of a token's name or id.")
    subject: Subject | None = Field(None, description="The kind of thing that was acted on.")
    target: str | None = Field(None, description="Its id, or a project's name, or a member's address.")
    since: Time | None = None
    before: Time | None = None


@dataclass(frozen=True)
class Entry:
    row: LogRow
    actor_name: str
    phrase: str
    name: str | None  # the target's, or None once it is deleted
    url: str | None
    details: JsonObject  # with names in place of ids


def audit_log(actor: Actor, asked: LogFilter) -> QuerySet[AuditEvent]:
    actor.require(Right.READ_AUDIT_LOG)
    return filtered(actor.team.audit_events.all(), actor, asked)


def filtered(rows: QuerySet[Row], actor: Actor, asked: LogFilter) -> QuerySet[Row]:
    """The newest first."""
    plain = {"target": asked.target, "created_at__gte": asked.since, "created_at__lt": asked.before}
    found = rows.filter(**{lookup: value for lookup, value in plain.items() if value is not None})
    if asked.who:
        named = Token.objects.filter(Q(name__icontains=asked.who) | Q(uid=asked.who), project__team=actor.team)
        by_token = Q(actor__in=[str(token) for token in named]) | Q(details__token__in=[token.uid for token in named])
        found = found.filter(Q(actor__icontains=asked.who) | by_token)
    if asked.subject:
        first_words = [asked.subject, *(word for word, subject in ALSO_UNDER.items() if subject == asked.subject)]
        found = found.filter(action__regex=rf"^({'|'.join(first_words)})\.")
    return found.order_by("-pk")


def timeline(problem: Problem, length: int) -> list[Entry]:
    """The newest first, with the events of the problems that were merged into it."""
    rows = Event.objects.filter(problem__in=problem.with_parts())
    rows = rows.exclude(action="problem.commented")  # the comments stand beside it
    rows = rows.exclude(action="problem.opened", problem__title="")  # of a group that the hub has since dissolved
    return entries(problem.team, list(rows.order_by("-pk")[:length]))


def entries(team: Team, rows: Sequence[LogRow]) -> list[Entry]:
    """In a fixed number of queries."""
    ids = {uid for row in rows for uid in (row.target, row.actor.removeprefix("token "))}
    ids |= {uid for row in rows for key in ID_DETAILS for uid in _ids(row.details.get(key))}
    named = list(_named(team, ids))
    names, urls = (
        {uid: one_line(text, NAME_LENGTH) or uid for uid, text, _ in named},
        {uid: url for uid, _, url in named},
    )
    shipments = Shipment.objects.filter(project__team=team, uid__in={row.details.get("shipment", "") for row in rows})
    names |= dict(shipments.values_list("uid", "release"))
    decisions = Triage.objects.filter(problem__team=team).in_bulk({row.details.get("decision", 0) for row in rows})
    found = [_entry(row, names, urls, decisions.get(row.details.get("decision"))) for row in rows]
    return _with_tags(team, found) if any(row.action in OF_TRAFFIC for row in rows) else found


def _with_tags(team: Team, found: list[Entry]) -> list[Entry]:
    """These events name an environment or a release by a tag set that has it, and their project by no name at all."""
    of_traffic = [entry for entry in found if entry.row.action in OF_TRAFFIC]
    named = {entry.details.get(key, 0) for entry in of_traffic for key in TAG_DETAILS}
    values = dict(TagSet.objects.filter(project__team=team, pk__in=named).values_list("pk", "values"))
    for entry in of_traffic:
        for key, (label, tag) in TAG_DETAILS.items():
            if value := values.get(entry.details.pop(key, None), {}).get(tag):
                entry.details[label] = value
    slugs = dict(team.projects.values_list("pk", "slug"))
    return [
        entry if entry.row.target else replace(entry, name=slugs.get(getattr(entry.row, "project_id", 0)))
        for entry in found
    ]


def _ids(detail: Json) -> list[str]:
    return [uid for uid in (detail if isinstance(detail, list) else [detail]) if isinstance(uid, str)]


def _details(row: LogRow, names: dict[str, str], decision: Triage | None) -> JsonObject:
    details = {key: value for key, value in row.details.items() if key != "decision"}
    for key in ID_DETAILS:
        if named := "; ".join(names.get(uid, uid) for uid in _ids(details.pop(key, None))):
            details[key] = named
    if release := names.get(details.pop("shipment", "")):
        details["release"] = release
    if decision:
        until = decision.until and dateformat.format(decision.until, "j M Y")
        terms = {"release": decision.release, "until": until, "until_runs_in_a_week": decision.until_weekly}
        details |= {key: value for key, value in terms.items() if value}
    return details


def _entry(row: LogRow, names: dict[str, str], urls: dict[str, str], decision: Triage | None) -> Entry:
    first_word, _, verb = row.action.partition(".")
    is_its_own_name = ALSO_UNDER.get(first_word, first_word) in ("project", "member", "team")
    token = names.get(row.actor.removeprefix("token "))
    return Entry(
        row,
        actor_name=f"token {token}" if token else row.actor,
        phrase=PHRASES.get(row.action, f"{verb} the {first_word}"),
        name=row.target if is_its_own_name else names.get(row.target),
        url=urls.get(row.target),
        details=_details(row, names, decision),
    )


def _named(team: Team, ids: set[str]) -> Iterator[tuple[str, str, str]]:
    """The id, text and address of each that the team can still see."""
    for uid, title in Incident.objects.visible_to(team).filter(uid__in=ids).values_list("uid", "title"):
        yield uid, title, reverse("incident", args=[uid])
    for uid in Run.objects.filter(team=team, uid__in=ids).values_list("uid", flat=True):
        yield uid, uid, reverse("run", args=[uid])
    for model, text, section in LAYERS:
        layers = model.objects.visible_to(team).filter(uid__in=ids)
        for uid, words, incident in layers.values_list("uid", text, "incident__uid"):
            yield uid, words, f"{reverse('incident', args=[incident])}#{section}"
    for uid, title, successor in team.problems.filter(uid__in=ids).values_list("uid", "title", "merged_into__title"):
        yield uid, title or successor or "", reverse("problem", args=[uid])
    for category in Category.objects.visible_to(team).filter(key__in=ids):
        yield category.key, category.title, reverse("category", args=[category.key])
    for check in Check.objects.filter(project__team=team, uid__in=ids).select_related("project"):
        yield check.uid, check.rule.sentence, f"{reverse('checks', args=[check.project.slug])}#check-{check.uid}"
    yield from _named_tests(team, ids)
    for evaluation in team.evaluations.filter(uid__in=ids):
        yield evaluation.uid, evaluation.uid, evaluation.get_absolute_url()
    yield from _named_settings(team, ids)


def _named_settings(team: Team, ids: set[str]) -> Iterator[tuple[str, str, str]]:
    for channel in team.channels.filter(uid__in=ids):
        yield channel.uid, channel.title, channel.get_absolute_url()
    for uid, name in team.uploads.filter(uid__in=ids).values_list("uid", "name"):
        yield uid, name, reverse("upload", args=[uid])
    for uid, name in Token.objects.filter(project__team=team, uid__in=ids).values_list("uid", "name"):
        yield uid, name, ""


def _named_tests(team: Team, ids: set[str]) -> Iterator[tuple[str, str, str]]:
    for uid, title in Case.objects.of_team(team).filter(uid__in=ids).values_list("uid", "title"):
        yield uid, title, reverse("case", args=[uid])
    for test_run in TestRun.objects.filter(project__team=team, uid__in=ids):
        yield test_run.uid, test_run.version, test_run.get_absolute_url()
