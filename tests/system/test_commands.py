import re

from tests.support.hub import opener


def test_token_prints_a_token_and_nothing_else_and_revoke_ends_it(hub, project):
    done = hub.command("token", project, "--name", "nightly [bold]")
    assert re.fullmatch(r"ehub_[0-9a-f]{40}\n", done.stdout)
    assert hub.send(done.stdout.strip(), "GET", "status")[1]["project"] == project

    row = hub.output("tokens", project.split("/")[0]).splitlines()[1]
    assert "nightly [bold]" in row
    hub.output("revoke", row.split()[0])
    assert hub.send(done.stdout.strip(), "GET", "status")[0] == 401


def test_invite_prints_a_link_that_opens(hub, project, token):
    with opener.open(hub.output("invite", project.split("/")[0], "--role", "viewer")) as page:
        assert b"<strong>viewer</strong>" in page.read()


def test_a_wrong_name_gets_one_sentence(hub):
    assert hub.command("token", "acme").stderr.startswith("errorhub: A project is named TEAM/PROJECT")
    assert hub.command("members", "nobody").stderr.startswith("errorhub: There is no team 'nobody'")
