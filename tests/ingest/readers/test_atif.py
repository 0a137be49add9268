import pytest

from tests.support.samples import only_run, sample


def trajectory(*steps, **fields):
    return {"schema_version": "ATIF-v1.7", "agent": {"name": "a"}, "steps": steps, **fields}


def step(call_ids, answered_ids, **fields):
    calls = [{"tool_call_id": call_id, "function_name": "bash", "arguments": {}} for call_id in call_ids]
    results = [{"source_call_id": call_id, "content": "ok"} for call_id in answered_ids]
    return {"source": "agent", "message": "", "tool_calls": calls, "observation": {"results": results}, **fields}


def parents(run):
    return [event.parent_event_id for event in run.events if event.event_type == "tool.result"]


def test_a_result_that_calls_share_answers_the_last_of_its_own_step():
    assert parents(only_run(sample("atif/shared-observation.json"))) == ["evt_3", "evt_6"]


@pytest.mark.parametrize(
    ("answered", "expected"),
    [
        (["c", "b"], ["evt_2", "evt_1"]),
        ([None, None], ["evt_1", "evt_2"]),
        ([None, "c"], ["evt_1", "evt_2"]),
        ([None, None, None], ["evt_1", "evt_2", "evt_2"]),
        (["a"], ["evt_2"]),
    ],
)
def test_results_are_paired_within_their_step(answered, expected):
    assert parents(only_run(trajectory(step("a", []), step("bc", answered)))) == expected


def test_usage_is_the_total_or_else_the_sum_of_the_steps():
    paid = step("a", "a", metrics={"prompt_tokens": 10, "completion_tokens": 2, "cost_usd": 0.5}, model_name="demo-1")
    run = only_run(trajectory(paid, paid, paid | {"is_copied_context": True}, final_metrics={"total_cost_usd": 3}))
    assert run.metadata["usage"] == {"input_tokens": 20, "output_tokens": 4, "cost": 3}
    assert run.metadata["model"] == "demo-1"


def test_scores_and_the_expected_answer_are_found_in_extra():
    facts = only_run(trajectory(step("a", "a"), extra={"reward": 0, "ground_truth": "340"})).metadata
    assert (facts["scores"], facts["expected"]) == ({"reward": 0}, "340")


def test_a_result_is_an_error_where_its_extra_says_so():
    failed = step("a", []) | {"observation": {"results": [{"content": "no rule", "extra": {"exit_code": 2}}]}}
    assert only_run(trajectory(failed)).events[-1].error == "no rule"
