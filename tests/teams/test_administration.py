"""The administrator's pages, and passwords by mail."""

import re
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db.models import F
from django.test import Client

from apps.core.errors import Conflict
from apps.fixes.models import Experiment
from apps.incidents.models import Incident
from apps.jobs.models import Job, Turn
from apps.llm import budgets
from apps.teams.models import Invitation, Team
from apps.usecases import members, users
from apps.usecases.teams import ensure_project, ensure_team
from tests.support.api import Api, run_all_jobs
from tests.support.pages import said, send_runs
from tests.support.people import PASSWORD, administrator, join, signed_in
from tests.support.problems import crash
from tests.support.receivers import deliver
from tests.support.routes import everything
from tests.support.trials import WORKS

NEW_PASSWORD = "another long passphrase"


@pytest.fixture
def admin(ours, theirs):
    return signed_in(administrator())


def link_in(text):
    return re.search(r"/(?:join|reset)/[\w/-]+", text)[0]


def audited(api):
    return list(
        api.team.audit_events.filter(action__regex="^(member|team)").order_by("pk").values_list("actor", "action")
    )


def signs_in(email, password):
    return Client().post("/sign-in", {"login": email, "password": password}).status_code == 302


def test_a_new_team_gets_a_link_for_its_owner_and_not_the_administrator(admin):
    assert admin.get("/")["Location"] == "/admin"
    link = link_in(admin.post("/admin", {"name": "Initech"}).text)
    Client().post(link, {"email": "ivy@example.com", "password": PASSWORD})
    assert list(Team.objects.get(slug="initech").memberships.values_list("user__email", "role")) == [
        ("ivy@example.com", "owner")
    ]
    assert [admin.post("/admin", {"name": name}).status_code for name in ("initech", "a b")] == [409, 422]


def test_reading_a_teams_incidents_takes_joining_it_which_is_audited(admin, ours):
    page = f"/incidents/{ours.upload(crash())}"
    assert admin.get(page).status_code == 302
    admin.post("/admin/teams/acme", {"action": "join", "role": "viewer"})
    assert (admin.get(page).status_code, audited(ours)) == (200, [("root@example.com", "member.administrator_joined")])
    assert admin.post("/admin/teams/acme", {"action": "join", "role": "owner"}).status_code == 409


def test_a_team_that_the_operator_makes_logs_that_the_administrator_owns_it(admin):
    assert audited(Api("initech/runs")) == [("operator", "member.added")]


def test_usage_budget_and_health(admin, ours):
    send_runs(ours, "passed", 3)
    ours.upload(crash())
    admin.post("/admin/teams/acme", {"action": "budget", "monthly_tokens": "1234"})
    run_all_jobs()
    page = said(admin.get("/admin"))
    assert (bool(re.search(r"acme\s*0\s*4\s*1", page)), "0 of 1,234" in page, "Queue: Empty" in page) == (True,) * 3
    assert re.search(r"database takes 0\.\d+ GB, and [\d,.]+ of [\d,.]+ GB are free", page)
    admin.post("/admin/teams/acme", {"action": "budget", "monthly_tokens": ""})
    assert budgets.standing(ours.team).monthly_tokens == 10_000_000

    ours.post("uploads", crash())
    Job.objects.update(due_at=F("due_at") - timedelta(hours=1))
    Turn.objects.update(served_at=F("served_at") - timedelta(hours=1))
    assert "No worker takes them" in said(admin.get("/admin"))


def test_a_renamed_team_keeps_its_tokens_and_for_itself_its_old_names(admin, ours, theirs):
    incident = ours.upload(crash(), "?visibility=hub")
    fix = theirs.post(f"incidents/{theirs.upload(crash(), '?visibility=hub')}/fixes", {"summary": "Wait."})["id"]
    ours.post(f"fixes/{fix}/experiments", WORKS)
    Api("acme/runs", maker=join("acme", "ana@example.com", "owner")).call("PATCH", "project", {"name": "bot"})
    assert admin.post("/admin/teams/acme", {"action": "rename", "name": "globex"}).status_code == 409
    admin.post("/admin/teams/acme", {"action": "rename", "name": "apex"})

    def found(api, name):
        return [each["id"] for each in api.listed(f"incidents?project={name}")] == [incident]

    assert ours.get("status")["project"] == "apex/bot"
    assert [found(ours, name) for name in ("apex/bot", "apex/runs", "acme/bot", "acme/runs")] == [True] * 4
    assert [found(theirs, name) for name in ("apex/bot", "acme/bot")] == [True, False]
    assert (str(ensure_project("acme/other")), Experiment.objects.get().replicator) == ("apex/other", "apex")
    admin.post("/admin", {"name": "acme"})
    assert not found(ours, "acme/bot")


def test_a_deleted_team_is_shut_out_at_once_and_goes_in_the_background(admin, ours, theirs, member):
    ours.ingest([crash() for _ in range(22)], "?visibility=hub")
    kept = theirs.upload(crash(), "?visibility=hub")
    ours.post(f"incidents/{kept}/fixes", {"summary": "Wait."})
    link = f"/join/{members.invite(ours.actor, 'owner')}"
    assert admin.post("/admin/teams/acme", {"action": "delete", "name": "acne"}).status_code == 422
    assert "is being deleted" in admin.post("/admin/teams/acme", {"action": "delete", "name": "acme"}, follow=True).text
    assert [r.status_code for r in (ours.send("GET", "status"), member.get("/"), Client().get(link))] == [401, 403, 404]
    with pytest.raises(Conflict):
        ensure_team("acme")
    run_all_jobs()
    assert ([team.slug for team in Team.objects.all()], Incident.objects.get().fixes.count()) == (["globex"], 0)


