import json

import pytest

from tests.ingest.spans.traces import (
    ANSWER,
    ANSWERED,
    ASKED,
    ASKS,
    CALLED,
    REPLY,
    REQUEST,
    TOLD,
    USER,
    WHOLE_RUN,
    chat,
    kind,
    run_of,
    span,
    steps_of,
    trace,
)
from tests.support.samples import only_run, outline

STATE = {"messages": [{"type": "human", "content": REQUEST}]}


def in_graph(name, node, given, returned, *children, role="CHAIN"):
    return span(name, kind(role, given, returned) | {"metadata": {"langgraph_node": node}}, *children)


def model_node(prompt, reply, route):
    update = {"messages": [reply]}
    inside = [in_graph("call_model", "agent", STATE, update), chat(prompt, reply), in_graph("edge", "agent", {}, route)]
    return in_graph("agent", "agent", STATE, update, *inside, role="AGENT")


def graph(name, *nodes, returned=None):
    return span(name, kind("CHAIN", {"messages": [["user", REQUEST]]}, returned), *nodes)


def rota(returned=TOLD["content"], **fields):
    return span("rota", kind("TOOL", {"kiln": 4}, returned), **fields)


@pytest.mark.parametrize(
    "route", ["tools", ["Send(node='tools', arg={})"], {"output": [{"lg_name": "Send", "args": {"a": "b c"}}]}]
)
def test_a_graphs_state_and_edges_are_no_steps(route):
    tools = in_graph("tools", "tools", STATE, {"messages": [TOLD]}, rota())
    run = run_of(
        graph("LangGraph", model_node([USER], ASKS, route), tools, model_node([USER, ASKS, TOLD], REPLY, "__end__"))
    )
    assert (run.goal, outline(run)) == (REQUEST, WHOLE_RUN)


def test_a_prebuilt_agent_has_the_name_of_its_graph():
    assert steps_of(graph("clerk", model_node([USER], REPLY, "__end__")))[-1] == ("clerk", "agent.step", ANSWER)


def test_what_a_node_works_out_is_a_step_once_even_with_only_plumbing_inside():
    update = {"verdict": "off topic"}
    grade = in_graph("grade", "grade", STATE, update, in_graph("ChannelWrite", "grade", update, update))
    assert steps_of(graph("LangGraph", chat([USER], REPLY), grade)) == [
        ASKED,
        ANSWERED,
        ("assistant", "agent.step", update),
    ]


def test_a_reply_that_the_graph_made_itself_is_a_step_once():
    state = {"messages": [USER, {"type": "ai", "content": "Out of steps."}]}
    node = in_graph("agent", "agent", STATE, state, chat([USER], REPLY))
    assert steps_of(graph("LangGraph", node, returned=state)) == [
        ASKED,
        ANSWERED,
        ("assistant", "agent.step", "Out of steps."),
    ]


def test_a_last_result_is_taken_from_the_state():
    tools = in_graph("tools", "tools", STATE, {"messages": [TOLD]})
    assert steps_of(graph("LangGraph", chat([USER], ASKS), tools)) == WHOLE_RUN[:3]


def test_a_span_with_no_kind_is_the_tool_that_was_asked_for():
    message = {"type": "tool", "status": "error", "content": "No rota.", "tool_call_id": "c1"}
    unkinded = span("rota", kind("CHAIN", {"kiln": 4}, message))
    later = chat([USER, ASKS, {"role": "rota", "content": "No rota."}], REPLY)
    assert steps_of(chat([USER], ASKS), unkinded, later) == [ASKED, CALLED, ("rota", "failed", "No rota."), ANSWERED]


@pytest.mark.parametrize(
    "returned", ["Setup(input=[Message(text='Hi')])", {"scratchpad": []}, {"event": {"text": REQUEST}, "n": 1}]
)
def test_a_frameworks_own_objects_are_no_steps(returned):
    assert steps_of(span("AgentSetup", kind("AGENT", "x", returned)), chat([USER], REPLY)) == [ASKED, ANSWERED]


def test_a_span_that_only_prepares_a_request_is_no_model_call():
    prepares = chat({"tools": ["rota"]}, {"messages": ["Message(role='user')"]})
    assert steps_of(prepares, chat([USER], REPLY)) == [ASKED, ANSWERED]


@pytest.mark.parametrize(
    "given",
    [
        json.dumps(json.dumps(STATE)),
        json.dumps(REQUEST),
        {"args": [REQUEST], "kwargs": {}},
        {"args": [], "kwargs": {"question": REQUEST, "stream": False}},
        {"user_id": "u1", "new_message": {"role": "user", "parts": [{"text": REQUEST}]}},
    ],
)
def test_the_goal_is_the_request_however_it_was_encoded(given):
    wrapped = {"role": "user", "content": f"Answer this: {REQUEST}"}
    assert run_of(span("ask", kind("CHAIN", given), chat([wrapped], REPLY))).goal == REQUEST


