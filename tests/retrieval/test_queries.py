"""Phrases, fields, pages and saved searches, through the API."""

import json

import pytest

from apps.core import limits
from apps.retrieval.candidates import phrases
from apps.retrieval.models import Entry
from apps.retrieval.query import syntax
from apps.usecases.upgrades import catch_up
from tests.support.api import run_all_jobs
from tests.support.problems import crash
from tests.support.runs import fake_key, report, run, trajectory

FILLER = [f"Checked shelf {n} of the warehouse." for n in range(6)]
MISSING = "FileNotFoundError: [Errno 2] No such file or directory: '{}'"


def test_the_best_match_stands_for_its_problem_with_the_diagnosis_and_fix_of_another(ours, theirs):
    exact, other = ours.ingest([crash(MISSING.format(path)) for path in ("/srv/a/tls.pem", "/data/q3.csv")])[
        "incidents"
    ]
    ours.post(f"incidents/{other}/diagnoses", {"explanation": "It guessed the path.", "visibility": "team"})
    ours.post(f"incidents/{other}/fixes", {"summary": "List the folder first.", "visibility": "team"})
    for paged in ({}, {"offset": 0}):
        [hit] = ours.post("retrieve", {"text": MISSING.format("/srv/a/tls.pem"), **paged})["results"]
        assert (hit["incident"], hit["diagnosis"], hit["matches"]) == (exact, None, 2 if paged else None)
        assert (hit["problem_diagnosis"]["incident"], hit["problem_fix"]["summary"]) == (
            other,
            "List the folder first.",
        )
    [hit] = ours.post("retrieve", {"text": MISSING.format("/data/q3.csv")})["results"]
    assert (hit["incident"], hit["problem_diagnosis"], hit["problem_fix"]) == (other, None, None)
    for incident in (exact, other):
        ours.call("PATCH", f"incidents/{incident}", {"visibility": "hub"})
    [hit] = theirs.post("retrieve", {"text": MISSING.format("/srv/a/tls.pem")})["results"]
    assert (hit["problem_diagnosis"], hit["problem_fix"]) == (None, None)


@pytest.mark.parametrize(
    ("printed", "asked"),
    [
        (f"HTTP 200 body={json.dumps('ящик промок')}", "ящик промок"),
        (f"got {'ящик промок'.encode()!r}", "ящик промок"),
        ("GET /find?q=%E5%80%89%E5%BA%AB", "倉庫"),
        ("ящик промок", json.dumps("ящик промок")),
        (r"log: 'first\nplotter jammed'", "plotter"),
        ("Skipped depot_lane_cache_v2", "lane_cache"),
        ("Skipped rebalanceDepotLots", "depotLots"),
    ],
)
def test_escaped_text_and_a_stretch_of_an_identifier_are_found(ours, printed, asked):
    wanted = ours.upload(run(*FILLER, printed, *FILLER))
    ours.upload(run("The lane is open.", "The cache is warm.", *FILLER, "Lots of depot work."))
    for query in (
        {"text": asked},
        {"query": '"{}"'.format(asked.strip('"'))} if "Lots" not in asked else {"text": asked},
    ):
        hit = ours.post("retrieve", query)["results"][0]
        assert (hit["incident"], hit["snippet"]["position"]) == (wanted, 6)


def test_entries_of_an_earlier_release_are_made_again(ours):
    incident = ours.upload(run("Skipped depot_lane_cache"))
    Entry.objects.update(version=0, keys=[])
    assert ours.found(query='"lane_cache"') == []
    catch_up()
    run_all_jobs()
    assert (ours.found(query='"lane_cache"'), Entry.objects.get().version) == ([incident], Entry.VERSION)


def test_a_phrase_is_words_in_order_in_a_step_a_task_or_a_diagnosis_that_one_may_see(ours, theirs):
    runs = {
        "step": run(*FILLER, "The Seat-map was STALE."),
        "task": run("Done.", goal="Say why the seat map was stale."),
        "cause": run("Booked.", report=report("It did not see that the seat map was stale.")),
        "apart": run("The seat map", "was stale."),
        "longer": run("The seat map was stalemated."),
    }
    found = dict(zip(runs, ours.ingest(list(runs.values()))["incidents"], strict=True))
    theirs.upload(run("The seat map was stale."))
    shared = theirs.upload(run("Stale was the seat map."), "?visibility=hub")
    theirs.post(f"incidents/{shared}/diagnoses", {"explanation": "The seat map was stale.", "visibility": "team"})
    assert set(ours.found(query='"seat map was stale"')) == {found["step"], found["task"], found["cause"]}
    assert ours.found(query='"seat map was stale" "booked"') == [found["cause"]]
    assert ours.found(query='"seat map was stale" confirmed:true') == []
    assert found["apart"] in ours.found(text='"seat map was stale"')


