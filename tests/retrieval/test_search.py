import pytest

from apps.fixes.models import Fix
from apps.retrieval.candidates import shortlist, term_combinations, term_lookup, vector_scan
from apps.retrieval.index import rarity
from tests.support.api import Api
from tests.support.runs import finding, report, run, trajectory

FILLER = [f"Checked shelf {n} of the warehouse." for n in range(12)]
TRACEBACK = """Traceback (most recent call last):
  File "/home/runner/{0}/load.py", line {1}, in main
FileNotFoundError: [Errno 2] No such file or directory: '/tmp/{0}/batch-{1}.csv'"""


def used(*tools):
    kinds = ("tool.call", "tool.result")
    return [{"event_type": kind, "agent_name": tool, "output": "ok"} for tool in tools for kind in kinds]


def best(api, **query):
    return api.post("retrieve", query)["results"][0]


@pytest.fixture
def incidents(ours):
    runs = {
        "file": run(*FILLER[:3], TRACEBACK.format("a1f9", 12), *FILLER, goal="Count the stock."),
        "key": run(*FILLER, {"error": "KeyError: 'sku'"}, goal="Price the stock."),
        "other key": run(*FILLER, {"error": "KeyError: 'aisle'"}, goal="Map the stock."),
        "code": run(FILLER[0], "The driver answered ORA-00942 and gave up.", *FILLER, goal="Copy the stock."),
        "tool": run(*used("rotate_pallets"), *FILLER, goal="Tidy the stock."),
        "chinese": run(FILLER[0], "数据库连接超时，请稍后重试。", *FILLER, goal="Save the stock."),
        "german": run("Fertig.", goal="Buche einen Flug.", report=report("Der Flug wurde am falschen Tag gebucht.")),
    }
    return dict(zip(runs, ours.ingest(list(runs.values()))["incidents"], strict=True))


@pytest.mark.parametrize("few", [shortlist.FEW, 0])
def test_pasted_errors_codes_tools_and_other_languages_find_their_incident_and_step(ours, incidents, monkeypatch, few):
    monkeypatch.setattr(shortlist, "FEW", few)
    monkeypatch.setattr(vector_scan, "TEXT_CANDIDATES", 2)
    expected = {
        TRACEBACK.format("77c0e2", 3051): ("file", "error", 3, "FileNotFoundError"),
        "KeyError: 'aisle'": ("other key", "error", 12, "KeyError: 'aisle'"),
        "KeyError: 'sku'": ("key", "error", 12, "KeyError: 'sku'"),
        "ORA-00942": ("code", "words", 1, "ORA-00942"),
        "rotate_pallets": ("tool", "words", 0, "rotate_pallets"),
        "连接超时": ("chinese", "words", 1, "连接超时"),
        "falscher Tag gebucht": ("german", "cause", 0, "falschen Tag"),
        "the flight was booked on the wrong day": ("german", "cause", 0, "falschen Tag"),
    }
    for text, (name, view, position, shown) in expected.items():
        hit = best(ours, text=text)
        assert (hit["incident"], hit["matched_on"][0], hit["snippet"]["position"]) == (incidents[name], view, position)
        assert shown in hit["snippet"]["text"]


def test_a_run_finds_the_same_fault_in_another_task_before_another_fault_in_its_topic(ours):
    fault = used("get_order", "cancel_order")
    same_fault = ours.upload(run(*fault, goal="Where are my garden chairs?"))
    ours.upload(run(*used("get_order", "update_address"), goal="Is the blue kettle in stock?"))
    hit = best(ours, trajectory=trajectory(*fault, goal="Can I change the colour of my kettle?"))
    assert (hit["incident"], hit["snippet"]["view"]) == (same_fault, "behaviour")
    assert "cancel_order" in hit["snippet"]["text"]


def test_an_unrelated_run_finds_nothing(ours, incidents):
    poem = trajectory({"agent_name": "poet", "output": "Autumn moon, a heron waits."}, goal="Write a haiku.")
    assert ours.found(trajectory=poem) == []


def test_a_run_with_no_text_is_stored_and_can_be_asked_for(ours):
    assert ours.found(trajectory={"events": [{}]}) == []
    incident = ours.upload({"events": [{}]})
    assert ours.found(trajectory={"events": [{}]}) == [incident]