def test_a_goal_that_is_only_an_object_is_taken_from_the_prompt():
    assert run_of(span("ask", kind("CHAIN", {"run": "Run(id=7)"}), chat([USER], REPLY))).goal == REQUEST


@pytest.mark.parametrize(
    ("name", "agent"),
    [("agent_run [clerk]", "clerk"), ("clerk.run", "clerk"), ("run.6f8d2449-0000-4000-8000-5410e34ee4e6", "assistant")],
)
def test_an_agents_name_is_cut_from_its_spans(name, agent):
    assert steps_of(span(name, kind("AGENT"), chat([USER], REPLY)))[-1][0] == agent


def test_the_request_comes_before_a_look_up():
    search = span("search", kind("RETRIEVER", "kiln 4", "A page."))
    steps = steps_of(span("ask", kind("CHAIN", REQUEST), search, chat([USER], REPLY)))
    assert steps == [ASKED, ("assistant", "memory.read", "kiln 4"), ANSWERED]


def test_a_call_that_two_libraries_record_side_by_side_is_one():
    used = {"llm.token_count.prompt": 10}
    framework, client = trace(chat([USER], REPLY, used, chat([USER], REPLY, used)))
    run = only_run(
        [framework | {"scope": {"name": "graphs"}}, client | {"parent_id": None, "scope": {"name": "client"}}]
    )
    assert (outline(run), run.metadata["usage"]) == ([ASKED, ANSWERED], {"input_tokens": 10})
    assert outline(only_run([framework, client | {"parent_id": None}])) == [ASKED, ANSWERED, ANSWERED]


def test_an_agent_that_ran_its_tools_itself_speaks_between_them():
    whole = kind("AGENT", REQUEST) | {"gen_ai.agent.name": "assistant", "gen_ai.output.messages": [ASKS, REPLY]}
    tool = span("rota", kind("TOOL", {"kiln": 4}, TOLD["content"]) | {"tool.id": "c1"})
    assert steps_of(span("query", whole, tool)) == WHOLE_RUN


def test_a_hand_off_is_not_also_a_tool():
    triage = span(
        "triage", kind("AGENT"), chat([USER], REPLY), span("handoff to clerk", kind("TOOL", "triage", "clerk"))
    )
    clerk = span("clerk", kind("AGENT"), chat([USER], "Yes."))
    assert [step[1:] for step in steps_of(triage, clerk)[2:]] == [("handoff", {"to": "clerk"}), ("agent.step", "Yes.")]


def test_an_edge_is_known_where_a_span_names_its_parent_by_a_context():
    records = trace(graph("desk", model_node([USER], REPLY, "review")))
    for record in records:
        record["parent"] = {"span_id": record.pop("parent_id")}
    assert [step[2] for step in outline(only_run(records))] == [REQUEST, ANSWER]


def test_what_a_model_asks_of_another_agent_is_not_the_goal():
    inner = span("clerk", kind("CHAIN", "Look up kiln 4."), span("rota", kind("TOOL", {"kiln": 4}, "closed until May")))
    assert run_of(chat([USER], ASKS), inner, chat([USER, ASKS, TOLD], REPLY)).goal == REQUEST


def test_asking_a_server_for_its_tools_is_plumbing():
    assert steps_of(span("mcp_tools", kind("CHAIN", None, ["rota"])), chat([USER], REPLY)) == [ASKED, ANSWERED]


@pytest.mark.parametrize(
    "returned",
    [
        {"output": "content='closed until May' name='rota' tool_call_id='c1'"},
        "content='closed until May' name='rota' tool_call_id='c1'",
        {"type": "text", "text": "closed until May", "annotations": None},
    ],
)
def test_a_result_loses_its_wrapping(returned):
    tool = span("rota", kind("TOOL", {"kiln": 4}, returned))
    assert steps_of(chat([USER], ASKS), tool, chat([USER, ASKS, TOLD], REPLY)) == WHOLE_RUN


def test_a_look_up_and_its_private_method_are_one_step():
    inner = span("Index._retrieve", kind("RETRIEVER", {"query_bundle": "kiln 4"}, "<Node>"))
    found = steps_of(span("Index.retrieve", kind("RETRIEVER", "kiln 4", "The rota."), inner), chat([USER], REPLY))
    assert [step for step in found if step[1] == "memory.read"] == [("assistant", "memory.read", "kiln 4")]


def test_a_loops_answer_is_kept_when_its_last_call_lacks_it():
    tool = span("rota", kind("TOOL", {"kiln": 4}, "closed until May"))
    assert steps_of(chat([USER], REPLY, None, chat([USER], ASKS), tool, chat(None, None))) == WHOLE_RUN


def test_a_generation_may_hold_its_calls_only_as_the_provider_gave_them():
    message = {"type": "ai", "content": "", "additional_kwargs": {"tool_calls": ASKS["tool_calls"]}}
    assert steps_of(chat([USER], {"generations": [[{"text": "", "message": message}]]})) == [ASKED, CALLED]
