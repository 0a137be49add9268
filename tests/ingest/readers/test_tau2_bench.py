import json
from pathlib import PurePosixPath

import pytest

from apps.core import limits
from apps.core.errors import Invalid
from apps.ingest.formats.archives import File
from apps.ingest.formats.detect import read_body, read_files
from tests.support import exports
from tests.support.runs import as_bytes, zipped
from tests.support.samples import only_run, outline, sample

RESULTS = json.loads(sample("tau2-bench/results.json"))
[SIMULATION] = RESULTS["simulations"]
ACTIONS = RESULTS["tasks"][0]["evaluation_criteria"]["actions"]


def test_both_sides_call_tools_and_a_limit_ends_the_run():
    run = only_run(RESULTS)
    assert outline(run) == [
        ("system", "agent.step", "Refund only what was delivered."),
        ("assistant", "agent.step", "How can I help?"),
        ("user", "agent.step", "Refund my kettle."),
        ("assistant", "reflection", "It may be order B2."),
        ("assistant", "tool.call", {"tool": "refund", "arguments": {"order": "B2"}}),
        ("refund", "failed", "No such order."),
        ("user", "tool.call", {"tool": "read_receipt", "arguments": {}}),
        ("read_receipt", "tool.result", "A1"),
        ("system", "failed", "max_steps"),
    ]
    assert (run.trace_id, run.task_id, run.goal) == ("sim-1", "7", "Refund my kettle.")
    assert run.metadata["model"] == "demo-1"
    assert run.metadata["expected"] == {"actions": ACTIONS, "communicate_info": ["30"]}
    assert run.metadata["scores"] == {"reward": 0, "DB": 0, "COMMUNICATE": 1}
    assert run.metadata["usage"] == {"input_tokens": 100, "output_tokens": 10, "cost": 0.02}


@pytest.mark.parametrize(("rewards", "skipped"), [({"reward": 1.0}, 1), ({"reward": 0.5}, 0), (None, 0)])
def test_only_the_full_reward_is_a_pass(rewards, skipped):
    assert read_body(as_bytes(SIMULATION | {"reward_info": rewards})).skipped == skipped


def test_a_simulation_alone_has_its_expected_actions_in_its_checks():
    assert only_run(SIMULATION).metadata["expected"] == {"actions": ACTIONS}


@pytest.mark.parametrize(("basis", "actions"), [(["DB"], []), (["ENV_ASSERTION"], None)])
def test_no_actions_are_expected_only_where_the_database_is_judged(basis, actions):
    task = {"id": "7", "evaluation_criteria": {"actions": [], "reward_basis": basis}}
    assert only_run(RESULTS | {"tasks": [task]}).metadata["expected"].get("actions") == actions


def test_the_first_tau_bench_can_expect_no_actions_too():
    assert only_run([exports.tau_bench() | {"info": {"task": {"actions": []}}}]).metadata["expected"] == {"actions": []}


def test_an_agent_that_works_alone_has_the_ticket_as_its_goal():
    alone = {"tasks": [{"id": "7", "ticket": "No signal."}], "simulations": [SIMULATION | {"messages": []}]}
    assert only_run(RESULTS | alone).goal == "No signal."


def test_results_saved_as_a_folder():
    index = RESULTS | {"simulations": [], "simulation_index": [{"id": "sim-1"}]}
    assert only_run(zipped({"a/results.json": index, "a/simulations/sim-1.json": SIMULATION})) == only_run(RESULTS)
    with pytest.raises(Invalid, match="zip the two together"):
        read_body(as_bytes(index))


def test_the_ticks_of_a_voice_run_are_joined_into_turns():
    call, result = SIMULATION["messages"][2]["tool_calls"], SIMULATION["messages"][3]
    ticks = [{"user_chunk": {"content": words}, "agent_chunk": {"content": None}} for words in ("Refund ", "it.")]
    ticks.append({"agent_tool_calls": call, "agent_tool_results": [result]})
    run = only_run(SIMULATION | {"messages": None, "ticks": ticks, "termination_reason": "user_stop"})
    assert outline(run) == [("user", "agent.step", "Refund it."), *outline(only_run(RESULTS))[4:6]]


def test_the_policy_counts_once_for_each_run(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INFLATED_MB", 1)
    info = {"environment_info": {"policy": "Be kind. " * 50_000}}
    reading = read_body(as_bytes(RESULTS | {"info": info, "simulations": [SIMULATION] * 3}))
    assert len(reading.runs) == 2
    assert "limit of 1 MB" in reading.left_out[0]


def test_the_first_tau_bench_gives_the_same_facts():
    name = "tool-calling-demo-1.5-0.0_range_0--1_user-demo-2-llm_0105.json"
    [run] = read_files([File(PurePosixPath(name), sample("tau-bench/results.json"))]).runs
    facts = run.bundle.trajectory.metadata
    assert facts["expected"] == {"actions": [{"name": "refund", "arguments": {"order": "A1"}}], "outputs": ["30"]}
    assert (facts["model"], facts["scores"]) == ("demo-1.5", {"reward": 0, "r_actions": 0})
