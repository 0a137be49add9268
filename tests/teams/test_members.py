from datetime import timedelta

import pytest
from django.utils import timezone

from apps.core.errors import Conflict, Forbidden, Invalid
from apps.teams.access import Actor
from apps.teams.models import Invitation, Role, User
from apps.teams.rights import Right
from apps.usecases import members
from apps.usecases.teams import ensure_project
from tests.support.people import join


def test_only_the_newest_administrator_link_works_and_none_is_made_once_there_is_one(db):
    old, new = members.invite_first_administrator(), members.invite_first_administrator()
    assert members.lock_invitation(old) is None
    members.accept(members.lock_invitation(new), User(email="root@example.com"))
    assert members.lock_invitation(new) is None
    assert members.invite_first_administrator() is None


def test_the_administrator_owns_teams_made_before_and_after_but_not_those_with_an_owner(db):
    ensure_project("before/runs")
    join("owned", "ana@example.com", Role.OWNER)
    administrator = User(email="root@example.com")
    members.accept(members.lock_invitation(members.invite_first_administrator()), administrator)
    ensure_project("after/runs")
    assert sorted(administrator.memberships.values_list("team__slug", "role")) == [
        ("after", "owner"),
        ("before", "owner"),
    ]


def test_an_invitation_expires(ours):
    code = members.invite(ours.actor, Role.VIEWER)
    assert members.lock_invitation(code).role == Role.VIEWER
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert members.lock_invitation(code) is None


def change(actor, email, role):
    members.change_role(actor, email, role) if role else members.remove(actor, email)


@pytest.mark.parametrize("role", [Role.MEMBER, None])
def test_a_team_keeps_its_last_owner(ours, role):
    join("acme", "ana@example.com", Role.OWNER)
    with pytest.raises(Conflict, match="only owner"):
        change(ours.actor, "ana@example.com", role)
    join("acme", "ben@example.com", Role.OWNER)
    change(ours.actor, "Ana@example.com", role)
    assert ours.team.memberships.filter(role=Role.OWNER).get().user.email == "ben@example.com"


def test_members_write_to_every_project_of_their_team_and_viewers_to_none(ours, theirs):
    member, viewer = (
        join("acme", f"{role}@example.com", role).memberships.get() for role in (Role.MEMBER, Role.VIEWER)
    )
    Actor.of_member(member).require(Right.WRITE, ensure_project("acme/other"))
    with pytest.raises(Forbidden, match="another team"):
        Actor.of_member(member).require(Right.WRITE, theirs.project)
    with pytest.raises(Forbidden, match="Viewers"):
        Actor.of_member(viewer).require(Right.WRITE, ours.project)


@pytest.mark.parametrize("name", ["acme", "a/b/c", "acme/", "ac me/runs", "acme/-runs", "acme/a--b", "é/runs", "a\n/b"])
def test_a_project_name_that_clients_could_not_use_is_refused(db, name):
    with pytest.raises(Invalid):
        ensure_project(name)


def test_project_names_ignore_case(db):
    assert ensure_project("Acme/Runs") == ensure_project("acme/runs")


@pytest.mark.parametrize("role", [Role.VIEWER, None])
def test_a_former_owners_links_stop_working(ours, role):
    ana, ben = (Actor.of_member(join("acme", f"{n}@example.com", Role.OWNER).memberships.get()) for n in ("ana", "ben"))
    codes = [members.invite(owner, Role.OWNER) for owner in (ana, ben)]
    change(ben, ana.name, role)
    assert [bool(members.lock_invitation(code)) for code in codes] == [False, True]