def test_a_disabled_person_is_out_at_once_and_can_be_let_back(admin, ours):
    ana = join("acme", "ana@example.com", "owner")
    browser, token = signed_in(ana), Api("acme/runs", maker=ana)
    browser.post("/settings/members", {"action": "invite"})
    admin.post("/admin/people", {"action": "disable", "email": ana.email})
    assert (browser.get("/").status_code, token.send("GET", "status").status_code) == (302, 401)
    assert (
        "is disabled" in Client().post("/sign-in", {"login": ana.email, "password": PASSWORD}).text,
        Invitation.objects.count(),
    ) == (True, 0)
    admin.post("/admin/people", {"action": "enable", "email": ana.email})
    assert (signs_in(ana.email, PASSWORD), token.send("GET", "status").status_code) == (True, 200)


def test_the_hub_keeps_an_administrator_and_a_former_one_keeps_no_way_in(admin):
    for action in ("disable", "demote"):
        assert admin.post("/admin/people", {"action": action, "email": "root@example.com"}).status_code == 409
    ana = join("acme", "ana@example.com")
    link = link_in(admin.post("/admin/teams/globex", {"action": "invite"}).text)
    admin.post("/admin/people", {"action": "promote", "email": ana.email})
    signed_in(ana).post("/admin/people", {"action": "demote", "email": "root@example.com"})
    assert (admin.get("/admin").status_code, admin.get(link).status_code) == (403, 404)


def test_a_reset_link_works_once_ends_sessions_and_is_audited_in_each_team(admin, ours, theirs):
    join("acme", "ana@example.com")
    browser = signed_in(ana := join("globex", "ana@example.com"))
    link = link_in(admin.post("/admin/people", {"action": "reset", "email": ana.email}).text)
    assert "too short" in Client().post(link, {"password": "short"}).text
    assert [Client().post(link, {"password": NEW_PASSWORD}).status_code for _ in range(2)] == [302, 404]
    assert (signs_in(ana.email, PASSWORD), signs_in(ana.email, NEW_PASSWORD), browser.get("/").status_code) == (
        False,
        True,
        302,
    )
    expected = [("root@example.com", "member.reset_link"), (ana.email, "member.password_reset")]
    assert (audited(ours), audited(theirs)) == (expected, expected)


def test_a_reset_link_expires_after_a_day(db, monkeypatch):
    link = link_in(users.issue_reset_link(None, join("acme", "ana@example.com")))
    assert Client().get(link).status_code == 200
    monkeypatch.setattr(PasswordResetTokenGenerator, "_now", lambda self: datetime.now() + timedelta(hours=25))  # noqa: DTZ005
    assert Client().get(link).status_code == 404


def test_forgot_password_mails_a_link_and_tells_nobody_who_has_an_account(ours, smtp):
    join("acme", "ana@example.com")
    pages = [
        said(Client().post("/forgot-password", {"email": email}, follow=True))
        for email in ("Ana@example.com", "x@example.com")
    ]
    waiting = repr(everything())
    deliver()
    [mail] = smtp.mails
    assert (pages[0] == pages[1], mail.recipients, link_in(mail.text)[-20:] in waiting) == (
        True,
        ["ana@example.com"],
        False,
    )
    Client().post(link_in(mail.text), {"password": NEW_PASSWORD})
    assert signs_in("ana@example.com", NEW_PASSWORD)
    assert [Client().post("/forgot-password", {"email": "ana@example.com"}).status_code for _ in range(3)] == [
        302,
        302,
        429,
    ]


def test_a_person_of_single_sign_on_gets_no_password_by_a_link(admin, smtp, settings):
    settings.OIDC_ISSUER, ana = "http://127.0.0.1:9", join("acme", "ana@example.com")
    ana.set_unusable_password()
    ana.save()
    Client().post("/forgot-password", {"email": ana.email})
    deliver()
    assert ("/reset/" in smtp.mails[0].text, "single sign-on" in smtp.mails[0].text) == (False, True)
    assert admin.post("/admin/people", {"action": "reset", "email": ana.email}).status_code == 409


def test_an_invitation_goes_by_mail(ours, smtp):
    owner = signed_in(join("acme", "ana@example.com", "owner"))
    assert (
        "on its way to ben@" in owner.post("/settings/members", {"action": "invite", "email": "ben@example.com"}).text
    )
    deliver()
    [mail] = smtp.to("ben@example.com")
    assert (mail.subject, "Join acme" in Client().get(link_in(mail.text)).text) == ("Join acme on Error Hub", True)


def test_without_mail_the_pages_say_whom_to_ask(ours, member, settings):
    assert "Ask its administrator for a link" in said(Client().get("/forgot-password"))
    settings.CONTACT = "it@example.com"
    assert all(
        "it@example.com" in page.text
        for page in (Client().get("/forgot-password"), Client().get("/sign-in"), member.get("/settings/mail"))
    )
    owner = signed_in(join("acme", "olga@example.com", "owner"))
    assert owner.post("/settings/members", {"action": "invite", "email": "ben@example.com"}).status_code == 409
    assert not Invitation.objects.exists()
