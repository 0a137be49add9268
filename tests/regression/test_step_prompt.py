import json

from tests.support import exports
from tests.support.refunds import call
from tests.support.runs import fake_key, run

SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}, "password": {"type": "string"}}}
DEFINED = {"name": "refund", "description": "Pays an order back.", "parameters": SCHEMA}


def prompt(api, sent, position):
    return api.get(f"incidents/{api.upload(sent)}/steps/{position}/prompt")


def said(found):
    return [(message["role"], message["content"]) for message in found["messages"]]


def by(agent, text, **fields):
    return {"agent_name": agent, "output": text, **fields}


def spans(**attributes):
    first, *rest = exports.gen_ai()
    return exports.otlp(exports.otlp_spans([first | attributes, *rest]))


def test_it_is_what_the_span_recorded_with_its_tools_and_its_model(ours):
    offered = {"gen_ai.tool.definitions": json.dumps([DEFINED]), "gen_ai.request.model": "small"}
    incident = ours.upload(spans(**offered))
    first, of_result, last = (ours.get(f"incidents/{incident}/steps/{n}/prompt") for n in (2, 3, 4))
    assert first == of_result
    assert (first["position"], first["messages"], first["model"]) == (2, exports.openai()[:2], "small")
    assert (first["tools"], first["warnings"]) == ([{"type": "function", "function": DEFINED}], [])
    assert first["reply"]["tool_calls"][0]["function"] == {"name": "refund", "arguments": '{"order": 7}'}
    assert json.dumps([*last["messages"], last["reply"]]) == json.dumps(exports.openai()).replace("c1", "call_2")


def test_tools_are_redacted_and_the_placeholders_are_listed(ours):
    leaky = DEFINED | {"description": f"Pays back with the key {fake_key()}."}
    found = prompt(ours, spans(**{"llm.tools.0.tool.json_schema": json.dumps({"function": leaky})}), 2)
    [placeholder] = found["redacted"]
    assert found["tools"][0]["function"]["description"] == f"Pays back with the key {placeholder}."


def test_tools_that_the_run_does_not_define_are_guessed_and_that_is_said(ours):
    found = prompt(ours, run(by("user", "Pack."), *call("pack", items=["lamp"], fast=True)), 1)
    properties = {"items": {"type": "array", "items": {"type": "string"}}, "fast": {"type": "boolean"}}
    assert found["tools"][0]["function"]["parameters"]["properties"] == properties
    assert [warning[:24] for warning in found["warnings"]] == [
        "The run has no system pr",
        "The run does not define ",
        "The run does not list it",
    ]


def test_calls_that_were_made_together_are_one_reply(ours):
    (look, looked), (weigh, weighed) = call("look", "a lamp"), call("weigh", "2 kg")
    sent = run(by("user", "Pack."), "Let me see.", look, weigh, weighed, looked, "Packed.")
    incident = ours.upload(sent)
    assert ours.get(f"incidents/{incident}/steps/3/prompt")["position"] == 1
    found = ours.get(f"incidents/{incident}/steps/6/prompt")
    assert said(found) == [("user", "Pack."), ("assistant", "Let me see."), ("tool", "a lamp"), ("tool", "2 kg")]


def test_an_agent_inside_a_tool_has_a_conversation_of_its_own(ours):
    asked, answered = call("ask_expert", "Blue.")
    inner = [by("system", "You know colours."), by("user", "Which colour?"), by("expert", "It is blue.")]
    incident = ours.upload(run(by("system", "You sell."), by("user", "Help."), asked, *inner, answered, "Take blue."))
    within, after = (said(ours.get(f"incidents/{incident}/steps/{n}/prompt")) for n in (5, 7))
    assert within == [("system", "You know colours."), ("user", "Which colour?")]
    assert after == [("system", "You sell."), ("user", "Help."), ("assistant", None), ("tool", "Blue.")]


def test_after_a_hand_over_the_history_stays_and_the_instructions_change(ours):
    start = [by("system", "You greet."), by("user", "Help."), by("greeter", "One moment.")]
    handed = [by("greeter", None, event_type="handoff", input={"to": "clerk"}), by("system", "You refund.")]
    found = prompt(ours, run(*start, *handed, by("clerk", "No.")), 5)
    assert said(found) == [("system", "You refund."), ("user", "Help."), ("assistant", "One moment.")]


def test_a_step_that_no_prompt_led_to_is_refused(ours):
    incident = ours.upload(run("I begin.", by("user", "Go on."), "I end."))
    for position, cause in {0: "no message before step 0", 1: "not a model's reply", 3: "no step 3"}.items():
        reply = ours.send("GET", f"incidents/{incident}/steps/{position}/prompt")
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
