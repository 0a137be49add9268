import pytest
from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, as_file, joined
from tests.support.runs import run


@pytest.fixture
def client(hub, page, token, project):
    """The team's owner is signed in on `page`."""
    joined(page, hub, project)
    yield Client(hub.url, token)
    hub.output("delete", project.partition("/")[0], "--yes")  # what it shared would show in other tests


@pytest.mark.parametrize(("answer", "is_published"), [("Hide it, then share", False), ("Share with it showing", True)])
def test_sharing_with_text_selected_asks_first(page, client, answer, is_published):
    [incident] = client.push(run("a step", "bluebird"))["incidents"]
    page.goto(f"/incidents/{incident}/share")
    page.get_by_text("bluebird").select_text()
    expect(page.get_by_label("Text to hide")).to_have_value("bluebird")
    page.get_by_role("button", name="Share with every team").click()
    expect(page.get_by_role("dialog")).to_contain_text("bluebird")
    accessible(page)
    page.get_by_role("button", name="Cancel").click()
    assert client.incident(incident)["visibility"] == "team"
    page.get_by_role("button", name="Share with every team").click()
    page.get_by_role("button", name=answer).click()
    expect(page.get_by_text("Every team on this hub can see it now.")).to_be_visible()
    assert ("bluebird" in str(client.bundle(incident))) == is_published


def test_the_upload_page_remembers_its_project_and_shares_only_when_it_says_so(hub, page, client, project):
    def upload(goal):
        page.locator("[type=file]").set_input_files(as_file("run.json", run(goal=goal)))
        page.get_by_role("link", name=goal).wait_for()
        return next(client.incidents())["visibility"]

    public = project.replace("/runs", "/a-public")
    hub.output("token", public)
    hub.output("project", public, "--visibility", "hub")
    warning = page.get_by_text("Every team on this hub will see what you upload")
    page.goto("/uploads")
    expect(page.get_by_label("Project")).to_have_value("runs")
    expect(warning).to_be_hidden()
    hub.output("project", project, "--visibility", "hub")  # while the page says that it is private
    assert upload("The first task.") == "team"

    page.get_by_label("Project").select_option("a-public")
    expect(warning).to_be_visible()
    assert upload("The second task.") == "hub"
    hub.output("project", project, "--visibility", "team")
    page.goto("/uploads")
    expect(page.get_by_label("Project")).to_have_value("a-public")
    expect(warning).to_be_visible()
    accessible(page)


def test_project_settings_keep_typed_terms_and_an_old_tab_undoes_nothing(hub, page, client, project):
    hub.output("project", project, "--visibility", "hub")
    page.goto("/settings/projects/runs")
    hub.output("project", project, "--visibility", "team")
    client.request("PATCH", "redaction/policy", {"allow": ["new"]})
    page.get_by_label("Never hide").fill("mine")
    page.get_by_label("Also always hide").fill("Blue Heron\nredwing")
    page.get_by_label("Name, which").fill("birds")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("/birds now")
    expect(page.get_by_label("New incidents are seen by")).to_have_value("team")
    expect(page.get_by_label("Also always hide")).to_have_value("Blue Heron\nredwing")

    page.get_by_role("button", name="Save the rules").click()
    expect(page.get_by_role("heading", name="2 terms are always hidden")).to_be_visible()
    expect(page.get_by_label("Also always hide")).to_be_empty()
    assert client.request("GET", "redaction/policy")["allow"] == ["new", "mine"]
    page.get_by_label("To stop hiding one").fill("bluebird")
    page.get_by_role("button", name="Stop hiding this term").click()
    expect(page.get_by_role("alert")).to_contain_text("not among")
    page.get_by_label("To stop hiding one").fill("blue heron")
    page.get_by_role("button", name="Stop hiding this term").click()
    expect(page.get_by_role("heading", name="1 term is always hidden")).to_be_visible()
    accessible(page)


def test_a_note_being_written_outlasts_deleting_a_fix_which_says_what_goes(page, client):
    [incident] = client.push(run())["incidents"]
    client.add_fix(incident, "Wait longer.")
    page.goto(f"/incidents/{incident}")
    page.get_by_label("A note").fill("Half a thought")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    page.locator("article").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Wait longer.")).to_have_count(0)
    expect(page.get_by_label("A note")).to_have_value("Half a thought")
    expect(page.get_by_text("Looking", exact=True)).to_have_count(0)
    assert "keeps its own experiments" in asked[0]


def test_removing_an_owner_asks_about_their_project_token_and_the_log_names_it(hub, page, client, project):
    page.goto("/settings/tokens")
    page.get_by_label("For the project.").check()
    page.get_by_label("What it is for").fill("nightly")
    page.get_by_role("button", name="Make a token").click()
    secret = page.locator(".card.new pre").inner_text()
    accessible(page)
    page.context.clear_cookies()
    joined(page, hub, project, name="second")

    page.goto("/settings/members")
    page.get_by_role("link", name=f"Remove {project.partition('/')[0]}@example.com", exact=True).click()
    page.get_by_label("nightly").check()
    accessible(page)
    assert hub.send(secret, "GET", "status")[0] == 200
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("status")).to_contain_text("is no longer in")
    assert hub.send(secret, "GET", "status")[0] == 401

    page.get_by_role("link", name="Audit log").click()
    page.get_by_label("Who").fill("second")
    page.get_by_label("Done to").select_option("token")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".rows > li")).to_have_count(1)
    expect(page.locator(".rows > li")).to_contain_text("revoked the token nightly")
    accessible(page)
