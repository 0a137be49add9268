import itertools
import re

import pytest

from apps.teams.models import Role
from tests.support.people import join
from tests.support.runs import fake_key, heuristic_report, report, run, zipped
from tests.support.trials import WORKS


def test_the_page_shows_the_cause_its_step_and_the_fix(member, ours):
    incident = ours.upload(run("a", "the total is in yen", report=report(step=1, suggestions=["Ask first."])))
    page = member.get(f"/incidents/{incident}").text
    assert "It guessed the currency." in page
    assert "Ask first." in page
    assert page.index('id="step-1"') < page.index(">guilty step<") < page.rindex("the total is in yen")


def test_leads_are_shown_as_symptoms_of_an_undiagnosed_incident(member, ours):
    page = member.get(f"/incidents/{ours.upload(run(report=heuristic_report()))}").text
    assert "Not diagnosed yet" in page
    assert "lead: planning.inefficient_plan" in page
    assert ">guilty step<" not in page


def test_a_long_run_is_paged_and_its_cause_links_to_the_right_page(member, ours):
    incident = ours.upload(run(*(f"line {n}" for n in range(150)), report=report(step=120)))
    first, second = (member.get(f"/incidents/{incident}?page={n}").text for n in (1, 2))
    assert f'href="/incidents/{incident}?page=2#step-120"' in first
    assert 'id="step-120"' not in first
    assert 'id="step-120"' in second


def test_a_huge_step_is_cut_and_the_page_says_so(member, ours):
    incident = ours.upload(run("some words here " * 5000))
    page = member.get(f"/incidents/{incident}").text
    assert "Another 50,000 characters" in page
    assert len(page) < 45_000
    assert member.get(f"/incidents/{incident}?whole=1").text.count("some words here") >= 5000


def test_another_teams_private_incident_is_not_found_unless_one_is_in_that_team_too(member, theirs, client):
    link = f"/incidents/{theirs.upload(run())}"
    assert client.get(link).status_code == 302
    assert member.get(link).status_code == 404
    member.force_login(join("globex", "ana@example.com"))
    assert member.get(link, follow=True).context["team"].slug == "globex"


def test_a_private_diagnosis_of_a_shared_incident_is_not_shown(member, theirs):
    incident = theirs.upload(run(), "?visibility=hub")
    theirs.post(f"incidents/{incident}/diagnoses", {"explanation": "Only for us.", "visibility": "team"})
    assert "Only for us." not in member.get(f"/incidents/{incident}").text


def test_a_member_hides_text_from_the_page_and_a_viewer_cannot(member, ours, client):
    link = f"/incidents/{ours.upload(run('the quillfeather build'))}"
    client.force_login(join("acme", "ben@example.com", Role.VIEWER))
    assert "Hide this text" not in client.get(link).text
    assert client.post(f"{link}/hide", {"text": "quillfeather"}).status_code == 403

    page = member.post(f"{link}/hide", {"text": "quillfeather"}, follow=True).text
    assert "The text is hidden." in page
    assert "1 × HIDDEN" in page
    assert "quillfeather" not in page


def test_evidence_is_highlighted_and_never_folded_away(member, ours):
    text = "filler line\n" * 200 + "so I  guessed"
    incident = ours.upload(
        run(text) | {"diagnoses": [{"explanation": "x", "position": 0, "evidence": [{"quote": "I guessed"}]}]}
    )
    step = member.get(f"/incidents/{incident}").text.partition('id="step-0"')[2].partition("</li>")[0]
    assert ("<mark>I  guessed</mark>" in step, "<details" in step) == (True, False)


def test_a_note_is_redacted_and_stays_with_its_team(member, ours, theirs):
    incident = ours.upload(run(), "?visibility=hub")
    member.post(f"/incidents/{incident}/notes", {"text": f"Try {fake_key()} on bluebird."})
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    [note] = ours.listed(f"incidents/{incident}/notes")
    assert ("ghp" in note["text"], "bluebird" in note["text"], theirs.listed(f"incidents/{incident}/notes")) == (
        False,
        False,
        [],
    )


