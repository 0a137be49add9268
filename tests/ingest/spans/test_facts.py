from tests.ingest.spans.traces import REPLY, USER, chat, kind, run_of, span


def test_scores_and_the_expected_answer_are_gathered_from_any_span():
    tone = {"value": "rude", "comment": "It gave no reason for the answer and no other day to try."}
    run = run_of(
        chat([USER], REPLY, {"errorhub.scores": {"exact": 0}}),
        span("judge", {"errorhub.scores": {"tone": tone}, "errorhub.expected": {"free": False}}),
    )
    assert run.metadata["scores"] == {"exact": 0, "tone": tone}
    assert run.metadata["expected"] == {"free": False}


def test_a_call_that_is_recorded_twice_and_summed_by_its_agent_counts_once():
    client = {"llm.model_name": "m1", "llm.token_count.prompt": 10, "llm.token_count.completion": 2}
    framework = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 2, "gen_ai.usage.cost": 0.5}
    calls = [chat([USER], REPLY, framework, chat([USER], REPLY, client)) for _ in range(2)]
    run = run_of(span("clerk", kind("AGENT") | {"gen_ai.usage.input_tokens": 20}, *calls))
    assert run.metadata["usage"] == {"input_tokens": 20, "output_tokens": 4, "cost": 1}
    assert run.metadata["model"] == "m1"
