import json

import pytest

from apps.incidents.shapes import Trajectory
from apps.retrieval.features import run_views
from apps.retrieval.features.words import Kind, term
from tests.support.runs import trajectory


def views(*events, **fields):
    return run_views.extract(Trajectory(**trajectory(*events, **fields)))


def call(tool, **arguments):
    return {"event_type": "tool.call", "agent_name": tool, "input": arguments}


def result(tool, error=None):
    return {"event_type": "tool.result", "agent_name": tool, "error": error}


def test_the_task_is_never_the_system_prompt_and_the_symptom_starts_with_the_last_error():
    seen = views({"agent_name": "system", "output": "Be kind."}, "Book a flight.", {"error": "no seats"}, "Sorry.")
    assert seen.task == "Book a flight."
    assert seen.symptom.startswith("no seats Sorry.")


def test_an_error_inside_json_inside_a_string_is_found_with_its_step():
    seen = views("a", json.dumps({"stderr": "Traceback:\nKeyError: 'id'\nexit 1"}))
    assert seen.error_lines == ["KeyError: 'id'"]
    assert set(seen.errors.values()) == {1}


def test_a_flood_of_ids_and_errors_does_not_crowd_out_the_rest():
    flood = "\n".join(f"ValueError: bad row {n}" for n in range(10**5, 10**5 + run_views.MAX_TERMS))
    seen = views(flood, "the plotter said KeyError: 'pen'")
    assert len(seen.words) == run_views.MAX_TERMS >= len(seen.errors)
    assert seen.words[term(Kind.WORD, "plotter")] == seen.errors[term(Kind.ERROR_WORD, "pen")] == 1


def test_behaviour_weighs_changes_over_reads_and_names_failures_and_loops():
    events = [call("getOrder"), call("refund"), result("refund"), result("getOrder", "LookupError: gone")]
    behaviour = views(*events, *[call("find_user", id=7), result("find_user")] * 3).behaviour
    assert list(behaviour)[:2] == ["first changed something with refund", "called refund"]
    assert {"getOrder failed", "find_user looped", "raised LookupError", "called find_user"} < set(behaviour)


@pytest.mark.parametrize(
    "event",
    [
        call("refund", name="Ana"),
        {"event_type": "tool.call", "input": {"tool": "refund", "arguments": "{}"}},
        {"event_type": "tool.call", "input": {"type": "function", "function": {"name": "refund", "arguments": "{}"}}},
        {"event_type": "tool.call", "input": {"name": "refund", "input": {}}},
        result("refund"),
    ],
)
def test_a_tools_name_is_found_wherever_the_trace_keeps_it(event):
    assert "called refund" in views(event).behaviour
