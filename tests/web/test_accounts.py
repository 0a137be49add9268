import pytest
from django.test import Client

from apps.teams.models import Role, User
from apps.usecases import members
from tests.support.people import PASSWORD, join


def test_a_new_hub_has_no_account_and_no_sign_up(db, client):
    assert not User.objects.exists()
    assert client.get("/").url == "/sign-in?next=/"
    assert [client.get(path).status_code for path in ("/signup", "/accounts/signup/", "/admin/", "/join/x")] == [
        404
    ] * 4


def test_the_first_link_creates_the_administrator_once(db, client):
    link = f"/join/{members.invite_first_administrator()}"
    form = {"email": "Root@Example.com", "password": PASSWORD, "team": "Acme"}
    assert client.post(link, form, follow=True).context["team"].slug == "acme"
    assert User.objects.values_list("email", "is_administrator").get() == ("root@example.com", True)
    assert Client().post(link, form | {"email": "second@example.com"}).status_code == 404


@pytest.mark.parametrize(
    "change", [{"password": "short"}, {"password": "password123"}, {"team": "a b"}, {"email": "x"}]
)
def test_a_bad_form_does_not_use_up_the_link(db, client, change):
    code = members.invite_first_administrator()
    response = client.post(f"/join/{code}", {"email": "a@example.com", "password": PASSWORD, "team": "acme"} | change)
    assert list(response.context["form"].errors) == list(change)
    assert members.lock_invitation(code)


def test_an_invitation_gives_a_new_person_its_role(ours, client):
    client.post(f"/join/{members.invite(ours.actor, Role.VIEWER)}", {"email": "ben@example.com", "password": PASSWORD})
    assert ours.team.memberships.values_list("role", "user__is_administrator").get() == ("viewer", False)


def test_an_invitation_cannot_take_over_an_account(member, theirs, client):
    link = f"/join/{members.invite(theirs.actor, Role.MEMBER)}"
    response = client.post(link, {"email": "ANA@example.com", "password": "another long password"})
    assert "Sign in first" in response.text
    assert User.objects.get().check_password(PASSWORD)


def test_a_signed_in_person_joins_a_second_team_and_switches_between_them(member, theirs):
    link = f"/join/{members.invite(theirs.actor, Role.MEMBER)}"
    assert member.get(link).status_code == 200
    assert member.post("/teams/globex/switch").status_code == 404
    assert member.post(link, follow=True).context["team"].slug == "globex"
    assert member.post("/teams/acme/switch", follow=True).context["team"].slug == "acme"


def test_signing_in_takes_the_right_password(db, client):
    join("acme", "ana@example.com")
    assert "not correct" in client.post("/sign-in", {"login": "ana@example.com", "password": "wrong"}).text
    assert client.post("/sign-in", {"login": "Ana@example.com", "password": PASSWORD}).url == "/"
    client.post("/sign-out")
    assert client.get("/").status_code == 302


def test_a_person_can_change_their_password(member):
    new = "another long password"
    member.post("/password", {"oldpassword": PASSWORD, "password1": new, "password2": new})
    assert User.objects.get().check_password(new)


def test_a_removed_member_loses_access_at_once(ours, member):
    members.remove(ours.actor, "ana@example.com")
    assert member.get("/").status_code == 403


def test_guessing_passwords_is_throttled(client, db):
    join("acme", "ana@example.com")
    for _ in range(5):
        client.post("/sign-in", {"login": "ana@example.com", "password": "a wrong guess"})
    reply = client.post("/sign-in", {"login": "ana@example.com", "password": PASSWORD})
    assert ("Too many failed" in reply.text, client.get("/").status_code) == (True, 302)


def test_a_member_who_tries_a_link_does_not_use_it_up(member, ours):
    code = members.invite(ours.actor, Role.VIEWER)
    assert "already" in member.post(f"/join/{code}", follow=True).text
    assert members.lock_invitation(code)


def test_someone_with_an_account_becomes_the_administrator_but_not_of_anothers_team(member):
    join("globex", "olga@example.com", Role.OWNER)
    link = f"/join/{members.invite_first_administrator()}"
    assert "has an owner already" in member.post(link, {"team": "globex"}).text
    assert member.post(link, {"team": "acme"}, follow=True).context["actor"].user.is_administrator