def test_a_phrase_says_when_it_was_not_looked_for_everywhere(ours, monkeypatch):
    ours.ingest([run(f"Map the seat {n}.") for n in range(3)])
    assert ours.post("retrieve", {"query": '"seat map"'})["is_partial"] is False
    monkeypatch.setattr(phrases, "MAX_READ", 2)
    assert ours.post("retrieve", {"query": '"seat map"'})["is_partial"] is True


def test_tags_filter_only_the_teams_own_runs_and_a_bad_query_names_its_fault(ours, theirs):
    own = ours.upload(run("The pump stalled."), "?tag=release:1.4")
    theirs.upload(run("The pump stalled."), "?tag=release:1.4&visibility=hub")
    assert ours.found(query="pump stalled release:1.4") == [own]
    found = ours.post("retrieve", {"text": "pump stalled", "facets": True})
    assert (found["total"], {facet["name"]: facet["choices"][0]["count"] for facet in found["facets"]}["release"]) == (
        2,
        1,
    )
    for query, fault in [
        ("release:1.4", "only filters"),
        ("a scope:x", "scope must"),
        ("a agent:b agent:c", "two values"),
    ]:
        reply = ours.send("POST", "retrieve", {"query": query})
        assert (reply.status_code, fault in reply.text) == (422, True)


@pytest.mark.parametrize(
    ("query", "is_typed"),
    [
        ('"connection reset" framework:crewai', True),
        ("\"KeyError: 'q3'\" since:2026-01-01", True),
        ('KeyError: "q3"', False),
        ('{"error": "no seats" }', False),
        ("agent:planner failed: timeout", False),
        ('File "a.py", line 3', False),
        ('level=error agent:planner msg="gave up"', False),
    ],
)
def test_a_paste_is_told_from_what_was_typed(query, is_typed):
    assert syntax.looks_typed(query) is is_typed


def test_snippets_quote_the_run_and_not_the_index(ours):
    call = {"event_type": "tool.call", "input": {"tool": "book", "arguments": {"cabin": "zeppelin", "seats": [1, 2]}}}
    ours.upload(run(call, {"error": "The payment for mia@example.com was declined by the bank."}, "Goodbye."))
    snippets = [
        ours.post("retrieve", query | {"min_score": 0})["results"][0]["snippet"]
        for query in ({"text": "zeppelin"}, {"text": "credit card refused"}, {"trajectory": trajectory(call, "Other.")})
    ]
    assert snippets[0]["text"] == "book(cabin: zeppelin, seats: [1, 2])"
    assert (snippets[1]["view"], snippets[1]["position"], "<EMAIL_" in snippets[1]["text"]) == ("symptom", 1, True)
    assert "arguments" not in snippets[2]["text"]


def test_a_saved_search_is_redacted_runs_and_loses_what_is_hidden_later(ours, monkeypatch):
    incident, secret = ours.upload(run("The bluebird pump stalled.", framework="bluebird")), fake_key()
    saved = ours.post("searches", {"name": "Bluebird", "query": f'"pump stalled" bluebird {secret} framework:bluebird'})
    assert (secret in str(saved), saved["filters"]) == (False, {"framework": "bluebird"})
    assert (ours.found(saved=saved["id"]), ours.found(saved=saved["id"], filters={"scope": "shared"})) == (
        [incident],
        [],
    )
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    assert "bluebird" not in str(ours.listed("searches")).lower()

    monkeypatch.setattr(limits, "MAX_SAVED_SEARCHES", 2, raising=False)
    link = ours.post("searches", {"query": "valve"})["id"]
    ours.post("searches", {"query": "valve", "name": "Valves"})
    assert ours.send("GET", f"searches/{link}").status_code == 404
    assert ours.send("POST", "searches", {"query": "valve"}).status_code == 409
