import html
import json
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.api import Api
from tests.support.cases import LOOK_FIRST, add_case, refund, report
from tests.support.pages import link, press, said
from tests.support.people import join, signed_in
from tests.support.routes import everything

HTMX = {"HX-Request": "true", "X-Requested-With": "htmx"}


def fields_of(page):
    """As a browser would send the case's form untouched."""
    form = page.text.partition("case-form")[2].partition("</form>")[0]
    found = {"later_turns": []}
    for name, rest in re.findall(r'<input[^>]* name="([^"]*)"([^>]*)>', form):
        if name != "force":
            found[html.unescape(name)] = (
                html.unescape(value[1]) if (value := re.search(r'value="([^"]*)"', rest)) else ""
            )
    for name, text in re.findall(r'<textarea name="(\w+)"[^>]*>(.*?)</textarea>', form, re.DOTALL):
        sent = html.unescape(text).replace("\n", "\r\n")
        found[name] = [*found[name], sent] if name == "later_turns" else sent
    if kind := re.search(r'<option value="(\w+)" selected', form):
        found["kind"] = kind[1]
    return found


def save(client, page, **typed):
    return press(client, page, "Save the case", **fields_of(page) | typed)


def test_a_case_is_made_from_an_incidents_page_and_saving_twice_makes_one(ours, member):
    incident = ours.upload(refund("Refund me, maria@kestrel.io.\nThanks."))
    assert "ehub cases add" in said(member.get("/cases"))
    form = member.get(link(member.get(f"/incidents/{incident}"), "Make a regression case"))
    tried = member.post(f"/cases/new?incident={incident}", fields_of(form) | LOOK_FIRST, headers=HTMX)
    assert "It fires on this failed run at step 1" in tried.text
    assert ours.listed("cases") == []
    assert "The case is saved." in said(save(member, form, **LOOK_FIRST))
    assert "saved already" in said(save(member, form, **LOOK_FIRST))
    [case] = ours.listed("cases")
    assert (case["anchor"], case["author"]) == (1, "ana@example.com")
    assert case["input"].startswith("Refund me, user1@example.com.\nThanks.")
    for page in (f"/incidents/{incident}", f"/problems/{case['problem']}", "/cases"):
        assert f'href="/cases/{case["id"]}"' in member.get(page).text
    assert "has a case already" in said(member.get(f"/cases/new?problem={case['problem']}"))


def test_a_check_that_does_not_fire_is_saved_only_with_the_box_ticked(ours, member):
    address, never = f"/cases/new?incident={ours.upload(refund())}", {"kind": "max_calls", "tool": "", "limit": "9"}
    form = member.get(address)
    assert "Save it anyway" in member.post(address, never, headers=HTMX).text
    assert "“Other” is required" in member.post(address, {"kind": "before", "tool": "a"}, headers=HTMX).text
    assert 'value="look_up"' in member.post(address, {"use": json.dumps(LOOK_FIRST)}, headers=HTMX).text
    assert save(member, form, **never).status_code == 422
    assert "from 0 to 25" in said(save(member, form, **LOOK_FIRST, percent="nan"))
    assert "The case is saved." in said(save(member, form, **never, force="on"))


def test_two_tabs_lose_nothing(ours, member):
    case = add_case(
        ours, "Mail maria@kestrel.io\nor ben@heron.io.", later_turns=["Now.", "Please."], tolerated_rate=0.07
    )
    tab, (first, second) = member.get(f"/cases/{case['id']}/edit"), case["redacted"]
    assert "You changed nothing" in said(save(member, tab))
    save(member, tab, title="Mine", **{f"stand_in:{first}": "one@example.org"})
    save(member, tab, percent="10", later_turns=["", "Please."], **{f"stand_in:{second}": "two@example.org"})
    for clash in ({"title": "Yours"}, {f"stand_in:{first}": ""}):
        assert "Someone has changed" in said(save(member, tab, **clash))
    now = ours.get(f"cases/{case['id']}")
    assert (now["title"], now["tolerated_rate"], now["later_turns"]) == ("Mine", 0.1, ["Please."])
    assert now["stand_ins"] == {first: "one@example.org", second: "two@example.org"}


def test_the_list_puts_failing_cases_first_and_says_since_when(ours, member):
    failing = add_case(ours, title="<b>Older</b>")
    assert "ehub test --agent" in said(member.get("/test-runs"))
    test_run = report(ours, failing, "regressed", release="1.4", commit="abcdef0123" * 4)
    with CaptureQueriesContext(connection) as few:
        member.get("/cases")
    report(ours, add_case(ours, title="Newer"), "passed")
    with CaptureQueriesContext(connection) as more:
        listed = member.get("/cases")
    assert len(more) == len(few)
    assert re.search(r"2 on 1 failing.*Failing since .*, on 1\.4 \(abcdef0123\) regressed Newer", said(listed))
    assert "&lt;b&gt;Older" in listed.text
    assert "The failure recurred in 4 of 4 trials" in said(member.get(test_run["url"]))
    assert "no result for 1 of" in said(member.get(link(member.get("/test-runs"), "No release")))
    assert member.get(link(listed, "Export for Inspect")).content == ours.send("GET", "cases/export").content


def test_the_list_opens_on_the_project_that_was_tested_last(ours, member):
    projects = {"First": ours, "Second": Api("acme/other")}
    cases = {title: add_case(api, title=title) for title, api in projects.items()}
    for title, api in projects.items():
        report(api, cases[title], "regressed")
        assert title in said(member.get("/cases"))


def test_turning_off_can_be_undone_and_deleting_leads_to_the_list(ours, member):
    case = add_case(ours)
    off = press(member, member.get(case["url"]), "Turn off")
    assert not ours.get(f"cases/{case['id']}")["on"]
    assert "The case is on" in said(on := press(member, off, "Undo"))
    assert "No cases yet" in said(press(member, on, "Delete"))


def test_a_viewer_only_reads_and_another_team_sees_nothing(ours, theirs):
    case = add_case(ours, title="Zebrafish")
    ours.call("PATCH", f"incidents/{case['incident']}", {"visibility": "hub"})
    own, new = f"/cases/{case['id']}", f"/cases/new?incident={case['incident']}"
    reads = [own, f"{own}/trial", report(ours, case, "passed")["url"]]
    viewer, stranger = signed_in(join("acme", "v@example.com", "viewer")), signed_in(join("globex", "s@example.com"))
    before = everything()
    for client, read, write in ((viewer, 200, 403), (stranger, 404, 404)):
        assert {client.get(path).status_code for path in reads} == {read}
        assert {client.post(path, {"action": "delete"}).status_code for path in (f"{own}/edit", f"{own}/change")} == {
            write
        }
        assert client.get(new).status_code == 403
        assert "/cases/new" not in client.get(f"/incidents/{case['incident']}").text
    assert "Edit…" not in said(viewer.get(own))
    assert not any("Zebrafish" in stranger.get(page).text for page in (f"/incidents/{case['incident']}", "/cases"))
    assert everything() == before
