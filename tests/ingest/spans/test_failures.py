import pytest

from apps.core.errors import Invalid
from apps.ingest.formats.detect import read_body
from apps.ingest.formats.spans import traces
from apps.ingest.formats.spans.span import span_of
from tests.ingest.spans.traces import (
    ANSWERED,
    ASKED,
    ASKS,
    REPLY,
    TOLD,
    USER,
    chat,
    kind,
    run_of,
    span,
    steps_of,
    trace,
)
from tests.support.runs import as_bytes
from tests.support.samples import only_run, outline

GET = {"http.request.method": "GET", "url.full": "https://rota.example/4", "http.response.status_code": 503}
FRAME = 'Traceback (most recent call last):\n  File "rota.py", line 3, in read\n    raise error\n'
CLOSED = f"{FRAME}OSError: the rota is locked"


def has_failed(root):
    return traces.verdict([span_of(record, "A span") for record in trace(root)])[0] is False


def failures(*spans):
    return [text for _, kind, text in steps_of(*spans) if kind == "failed"]


def rota(returned=None, error=CLOSED):
    return span("rota", kind("TOOL", {"kiln": 4}, returned), error=error)


def judged(label, value=None):
    fields = {"name": "truth", "score.label": label, "score.value": value, "explanation": "The rota says otherwise."}
    event = ("gen_ai.evaluation.result", {f"gen_ai.evaluation.{key}": value for key, value in fields.items()})
    return chat([USER], REPLY, events=[event])


def test_only_an_agents_trace_can_fail_unless_the_application_says_so():
    with pytest.raises(traces.NoAgent):
        run_of(span("GET /", GET, span("SELECT", {"db.system": "sqlite"}, error="locked"), error="500"))
    assert run_of(span("GET /", GET, chat([USER], REPLY), error="500")).events[-1].error == "500"
    assert has_failed(span("GET /", GET | {"errorhub.failed": True}))


def test_a_file_of_other_traces_gives_one_refusal_or_one_warning():
    requests = [record for n in range(50) for record in trace(span("GET /", GET, error="500"), f"web{n}")]
    with pytest.raises(Invalid, match="has no span of an agent's work"):
        read_body(as_bytes(requests))
    reading = read_body(as_bytes(requests + trace(chat([USER], REPLY))))
    assert (len(reading.runs), reading.left_out, reading.warnings) == (1, [], [f"{traces.NO_AGENT} (50 times)"])


def test_a_trace_that_only_creates_an_agent_is_no_news():
    created = trace(span("create_agent clerk", {"gen_ai.operation.name": "create_agent"}), "t0")
    assert outline(only_run(created + trace(chat([USER], REPLY)))) == [ASKED, ANSWERED]


def test_a_request_that_failed_is_a_step_only_if_nothing_else_failed():
    request = span("GET", GET) | {"status": {"code": 2}}
    step = run_of(request, chat([USER], REPLY)).events[0]
    assert (step.input, step.error) == ("GET https://rota.example/4", "HTTP status 503")
    assert failures(request, rota()) == [CLOSED]


def test_a_server_that_crashed_around_its_agent_is_told():
    assert failures(span("POST /ask", GET, rota(), error="KeyError: 'answer'")) == [CLOSED, "KeyError: 'answer'"]


@pytest.mark.parametrize(
    "outer", [f"{CLOSED}\nDuring the task 'tools'", f"{FRAME}ToolError: rota: the rota is locked\nRetry."]
)
def test_an_exception_is_told_once_however_it_is_wrapped(outer):
    assert failures(span("graph", kind("CHAIN"), span("node", kind("CHAIN"), rota()), error=outer)) == [CLOSED]


def test_another_exception_that_follows_from_the_first_is_told_too():
    outer = f"{CLOSED}\n\nDuring handling of the above exception, another occurred:\n\n{FRAME}GaveUp: too many retries"
    assert failures(span("graph", kind("CHAIN"), rota(), error=outer)) == [CLOSED, outer]


def test_an_agent_that_gave_up_and_the_exception_that_it_raised_are_one_step():
    agent = span("clerk", kind("AGENT"), chat([USER], REPLY), error="Out of turns")
    assert steps_of(span("main", {}, agent, error="TooLong: 7"))[2:] == [
        ("clerk", "failed", "Out of turns\nTooLong: 7")
    ]


@pytest.mark.parametrize(
    ("told", "error"),
    [("Something failed. Error: the rota is locked", CLOSED), ("Ask the desk.", f"{CLOSED}\nAsk the desk.")],
)
def test_a_failed_result_is_plain_text_that_says_each_thing_once(told, error):
    assert failures(rota(told)) == [error]


def test_an_error_that_is_only_a_code_is_explained_by_the_next_prompt():
    later = chat([USER, ASKS, TOLD | {"content": '{"error": "No rota."}'}], REPLY)
    assert failures(chat([USER], ASKS), rota(error="TOOL_ERROR"), later) == ["TOOL_ERROR\nNo rota."]


def test_a_failing_evaluation_fails_the_trace_and_is_a_step_and_a_score():
    run = run_of(judged("fail"))
    assert outline(run)[-1] == ("evaluator", "observation", "truth: fail. The rota says otherwise.")
    assert run.metadata["scores"] == {"truth": {"value": "fail", "comment": "The rota says otherwise."}}
    assert has_failed(judged("fail"))
    assert not has_failed(span("run", {"errorhub.failed": False}, judged("fail")))


def test_a_number_decides_nothing():
    assert not has_failed(judged(None, 0))
    run = run_of(judged(None, 0))
    assert (outline(run), run.metadata["scores"]["truth"]["value"]) == ([ASKED, ANSWERED], 0)


def test_a_graph_that_pauses_or_hands_over_has_not_failed():
    pause = span("approve", kind("CHAIN"), error=f"{FRAME}langgraph.errors.GraphInterrupt: May I?")
    hand_over = span("clerk", kind("CHAIN"), error="ParentCommand(Command(goto='desk'))")
    assert not has_failed(span("graph", {}, pause, hand_over))
    assert steps_of(chat([USER], REPLY), pause, hand_over)[2:] == [("assistant", "agent.step", "Interrupted: May I?")]


def test_a_pause_that_left_no_error_status_is_a_step_too():
    caught = {"exception.type": "langgraph.errors.GraphInterrupt", "exception.message": "May I?"}
    assert steps_of(span("approve", kind("CHAIN"), events=[("exception", caught)]))[0][2] == "Interrupted: May I?"
