import pytest

from tests.support.runs import heuristic_report, report, run, trajectory


@pytest.fixture
def incidents(ours):
    invented = report("It fabricated the figures and never opened the spreadsheet.", suggestions=["Open it first."])
    runs = {
        "invented": run("The totals are 12, 15 and 19.", goal="Sum the sales column.", report=invented),
        "quota": run("calling the model", {"error": "RateLimitError: quota exhausted"}, goal="Translate the manual."),
        "buried": run("start", "warning ZX4471 from the plotter", *(f"drew line {n}" for n in range(9)), goal="Draw."),
        "calendar": run("Every meeting moved by an hour.", goal="Reschedule the week.", report=heuristic_report()),
    }
    return {name: ours.upload(sent) for name, sent in runs.items()}


def test_a_cause_is_found_in_other_words_and_comes_with_its_diagnosis_and_fixes(ours, incidents):
    reply = ours.post(
        "retrieve", {"text": "the agent made up data instead of reading the file", "k": 1, "min_lesson_score": 0.3}
    )
    [hit] = reply["results"]
    assert (hit["incident"], hit["title"]) == (incidents["invented"], "Sum the sales column.")
    assert hit["url"] == f"http://testserver/incidents/{hit['incident']}"
    assert "cause" in hit["matched_on"]
    assert hit["diagnosis"]["explanation"] in reply["context"]
    assert [(fix["summary"], fix["verdict"]) for fix in hit["fixes"]] == [("Open it first.", "untested")]


def test_a_rare_word_is_found_in_the_middle_of_a_run(ours, incidents):
    assert ours.found(text="ZX4471")[0] == incidents["buried"]


def test_a_trajectory_finds_its_like(ours, incidents):
    query = trajectory(
        "calling the model", {"error": "RateLimitError: too many requests"}, goal="Translate the letter."
    )
    assert ours.found(trajectory=query)[0] == incidents["quota"]


def test_an_incident_finds_its_like_but_not_itself(ours, incidents):
    twin = ours.upload(run("calling", {"error": "RateLimitError: quota exhausted"}, goal="Translate the letter."))
    found = ours.found(incident=twin, min_score=0)
    assert found[0] == incidents["quota"]
    assert twin not in found


def test_without_a_threshold_the_plain_top_k_comes_back_best_first(ours, incidents):
    results = ours.post("retrieve", {"text": "bananas", "k": 3, "min_score": 0, "collapse": False})["results"]
    scores = [result["score"] for result in results]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)


def test_an_unrelated_query_finds_nothing(ours, incidents):
    assert ours.post("retrieve", {"text": "ripe bananas make good bread"}) == {
        "results": [],
        "lessons": [],
        "context": "",
    }


def test_leads_are_no_lesson(ours, incidents):
    reply = ours.post("retrieve", {"text": "every meeting moved by an hour", "k": 1})
    assert (reply["results"][0]["incident"], reply["results"][0]["diagnosis"]) == (incidents["calendar"], None)
    assert reply["context"] == ""


def test_another_team_finds_an_incident_only_while_it_is_shared(ours, theirs, incidents):
    incident, query = incidents["invented"], {"text": "fabricated figures", "min_score": 0}
    assert theirs.found(**query) == []
    assert theirs.send("POST", "retrieve", {"incident": incident}).status_code == 404
    ours.call("PATCH", f"incidents/{incident}", {"visibility": "hub"})
    assert theirs.post("retrieve", query)["results"][0]["diagnosis"]["team"] == "acme"
    ours.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    assert theirs.found(**query) == []


def test_a_private_diagnosis_does_not_move_another_teams_scores(ours, theirs):
    shared, query = ours.upload(run("done"), "?visibility=hub"), {"text": "the zeppelin was misrouted", "min_score": 0}
    before = ours.post("retrieve", query)
    diagnosis = theirs.post(f"incidents/{shared}/diagnoses", {"explanation": "The zeppelin was misrouted."})
    assert ours.post("retrieve", query) == before
    assert theirs.found(text=query["text"]) == [shared]
    theirs.call("PATCH", f"diagnoses/{diagnosis['id']}", {"visibility": "hub"})
    assert ours.found(text=query["text"]) == [shared]


@pytest.mark.parametrize("removal", [("PATCH", {"state": "rejected"}), ("DELETE", None)])
def test_a_rejected_or_deleted_diagnosis_is_no_longer_found(ours, removal):
    incident = ours.upload(run("done"))
    diagnosis = ours.post(f"incidents/{incident}/diagnoses", {"explanation": "The zeppelin was misrouted."})
    assert ours.found(text="misrouted zeppelin") == [incident]
    ours.call(removal[0], f"diagnoses/{diagnosis['id']}", removal[1])
    assert ours.found(text="misrouted zeppelin") == []


@pytest.mark.parametrize("text", ["'; DROP TABLE x; --", "a & | ! (b", "\0", "%_\\", "🙂", "x" * 200_000])
def test_any_text_is_just_a_query(ours, incidents, text):
    assert len(ours.found(text=text, min_score=0)) == len(incidents)


@pytest.mark.parametrize(
    ("body", "sentence"),
    [
        ({}, "exactly one of"),
        ({"text": "a", "incident": "b"}, "exactly one of"),
        ({"text": " "}, "text must not be blank"),
        ({"text": "a", "k": 0}, "k must be greater than or equal to 1"),
        ({"words": "a"}, "words is not a known field"),
        ({"trajectory": {"events": 7}}, "trajectory.events must be a list"),
    ],
)
def test_a_bad_query_is_refused(ours, body, sentence):
    response = ours.send("POST", "retrieve", body)
    assert response.status_code == 422
    assert sentence in response.json()["detail"]