def test_each_filter_keeps_only_its_incidents(ours, theirs):
    looped = report(findings=[finding("planning.inefficient_plan", step_index=0)], suggestions=["Stop."])
    crew = ours.upload(
        run({"agent_name": "clerk", "output": "a"}, framework="CrewAI", report=looped), "?confirmed=true"
    )
    sibling = Api("acme/other").upload(run("b", report=report()))
    shared = theirs.upload(run("c"), "?visibility=hub")
    theirs.post(f"incidents/{shared}/fixes", {"summary": "Private.", "visibility": "team"})
    theirs.post(
        f"incidents/{shared}/diagnoses",
        {"explanation": "Private.", "failure_mode": "planning.x", "state": "confirmed", "visibility": "team"},
    )
    Fix.objects.update(verdict="verified")
    everything = {crew, sibling, shared}
    for filters, expected in [
        ({}, everything),
        ({"project": "acme/other"}, {sibling}),
        ({"scope": "own"}, {crew, sibling}),
        ({"scope": "shared"}, {shared}),
        ({"framework": "crewai"}, {crew}),
        ({"agent": "clerk"}, {crew}),
        ({"category": "planning"}, {crew}),
        ({"category": "planning.inefficient_plan"}, {crew}),
        ({"category": "plan"}, set()),
        ({"since": "2020-01-01", "before": "2999-01-01T00:00:00Z"}, everything),
        ({"before": "2020-01-01"}, set()),
        ({"confirmed": True}, {crew}),
        ({"confirmed": False}, {sibling, shared}),
        ({"verified_fix": True}, {crew}),
        ({"scope": "own", "confirmed": False}, {sibling}),
    ]:
        for query in ({"text": "a b c"}, {"trajectory": trajectory("a b c")}):
            assert set(ours.found(**query, min_score=0, filters=filters)) == expected, filters


def test_confirmed_diagnoses_and_verified_fixes_go_first_among_equals(ours):
    sent = run({"error": "quota exhausted"}, report=report(suggestions=["Wait."]))
    verified, confirmed, plain = (
        Api(f"acme/p{n}").upload(sent, query) for n, query in enumerate(["", "?confirmed=true", ""])
    )
    Fix.objects.filter(incident__uid=verified).update(verdict="verified")
    assert ours.found(text="quota exhausted") == [verified, confirmed, plain]
    assert ours.found(text="quota exhausted", k=1) == [verified]


@pytest.fixture
def narrow(monkeypatch):
    """As in a large hub: the candidates and the sample are a small part of the whole."""
    monkeypatch.setattr(vector_scan, "TEXT_CANDIDATES", 3)
    monkeypatch.setattr(shortlist, "FEW", 0)
    monkeypatch.setattr(term_combinations, "CANDIDATES", 2)
    monkeypatch.setattr(term_combinations, "READ", 4)
    monkeypatch.setattr(term_lookup, "MAX_POSTINGS", 4)
    monkeypatch.setattr(rarity, "SAMPLE_SIZE", 5)


def test_a_rare_word_is_found_though_its_incident_is_far_by_meaning(ours, narrow):
    ours.ingest([run(f"The plotter {n} reported a fault code.") for n in range(12)])
    buried = ours.upload(run("Bake a cake.", "ZX4471", *FILLER, goal="Plan a party."))
    assert ours.found(text="ZX4471")[0] == buried


def test_a_common_error_is_found_in_the_one_run_that_also_has_its_rare_word(ours, narrow):
    ours.ingest(
        [run(*FILLER[:2], {"error": f"TimeoutError: job{name} took too long"}, *FILLER) for name in "abcdefghijkl"]
    )
    wanted = ours.upload(run("Bake.", {"error": "TimeoutError: plotter took too long"}, *FILLER, goal="Plan a party."))
    assert ours.found(text="TimeoutError: plotter took too long")[0] == wanted


def test_a_small_team_gets_its_k_results_among_many_closer_ones(ours, theirs, narrow):
    own = ours.ingest([run("Bake a cake."), run("Plan a party.")])["incidents"]
    theirs.ingest([run(f"quota exhausted on shard {n}") for n in range(8)])
    assert set(ours.found(text="quota exhausted", k=2, min_score=0)) == set(own)
    theirs.ingest([run(f"quota exhausted in region {n}") for n in range(8)], "?visibility=hub")
    assert set(ours.found(text="quota exhausted", k=2, min_score=0, filters={"scope": "own"})) == set(own)


def test_in_a_large_hub_a_filter_finds_its_incidents_whether_they_are_among_the_best_or_not(
    ours, theirs, narrow, monkeypatch
):
    monkeypatch.setattr(vector_scan, "MANY_RUNS", 0)
    monkeypatch.setattr(vector_scan, "BEFORE_A_FILTER", 5)
    own = ours.ingest([run("Bake a cake."), run("Plan a party.")])["incidents"]
    shared = theirs.ingest([run(f"quota exhausted in region {n}") for n in range(8)], "?visibility=hub")["incidents"]
    asked = {"text": "allowance used up", "k": 2, "min_score": 0}
    assert set(ours.found(**asked, filters={"scope": "own"})) == set(own)
    assert len(set(ours.found(**asked, filters={"scope": "shared"})) & set(shared)) == 2


def test_scores_tell_nothing_of_another_teams_private_words(ours, theirs, incidents):
    query = {"text": "the driver gave up on the zeppelin", "min_score": 0}
    before = ours.post("retrieve", query)
    theirs.ingest([run(f"zeppelin driver {n}", report=report(f"The zeppelin {n} gave up.")) for n in range(3)])
    assert ours.post("retrieve", query) == before
