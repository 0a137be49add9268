"""One small failure, as each tool would export it: a refund is asked for, and the tool that pays it fails."""

import json

PROMPT, REQUEST, ERROR, APOLOGY = (
    "You are a clerk.",
    "Refund order 7.",
    "Error: no such order",
    "I could not refund it.",
)
TOOL, ARGUMENTS = "refund", {"order": 7}
TRACE = "5b8efff798038103d269b633813fc60c"


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def openai():
    call = {"id": "c1", "type": "function", "function": {"name": TOOL, "arguments": json.dumps(ARGUMENTS)}}
    return [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": REQUEST},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": ERROR},
        {"role": "assistant", "content": APOLOGY},
    ]


def responses():
    return {
        "instructions": PROMPT,
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": REQUEST}]},
            {"type": "function_call", "call_id": "c1", "name": TOOL, "arguments": json.dumps(ARGUMENTS)},
            {"type": "function_call_output", "call_id": "c1", "output": ERROR},
        ],
        "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": APOLOGY}]}],
    }


def anthropic():
    result = {
        "type": "tool_result",
        "tool_use_id": "t1",
        "is_error": True,
        "content": [{"type": "text", "text": ERROR}],
    }
    messages = [
        {"role": "user", "content": REQUEST},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": TOOL, "input": ARGUMENTS}]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": [{"type": "text", "text": APOLOGY}]},
    ]
    return {"system": PROMPT, "messages": messages}


def claude_code():
    messages = [{"role": "user", "content": PROMPT}, *anthropic()["messages"]]
    turns = [
        {"type": message["role"], "uuid": f"u{n}", "sessionId": "s1", "isMeta": n == 0, "message": message}
        for n, message in enumerate(messages)
    ]
    return [{"type": "summary", "summary": "A refund"}, *turns, {"type": "file-history-snapshot", "snapshot": {}}]


def atif():
    call = {"tool_call_id": "c1", "function_name": TOOL, "arguments": ARGUMENTS}
    observation = {"results": [{"source_call_id": "c1", "content": ERROR}]}
    steps = [
        {"step_id": 1, "source": "system", "message": PROMPT},
        {"step_id": 2, "source": "user", "message": REQUEST},
        {"step_id": 3, "source": "agent", "message": "", "tool_calls": [call], "observation": observation},
        {"step_id": 4, "source": "agent", "message": APOLOGY},
    ]
    return {"schema_version": "ATIF-v1.5", "session_id": "s1", "agent": {"name": "assistant"}, "steps": steps}


def tau_bench(reward=0.0, task=1):
    return {"task_id": task, "trial": 0, "reward": reward, "info": {}, "traj": openai()}


def who_and_when():
    history = [
        {"role": "human", "content": REQUEST},
        {"role": "Lead (thought)", "content": "The clerk can do it."},
        {"role": "Lead (-> Clerk)", "content": "Refund it."},
        {"role": "assistant", "name": "Clerk", "content": "Refunded order 8."},
    ]
    labels = {"mistake_agent": "Clerk", "mistake_step": "3", "mistake_reason": "It refunded another order."}
    return {"question": REQUEST, "question_ID": "q1", "is_correct": False, "history": history, **labels}


def gen_ai():
    """The attributes of a model call, the tool's span and the next model call, which repeats the history."""

    def said(role, **part):
        return {"role": role, "parts": [part]}

    history = [
        said("system", type="text", content=PROMPT),
        said("user", type="text", content=REQUEST),
        said("assistant", type="tool_call", id="c1", name=TOOL, arguments=ARGUMENTS),
        said("tool", type="tool_call_response", id="c1", response=ERROR),
        said("assistant", type="text", content=APOLOGY),
    ]

    def chat(n):
        messages = {"input": history[:n], "output": [history[n]]}
        return {"gen_ai.operation.name": "chat"} | {f"gen_ai.{k}.messages": json.dumps(v) for k, v in messages.items()}

    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": TOOL, "gen_ai.tool.call.id": "c1"}
    return [chat(2), tool | {"gen_ai.tool.call.arguments": json.dumps(ARGUMENTS)}, chat(4)]


def _flat(prefix, messages, field, call_field):
    attributes = {}
    for n, message in enumerate(messages):
        attributes |= {f"{prefix}.{n}.{field}{k}": v for k, v in message.items() if isinstance(v, str)}
        for call in message.get("tool_calls", []):
            place = f"{prefix}.{n}.{field}tool_calls.0."
            attributes[f"{place}{call_field.removesuffix('function.')}id"] = call["id"]
            attributes |= {f"{place}{call_field}{k}": v for k, v in call["function"].items()}
    return attributes


