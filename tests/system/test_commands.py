import re

from tests.support.hub import eventually, opener
from tests.support.runs import run


def test_token_prints_a_token_and_nothing_else_and_revoke_ends_it(hub, project):
    done = hub.command("token", project, "--name", "nightly [bold]")
    assert re.fullmatch(r"ehub_[0-9a-f]{40}\n", done.stdout)
    assert hub.send(done.stdout.strip(), "GET", "status")[1]["project"] == project

    row = hub.output("tokens", project.split("/")[0]).splitlines()[1]
    assert "nightly [bold]" in row
    hub.output("revoke", row.split()[0])
    assert hub.send(done.stdout.strip(), "GET", "status")[0] == 401
    assert "token.revoked" in hub.output("audit", project.split("/")[0]).splitlines()[1]


def test_invite_prints_a_link_that_opens(hub, project, token):
    with opener.open(hub.output("invite", project.split("/")[0], "--role", "viewer")) as page:
        assert b"<strong>viewer</strong>" in page.read()


def test_a_wrong_name_gets_one_sentence(hub):
    assert hub.command("token", "acme").stderr.startswith("errorhub: A project is named TEAM/PROJECT")
    assert hub.command("members", "nobody").stderr.startswith("errorhub: There is no team 'nobody'")


def test_an_operator_denies_a_term_and_redacts_a_project_again(hub, project, token, tmp_path):
    incident = hub.upload(token, run("the quillfeather build"))
    (tmp_path / "terms.txt").write_text("quillfeather\r\n\r\nzanzibar\r\n", "utf-16")
    assert "2 terms" in hub.output("redaction", project, "--deny", tmp_path / "terms.txt")
    assert hub.output("redact-again", project).startswith("Queued 1 incident.")
    eventually(lambda: hub.send(token, "GET", "status")[1]["pending_jobs"] == 0)
    assert hub.send(token, "GET", f"incidents/{incident}")[1]["title"].startswith("the <HIDDEN_")
