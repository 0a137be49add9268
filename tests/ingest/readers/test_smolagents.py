import json

from tests.support.samples import only_run, outline, sample

TASK = "Book a seat on the north ferry."
ANSWER = ("assistant", "agent.step", "Your seat is booked.")


def book(route):
    return ("assistant", "tool.call", {"tool": "book", "arguments": {"route": route}})


def said(role, text):
    return {"role": role, "content": [{"type": "text", "text": text}]}


def test_a_code_agents_code_is_a_call_and_its_thought_goes_with_it():
    run = only_run(sample("smolagents/code-agent.json"))
    steps = outline(run)
    assert [kind for _, kind, _ in steps] == [
        *("agent.step", "plan", "tool.call", "failed", "agent.step", "failed"),
        *("tool.call", "tool.result", "tool.call", "tool.result", "agent.step"),
    ]
    assert (run.goal, run.events[2].output, steps[-1]) == (TASK, "Thought: I book it.", ANSWER)
    assert steps[2][2] == {"tool": "python_interpreter", "arguments": {"code": "print('trying')\nbook('north')"}}
    assert all(text in steps[3][2] for text in ("trying", "The ferry is full."))
    assert steps[5] == ("system", "failed", "AgentParsingError: The code could not be parsed.")
    assert run.metadata["usage"] == {"input_tokens": 250, "output_tokens": 40}


def test_a_call_that_failed_is_kept_and_calls_made_together_get_their_own_results():
    steps = outline(only_run(sample("smolagents/run-result.json")))
    assert (steps[1], steps[2][:2]) == (book("north"), ("book", "failed"))
    assert steps[3:] == [
        book("east"),
        book("west"),
        ("book", "tool.result", "Seat 4 on east"),
        ("book", "tool.result", "Seat 4 on west"),
        ANSWER,
    ]


def test_the_prompt_comes_from_the_models_input_and_the_limit_is_an_error():
    step = {
        "model_input_messages": [said("system", "You sell tickets."), said("user", f"New task:\n{TASK}")],
        "model_output_message": None,
        "error": {"type": "AgentMaxStepsError", "message": "Reached max steps."},
        "action_output": "Your seat is booked.",
    }
    assert outline(only_run([step])) == [
        ("system", "agent.step", "You sell tickets."),
        ("user", "agent.step", TASK),
        ("system", "failed", "AgentMaxStepsError: Reached max steps."),
        ANSWER,
    ]


def test_memory_that_was_written_as_messages():
    history = json.loads(sample("smolagents/messages.json"))
    run = only_run({"intermediate_steps": history, "task_id": "t", "true_answer": "It is full."})
    steps = outline(run)
    assert (run.goal, run.task_id, run.metadata["expected"]) == (TASK, "t", "It is full.")
    assert (steps[2], steps[3][:2], run.events[2].output) == (book("north"), ("book", "failed"), None)
    assert "retry" not in steps[3][2]
    assert steps[4:] == [book("east"), ("book", "tool.result", "Seat 4 on east"), ANSWER]


def test_calls_that_are_no_literal_are_kept_as_text():
    [step] = outline(only_run([said("tool-call", "Calling tools:\n[{'id': <object>")]))
    assert step[2]["arguments"] == "[{'id': <object>"