def older_gen_ai():
    def chat(n):
        return _flat("gen_ai.prompt", openai()[:n], "", "") | _flat("gen_ai.completion", [openai()[n]], "", "")

    return [chat(2), gen_ai()[1], chat(4)]


def openinference():
    def chat(n):
        fields = ("message.", "tool_call.function.")
        asked, answered = _flat("llm.input_messages", openai()[:n], *fields), [openai()[n]]
        return {"openinference.span.kind": "LLM"} | asked | _flat("llm.output_messages", answered, *fields)

    tool = {"openinference.span.kind": "TOOL", "tool.name": TOOL, "input.value": json.dumps(ARGUMENTS)}
    return [chat(2), tool, chat(4)]


def otlp_spans(attributes, trace=TRACE, failed=True):
    """The root comes last, as an exporter sends it."""

    def span(number, start, end, values):
        return {
            "traceId": trace,
            "spanId": f"{number:016x}",
            "parentSpanId": "" if number == 9 else f"{9:016x}",
            "name": f"span {number}",
            "startTimeUnixNano": str((1_750_000_000 + start) * 10**9),
            "endTimeUnixNano": str((1_750_000_000 + end) * 10**9),
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in values.items()],
            "status": {"code": 2, "message": ERROR} if failed and number == 2 else {},
        }

    return [*(span(n, 2 * n, 2 * n + 1, values) for n, values in enumerate(attributes, 1)), span(9, 0, 20, {})]


def otlp(spans):
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": "clerks"}, "spans": spans}]}]}


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": any_value(item)} for key, item in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    return {} if value is None else {"stringValue": value}


def logged():
    """Spans with no messages, and the log records that hold them."""

    def record(span, name, body):
        ids = {"traceId": TRACE, "spanId": f"{span:016x}"}
        return ids | {"eventName": name, "body": any_value(body), "timeUnixNano": str((1_750_000_000 + span) * 10**9)}

    def chat(span, n):
        asked = [record(span, f"gen_ai.{message['role']}.message", message) for message in openai()[:n]]
        return [*asked, record(span, "gen_ai.choice", {"message": openai()[n]})]

    empty = {"gen_ai.operation.name": "chat"}
    return otlp_spans([empty, gen_ai()[1], empty]), [*chat(1, 2), *chat(3, 4)]


def otlp_logs(records):
    return {"resourceLogs": [{"scopeLogs": [{"scope": {"name": "clerks"}, "logRecords": records}]}]}


def flat_spans():
    """As the Python SDK's `to_json` writes them."""
    return [
        {
            "name": f"span {n}",
            "context": {"trace_id": f"0x{TRACE}", "span_id": f"0x{n:016x}"},
            "start_time": f"2026-01-05T10:00:0{2 * n}Z",
            "end_time": f"2026-01-05T10:00:0{2 * n + 1}Z",
            "status": {"status_code": "ERROR", "description": ERROR} if n == 2 else {"status_code": "UNSET"},
            "attributes": attributes,
        }
        for n, attributes in enumerate(gen_ai(), 1)
    ]


def langfuse():
    def observation(n, kind, **fields):
        times = {"startTime": f"2026-01-05T10:00:0{2 * n}Z", "endTime": f"2026-01-05T10:00:0{2 * n + 1}Z"}
        return {"id": f"o{n}", "traceId": "t1", "type": kind, **times, **fields}

    observations = [
        observation(3, "GENERATION", input=json.dumps(openai()[:4]), output=openai()[4]),
        observation(2, "TOOL", name=TOOL, input=ARGUMENTS, level="ERROR", statusMessage=ERROR),
        observation(1, "GENERATION", input=openai()[:2], output=openai()[2]),
    ]
    return {"trace": {"id": "t1", "name": "refunds", "observations": []}, "observations": observations}


# Each holds the same five steps.
SAME_RUN = {
    "OpenAI messages": openai(),
    "under messages": {"model": "m", "messages": openai()},
    "under traj": {"traj": openai()},
    "under history": {"history": openai()},
    "Responses items": responses(),
    "Anthropic messages": anthropic(),
    "Claude Code": claude_code(),
    "ATIF": atif(),
    "tau-bench": [tau_bench()],
    "OTLP with gen_ai": otlp(otlp_spans(gen_ai())),
    "OTLP with older gen_ai": otlp(otlp_spans(older_gen_ai())),
    "OTLP with both": otlp(otlp_spans([*gen_ai()[:2], older_gen_ai()[2]])),
    "OTLP with OpenInference": otlp(otlp_spans(openinference())),
    "a list of spans": flat_spans(),
    "Langfuse": langfuse(),
    "Langfuse observations": {"data": langfuse()["observations"]},
}
