"""What an alert says. It is worded from today's rows, so text that was hidden or unshared meanwhile stays out."""

from collections.abc import Callable
from dataclasses import replace

from django.urls import reverse

from apps.alerts import routing, triggers
from apps.alerts.messages import Notice
from apps.alerts.models import Alert
from apps.alerts.triggers import Trigger
from apps.core.addresses import hub_url
from apps.core.text import counted, one_line, share
from apps.core.types import JsonObject
from apps.fixes.models import Fix, Verdict
from apps.history.models import Event
from apps.incidents.groups import Problem
from apps.ingest.models import Piece, Upload
from apps.lessons import shared_fixes
from apps.problems import details, mentions
from apps.problems.details import Details
from apps.problems.models import Comment
from apps.regression.models import Case, TestRun
from apps.runs.models import Run, TagSet
from apps.teams.models import Project

TEXT_LENGTH = 500

HEADINGS: dict[str, str] = {
    Trigger.NEW: "New problem in {project}",
    Trigger.REGRESSED: "A resolved problem is back in {project}",
    Trigger.SPIKING: "A problem is spiking in {project}",
    Trigger.FIX_SHARED: "Another team has a verified fix for a problem in {project}",
    Trigger.RELEASE_WORSE: "A release of {project} fails more than the one before",
    Trigger.TRAFFIC_STOPPED: "Traffic has stopped in {project}",
    Trigger.VERDICT_LOST: "A fix of {project} is no longer verified",
    Trigger.TEST_FAILED: "A regression test failed in {project}",
    Trigger.UPLOAD_HELD: "An upload is held in {project}",
    triggers.ASSIGNED: "{actor} assigned you a problem in {project}",
    triggers.COMMENTED: "{actor} commented on a problem in {project}",
}


def of_alert(alert: Alert, *, in_full: bool = True) -> Notice | None:
    """None once what it was about has gone. A long summary gives no more than how often each problem happens."""
    event = alert.event
    if event.project and event.project.deleted_at:
        return None
    if (notice := WRITERS.get(alert.type, _of_problem)(event, in_full)) is None:
        return None
    if environment := routing.environment_of(event):
        notice = _with(notice, {"Environment": environment}, {"environment": environment})
    if _titles_only(event):
        named = {"problem": {"id": notice.data["problem"]["id"]}} if "problem" in notice.data else {}
        notice = replace(notice, facts={}, data=named)
    about = {"id": alert.uid, "type": alert.type, "project": event.project and str(event.project)}
    heading = HEADINGS[alert.type].format(project=event.project or event.team, actor=event.actor)
    return replace(notice, heading=heading, data=about | notice.data)


def of_problem(problem: Problem, *, in_full: bool) -> Notice:
    found = Details(problem)
    summary, rate = found.summary, found.rates.total.rate
    facts = {"How often": found.how_often}
    data = {"occurrences": problem.occurrences, "rate": rate, "state": problem.state}
    data |= {"id": problem.uid, "first_release": summary.first_release, "last_release": summary.last_release}
    notice = Notice("", hub_url() + problem.get_absolute_url(), problem.title, facts, {"problem": data})
    return _with(notice, *_particulars(found)) if in_full else notice


def _particulars(found: Details) -> tuple[dict[str, str], JsonObject]:
    summary, facts = found.summary, {}
    if summary.first_release:
        facts["Since release"] = summary.first_release
        facts |= _in_latest_release(found)
    if found.regression and (resolved := summary.resolution):
        facts["Resolved"] = f"in {resolved.release}" if resolved.release else f"on {resolved.made_at:%d %b %Y}"
        facts |= {"Back in release": found.regression.release} if found.regression.release else {}
    confirmed = found.diagnosis and found.diagnosis.explanation
    if cause := one_line(confirmed or (found.cause.text if found.cause else ""), TEXT_LENGTH):
        facts["Cause" if confirmed else "Likely cause"] = cause
    if fix := _verified_fix(found.problem):
        is_own = fix.team_id == found.problem.team_id
        facts["Verified fix" if is_own else f"Verified fix, from {fix.team}"] = fix.summary
    if found.problem.assignee:
        facts["Assignee"] = found.problem.assignee.user.email.partition("@")[0]
    return facts, {"cause": cause or None, "fix": fix and _fix_data(fix)}


def _in_latest_release(found: Details) -> dict[str, str]:
    """A fault of a new release is rare among all runs, and may be common in that release."""
    rate = next((rate for rate in found.by_release if rate.value == found.summary.last_release), None)
    if not (rate and rate.rate and rate.runs < found.rates.total.runs):
        return {}
    return {
        "In the latest release that has it": f"{share(rate.rate)} of the {counted(rate.runs, 'run')} of {rate.value}"
    }


def _verified_fix(problem: Problem) -> Fix | None:
    own = details.best_fix(problem)
    return own if own and own.verdict == Verdict.VERIFIED else next(iter(shared_fixes.for_problem(problem)), None)


def _fix_data(fix: Fix) -> JsonObject:
    return {"id": fix.uid, "summary": one_line(fix.summary, TEXT_LENGTH), "team": str(fix.team), "url": _fix_link(fix)}


def _fix_link(fix: Fix) -> str:
    return f"{hub_url()}{fix.incident.get_absolute_url()}#fixes"


def _of_problem(event: Event, in_full: bool) -> Notice | None:
    problem = event.problem and event.team.problems.find(event.problem.uid)
    return of_problem(problem, in_full=in_full) if problem else None