def test_the_preview_shows_metadata_and_leaves_out_what_stays_private(member, ours):
    incident = ours.upload(run({"output": "a", "metadata": {"cluster": "bluebird"}}, report=report()))
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "Only for us.", "visibility": "team"})
    page = member.get(f"/incidents/{incident}/share").text
    assert [words in page for words in ("bluebird", report()["summary"], "Only for us.")] == [True, True, False]


def test_the_preview_shows_the_end_of_every_text_that_another_team_can_download(member, ours, theirs):
    numbers = itertools.count()

    def texts(*names):
        return {name: f"{'and so on ' * 70}mark{next(numbers)}x" for name in names}

    step = texts("event_id", "parent_event_id", "trace_id", "agent_name", "module", "input", "output", "error")
    call = {"event_type": "tool.call", "input": texts("tool") | {"arguments": {texts("name")["name"]: 1}}}
    evidence = [texts("quote", "failure_mode") for _ in range(11)]
    sent = run(step, call, **texts("goal", "framework", "task_id")) | {
        "manifest": texts("notes"),
        "diagnoses": [texts("explanation", "agent", "failure_mode", "source") | {"evidence": evidence}],
        "fixes": [
            {"summary": "Ask.", "change": {"directive": "Ask."} | texts("host"), "experiments": [WORKS | texts("note")]}
        ],
    }
    incident = ours.upload(zipped({f"{part}.json": value for part, value in sent.items()}), "?visibility=hub")
    downloaded, shown = (
        set(re.findall(r"mark\d+x", text))
        for text in (str(theirs.bundle(incident)), member.get(f"/incidents/{incident}/share").text)
    )
    assert (len(downloaded), downloaded - shown) == (next(numbers), set())


@pytest.mark.parametrize(
    ("stored", "selected"),
    [
        ({"folder": "builds\\bluebird"}, "builds\\\\bluebird"),
        ("the bluebird\nbuild", "bluebird\r\nbuild"),
        ("the bluebird\r\nbuild", "bluebird\r\nbuild"),
    ],
)
def test_a_selection_is_hidden_though_the_page_spells_it_differently(member, ours, stored, selected):
    incident = ours.upload(run({"output": stored}))
    member.post(f"/incidents/{incident}/hide", {"text": selected})
    assert "bluebird" not in str(ours.bundle(incident))


def test_a_diff_is_stored_as_it_was_pasted(member, ours):
    incident = ours.upload(run())
    member.post(f"/incidents/{incident}/fixes", {"summary": "Retry.", "change": " try:\r\n+  retry()\r\n"})
    assert ours.get(f"incidents/{incident}")["fixes"][0]["change"] == " try:\n+  retry()\n"


def test_a_diagnosis_under_way_stays_in_sight_when_a_later_one_is_ready(member, ours, model):
    link = f"/incidents/{ours.upload(run())}"
    for method in ("deep", "memory"):
        member.post(f"{link}/analyses", {"method": method})
    assert "Deep diagnosis: waiting" in member.get(link).text


def test_diagnoses_past_the_first_dozen_can_be_reached(member, ours):
    link = f"/incidents/{ours.upload(run() | {'diagnoses': [{'explanation': f'Idea {n}.'} for n in range(13)]})}"
    assert "Show all 13 diagnoses" in member.get(link).text
    assert "Idea 0." in member.get(f"{link}?whole=1").text


def test_a_problem_is_not_offered_a_fix_that_did_harm(member, ours):
    incident = ours.upload(run())
    fix = ours.post(f"incidents/{incident}/fixes", {"summary": "Retry."})["id"]
    link = f"/problems/{ours.get(f'incidents/{incident}')['problem']}"
    assert fix in member.get(link).text
    ours.post(f"fixes/{fix}/experiments", {"control": WORKS["treatment"], "treatment": WORKS["control"]})
    assert fix not in member.get(link).text
