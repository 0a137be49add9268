import pytest

from tests.ingest.readers.kiln import ASK, END, OUT, called, facts, failed, records, said, thought
from tests.support.exports import lines
from tests.support.samples import only_run, outline, sample

KEEP = "Leave the curve alone."
SAMPLE = "claude-code/queued-prompt.jsonl"


def user(content):
    return {"type": "user", "message": {"role": "user", "content": content}}


def queue(operation, content=KEEP):
    return {"type": "queue-operation", "operation": operation, "content": content}


def steps(*own):
    return outline(only_run(lines([user(ASK), *own])))[1:]


def test_a_queued_prompt_is_one_step_where_the_model_got_it():
    run = only_run(sample(SAMPLE))
    assert outline(run) == [
        said("user", ASK),
        thought(),
        called("Bash", {"command": "make test"}),
        failed("Bash", OUT),
        said("user", KEEP),
        said("assistant", END),
    ]
    assert facts(run) == ("session-1", ASK, "claude-sonnet-4-5", (200, 20))


@pytest.mark.parametrize(
    ("later", "told"),
    [
        ([queue("remove", None)], [KEEP]),
        ([], [KEEP]),
        ([queue("dequeue", None), user(KEEP)], [KEEP]),
        ([queue("enqueue", "Hurry."), user(f"{KEEP}\nHurry.")], [f"{KEEP}\nHurry."]),
        ([queue("popAll"), queue("enqueue", "/model")], []),
    ],
)
def test_a_prompt_that_only_the_queue_holds_is_kept_unless_it_was_taken_back(later, told):
    assert steps(queue("enqueue"), *later) == [said("user", text) for text in told]


def test_notices_are_not_the_users_words():
    attachment = {"type": "queued_command", "prompt": "The build ended.", "commandMode": "task-notification"}
    told = steps({"type": "attachment", "attachment": attachment}, user("[Request interrupted by user]"))
    assert told == [said("system", "The build ended."), said("system", "[Request interrupted by user]")]


def test_the_goal_names_its_command_and_holds_no_image():
    command = "<command-name>/review</command-name>\n<command-args>158</command-args>"
    assert only_run(lines([user(command)])).goal == "/review 158"
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/crack.png"}}
    assert only_run(lines([user([image, {"type": "text", "text": ASK}])])).goal == ASK


def test_the_programs_totals_count_where_they_are_higher():
    used = {"inputTokens": 300, "cacheReadInputTokens": 100, "outputTokens": 5, "costUSD": 0.25}
    result = {"type": "result", "subtype": "success", "modelUsage": {"claude-sonnet-4-5": used}}
    assert facts(only_run(lines([*records(SAMPLE), result])))[-1] == (400, 20, 0.25)


def test_an_error_in_a_stream_is_one_step_and_so_is_a_limit():
    reply = {"type": "assistant", "is_api_error_message": True, "message": {"content": "API Error: 529"}}
    result = {"type": "result", "subtype": "success", "is_error": True, "result": "API Error: 529"}
    limit = {"type": "result", "subtype": "error_max_turns", "is_error": False}
    assert steps(reply, result, limit) == [failed("assistant", "API Error: 529"), failed("system", "error_max_turns")]


def test_a_providers_error_is_its_message():
    body = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded."}}
    line = {"type": "system", "level": "error", "error": {"status": 529, "headers": {"server": "edge"}, "error": body}}
    assert steps(line) == [failed("system", "overloaded_error: Overloaded.")]


@pytest.mark.parametrize(
    "printed", [user, lambda text: {"type": "system", "subtype": "local_command", "content": text}]
)
def test_a_command_that_the_program_answers_is_not_the_goal(printed):
    command = user("<command-name>/model</command-name>\n<command-args>opus</command-args>")
    answer = printed("<local-command-stdout>The model is opus.</local-command-stdout>")
    assert only_run(lines([command, answer, user(ASK)])).goal == ASK


def test_qwen_code_is_told_from_claude_code():
    run = only_run(sample("qwen-code/session.jsonl"))
    assert (run.framework, facts(run)) == ("qwen-code", ("session-1", "Read the firing log.", "qwen3-coder", (200, 20)))
    assert [step[1] for step in outline(run)] == ["agent.step", "tool.call", "failed", "agent.step"]


def test_the_editors_context_is_not_the_users_words():
    opened = "<ide_opened_file>The user opened curve.py.</ide_opened_file>"
    turn = user([{"type": "text", "text": opened}, {"type": "text", "text": KEEP}])
    assert steps(turn) == [said("user", KEEP), said("system", opened)]