def _of_spike(event: Event, in_full: bool) -> Notice | None:
    facts, data = _comparison(event, "This hour and the last", "Before that")
    return (notice := _of_problem(event, in_full)) and _with(replace(notice, facts=facts | notice.facts), {}, data)


def _of_shared_fix(event: Event, in_full: bool) -> Notice | None:
    fix = Fix.objects.visible_to(event.team).filter(uid=event.details["fix"], verdict=Verdict.VERIFIED).first()
    if not (fix and (notice := _of_problem(event, False))):
        return None
    return _with(notice, {f"Verified fix, from {fix.team}": fix.summary}, {"fix": _fix_data(fix)})


def _of_comment(event: Event, in_full: bool) -> Notice | None:
    comment = Comment.objects.filter(uid=event.details["comment"]).first()
    if not (comment and (notice := _of_problem(event, False))):
        return None
    text = mentions.put_back(comment.text, [email.partition("@")[0] for email in comment.mentioned])
    return replace(notice, link=f"{notice.link}#comments", facts={"Comment": text})


def _of_release(event: Event, in_full: bool) -> Notice | None:
    assert event.project
    release, before = (_release(event.project, event.details[key]) for key in ("release", "release_before"))
    if not (release and before):
        return None
    facts, data = _comparison(event, "It failed in", "The one before failed in")
    facts["The one before"] = before
    runs = Run.objects.filter(project=event.project, tags__values__release=release, occurrence_id__isnull=False)
    if biggest := details.commonest_among(runs):
        facts["Its commonest problem"] = biggest.title
    link = hub_url() + reverse("problems", query={"project": event.project.slug, "release": release})
    return Notice("", link, release, facts, data | {"release": release, "release_before": before})


def _of_silence(event: Event, in_full: bool) -> Notice:
    assert event.project
    hours, usual = event.details["hours"], event.details["usual_runs"]
    facts = {"No run for": f"{counted(hours, 'hour')} or more", "Usual in that time": counted(usual, "run")}
    link = hub_url() + reverse("runs", query={"project": event.project.slug})
    return Notice("", link, "", facts, {"hours": hours, "usual_runs": usual})


def _of_lost_verdict(event: Event, in_full: bool) -> Notice | None:
    if (fix := Fix.objects.visible_to(event.team).filter(uid=event.target).first()) is None:
        return None
    facts = {"Its verdict now": fix.verdict.replace("_", " ")} | _problem_title(event)
    return Notice(
        "", _fix_link(fix), one_line(fix.summary, 200), facts, {"fix": _fix_data(fix), "verdict": fix.verdict}
    )


def _of_test(event: Event, in_full: bool) -> Notice | None:
    if (case := Case.objects.of_team(event.team).filter(uid=event.target).first()) is None:
        return None
    facts, data = _problem_title(event), {"case": case.uid, "test_run": event.details["test_run"]}
    if test_run := TestRun.objects.filter(uid=data["test_run"]).first():
        facts |= {"Tested": test_run.version} if test_run.version else {}
        for result in test_run.results.filter(case=case):
            facts["It recurred in"] = f"{result.recurred} of {counted(result.finished, 'trial')}"
    return Notice("", hub_url() + case.get_absolute_url(), case.title, facts, data)


def _of_upload(event: Event, in_full: bool) -> Notice | None:
    upload = Upload.objects.filter(uid=event.target).first()
    if not (upload and (held := upload.pieces.filter(state=Piece.State.HELD).count())):
        return None
    facts = {"Held": f"{counted(held, 'run')}, which nobody can read until the upload is retried"}
    link = hub_url() + reverse("upload", args=[upload.uid])
    return Notice("", link, upload.name, facts, {"upload": upload.uid, "held_runs": held})


def _comparison(event: Event, now: str, before: str) -> tuple[dict[str, str], JsonObject]:
    data = {name: event.details[name] for name in ("failed", "runs", "failed_before", "runs_before")}
    pairs = {now: (data["failed"], data["runs"]), before: (data["failed_before"], data["runs_before"])}
    return {
        label: f"{hits:,} of {counted(runs, 'run')} ({share(hits / runs)})" for label, (hits, runs) in pairs.items()
    }, data


def _release(project: Project, tag_set: int) -> str | None:
    found = TagSet.objects.filter(project=project, pk=tag_set).first()
    return found.values.get("release") if found else None


def _problem_title(event: Event) -> dict[str, str]:
    return {"Problem": event.problem.title} if event.problem and event.problem.title else {}


def _titles_only(event: Event) -> bool:
    """News with no project goes to all the team's channels, so any project's wish holds."""
    return event.project.titles_only if event.project else event.team.projects.filter(titles_only=True).exists()


def _with(notice: Notice, facts: dict[str, str], data: JsonObject) -> Notice:
    return replace(notice, facts=notice.facts | facts, data=notice.data | data)


WRITERS: dict[str, Callable[[Event, bool], Notice | None]] = {
    Trigger.SPIKING: _of_spike,
    Trigger.FIX_SHARED: _of_shared_fix,
    Trigger.RELEASE_WORSE: _of_release,
    Trigger.TRAFFIC_STOPPED: _of_silence,
    Trigger.VERDICT_LOST: _of_lost_verdict,
    Trigger.TEST_FAILED: _of_test,
    Trigger.UPLOAD_HELD: _of_upload,
    triggers.COMMENTED: _of_comment,
}
