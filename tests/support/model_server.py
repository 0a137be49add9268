"""A scripted model on loopback. It speaks OpenAI's chat and Responses APIs and Anthropic's messages, streamed or not.

    def clerk(asked: Asked):
        return "Done." if asked.results else Says(calls=[("refund", {"order": 7})])

    with ModelServer(clerk) as model:
        subprocess.run(agent, env=os.environ | model.env)

Like the real ones, it makes new ids and times for every reply, and refuses a tool's result that answers no call.
"""

import gzip
import itertools
import json
import secrets
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.scripted import Reply

APIS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}
PIECE = 6  # characters in one event of a stream
_clock = itertools.count(1_800_000_000)


@dataclass
class Says:
    text: str = ""
    calls: list = field(default_factory=list)  # of (tool, arguments)
    thinking: str = ""
    midway: object = None  # called in the middle of a stream. If it raises, the connection breaks.


@dataclass
class Asked:
    """A request, alike for the three APIs."""

    api: str
    body: dict
    headers: object
    system: str = ""
    turns: list = field(default_factory=list)  # of (role, text), where the role is user, assistant or tool
    calls: list = field(default_factory=list)  # of (tool, arguments), that the model has made so far

    @property
    def task(self):
        return next((text for role, text in self.turns if role == "user"), "")

    @property
    def results(self):
        return [text for role, text in self.turns if role == "tool"]

    @property
    def tools(self):
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools", [])]


def refusal(status, message, **headers):
    return Reply({"type": "error", "error": {"type": "api_error", "message": message}}, status, headers)


class ModelServer:
    """`script` takes an `Asked`, and returns text, a `Says`, or a `Reply` that is sent as it is."""

    def __init__(self, script, *, compress=False):
        self.script, self.compress = script, compress
        self.asked = []  # every request for a reply of the model
        self.paths = []  # of every request
        self.stored = {}  # the items of each response's conversation, for `previous_response_id`
        self.key = f"key-{secrets.token_hex(16)}"
        self.closed = threading.Event()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"model": self}))
        self.http.handle_error = lambda *_: None  # a client has hung up, or `midway` broke the connection
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    @property
    def env(self):
        """Points every SDK here, so that none falls back on its provider's host."""
        return {
            **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], f"{self.url}/v1"),
            **dict.fromkeys(["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"], self.url),
            **dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], self.key),
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        }

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.http.shutdown()
        self.http.server_close()

    def answer(self, path, body, headers):
        """A `Reply`, or the events of a stream with what to call in their middle."""
        self.paths.append(path)
        route = path.partition("?")[0]
        if route == "/v1/models":
            return Reply({"object": "list", "data": [{"id": "m", "object": "model", "created": 1, "owned_by": "us"}]})
        if route == "/v1/embeddings":
            vector = {"object": "embedding", "index": 0, "embedding": [len(str(body["input"])), 0.5]}
            return Reply({"object": "list", "model": body["model"], "data": [vector]})
        if route not in APIS:
            return refusal(404, f"There is no {route}.")
        asked, previous = Asked(APIS[route], body, headers), body.get("previous_response_id")
        if previous and previous not in self.stored:
            return refusal(400, f"Previous response with id '{previous}' not found.")
        given = body.get("messages", body.get("input", []))
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        items = self.stored.get(previous, []) + given
        if fault := _read(asked, items):
            return refusal(400, fault)
        self.asked.append(asked)
        said = self.script(asked)
        if isinstance(said, Reply):
            return said
        said = Says(said) if isinstance(said, str) else said
        reply, events = WRITERS[asked.api](said, body, len(json.dumps(items)) // 4)
        if asked.api == "responses":
            self.stored[reply["id"]] = items + reply["output"]
        return (events, said.midway) if body.get("stream") else Reply(reply)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_json = sent and "json" in self.headers.get("Content-Type", "")
        answer = self.model.answer(self.path, json.loads(sent) if is_json else {}, self.headers)
        if isinstance(answer, Reply):
            self._whole(answer)
        else:
            self._streamed(*answer)

    do_GET = do_POST

    def _whole(self, reply):
        self.model.closed.wait(reply.after_seconds)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = {"Content-Type": "application/json", **reply.headers}
        if self.model.compress and "gzip" in self.headers.get("Accept-Encoding", ""):
            body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
        self._begin(reply.status, headers | {"Content-Length": len(body)})
        self.wfile.write(body)

    def _streamed(self, events, midway):
        self._begin(200, {"Content-Type": "text/event-stream; charset=utf-8", "Transfer-Encoding": "chunked"})
        for number, event in enumerate(events):
            if midway and number == len(events) // 2:
                midway()
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = f"{name}data: {event if event == '[DONE]' else json.dumps(event, ensure_ascii=False)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {"X-Request-Id": _id("req_"), **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def _read(asked, items):
    """Fills `asked` in, and returns what is wrong with the conversation."""
    prompts, called = [_text(asked.body.get("system") or asked.body.get("instructions"))], set()
    for item in items:
        blocks = item["content"] if isinstance(item.get("content"), list) else []
        for part in [item, *blocks, *(item.get("tool_calls") or [])]:
            if part.get("type") in ("function", "function_call", "tool_use"):
                call = part.get("function", part)
                called.add(part.get("call_id") or part["id"])
                asked.calls.append((call["name"], call["input"] if "input" in call else json.loads(call["arguments"])))
            elif part.get("type") in ("function_call_output", "tool_result") or part.get("role") == "tool":
                answered = part.get("call_id") or part.get("tool_use_id") or part.get("tool_call_id")
                if answered not in called:
                    return f"No tool call was found for the result {answered}."
                asked.turns.append(("tool", _text(part.get("output", part.get("content")))))
        if item.get("role") in ("system", "developer"):
            prompts.append(_text(item["content"]))
        elif item.get("role") in ("user", "assistant") and (text := _text(item.get("content"))):
            asked.turns.append((item["role"], text))
    asked.system = "\n".join(filter(None, prompts))
    return None


def _text(content):
    return "\n".join(part["text"] for part in content if "text" in part) if isinstance(content, list) else content or ""


def _id(prefix):
    return prefix + secrets.token_hex(12)


def _pieces(text):
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]


def _chat(said, body, read):
    head = {"id": _id("chatcmpl-"), "created": next(_clock), "model": body["model"], "system_fingerprint": _id("fp_")}
    message = {"role": "assistant", "content": said.text or None, "refusal": None}
    deltas = [{"role": "assistant", "content": "" if said.text else None, "refusal": None}]
    if said.thinking:
        message["reasoning_content"] = said.thinking
    deltas += [{"reasoning_content": piece} for piece in _pieces(said.thinking)]
    deltas += [{"content": piece} for piece in _pieces(said.text)]
    for index, (name, arguments) in enumerate(said.calls):
        call, written = {"id": _id("call_"), "type": "function"}, json.dumps(arguments)
        message.setdefault("tool_calls", []).append(call | {"function": {"name": name, "arguments": written}})
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": name, "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in _pieces(written)]
    stop = {"index": 0, "finish_reason": "tool_calls" if said.calls else "stop"}
    usage = {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10}
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [stop | {"delta": {}}]})
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [head | {"object": "chat.completion.chunk", "obfuscation": _id("")} | chunk for chunk in chunks]
    reply = head | {"object": "chat.completion", "choices": [stop | {"message": message}], "usage": usage}
    return reply, [*events, "[DONE]"]


def _responses(said, body, read):
    output, events = [], []

    def add(item, blank, *middle):
        place = {"output_index": len(output)}
        events.append({"type": "response.output_item.added", **place, "item": item | blank})
        events.extend(event | place | {"item_id": item["id"]} for event in middle)
        events.append({"type": "response.output_item.done", **place, "item": item})
        output.append(item)

    if said.thinking:
        summary = [{"type": "summary_text", "text": said.thinking}]
        add({"id": _id("rs_"), "type": "reasoning", "summary": summary}, {"summary": []})
    if said.text:
        part, at = {"type": "output_text", "text": said.text, "annotations": []}, {"content_index": 0}
        add(
            {"id": _id("msg_"), "type": "message", "role": "assistant", "status": "completed", "content": [part]},
            {"status": "in_progress", "content": []},
            {"type": "response.content_part.added", **at, "part": part | {"text": ""}},
            *({"type": "response.output_text.delta", **at, "delta": p, "logprobs": []} for p in _pieces(said.text)),
            {"type": "response.output_text.done", **at, "text": said.text, "logprobs": []},
            {"type": "response.content_part.done", **at, "part": part},
        )
    for name, arguments in said.calls:
        call = {"name": name, "arguments": json.dumps(arguments)}
        add(
            {"id": _id("fc_"), "type": "function_call", "call_id": _id("call_"), "status": "completed", **call},
            {"status": "in_progress", "arguments": ""},
            *({"type": "response.function_call_arguments.delta", "delta": p} for p in _pieces(call["arguments"])),
            {"type": "response.function_call_arguments.done", **call},
        )
    usage = {"input_tokens": read, "output_tokens": 10, "total_tokens": read + 10}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    reply = {"id": _id("resp_"), "object": "response", "created_at": next(_clock), "status": "completed"}
    reply |= {key: body.get(key) for key in ("model", "instructions", "previous_response_id")}
    reply |= {"tools": body.get("tools", []), "tool_choice": "auto", "parallel_tool_calls": True, "error": None}
    reply |= {"text": body.get("text", {"format": {"type": "text"}}), "output": output, "usage": usage}
    begun = {"type": "response.created", "response": reply | {"status": "in_progress", "output": [], "usage": None}}
    events = [begun, *events, {"type": "response.completed", "response": reply}]
    return reply, [event | {"sequence_number": number} for number, event in enumerate(events)]


def _messages(said, body, read):
    content, events = [], []

    def add(block, blank, deltas):
        place = {"index": len(content)}
        events.append({"type": "content_block_start", **place, "content_block": block | blank})
        events.extend({"type": "content_block_delta", **place, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", **place})
        content.append(block)

    if said.thinking:
        signed = {"signature": _id("")}
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(said.thinking)]
        deltas.append({"type": "signature_delta", **signed})
        add({"type": "thinking", "thinking": said.thinking, **signed}, {"thinking": "", "signature": ""}, deltas)
    if said.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(said.text)]
        add({"type": "text", "text": said.text}, {"text": ""}, deltas)
    for name, arguments in said.calls:
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in ["", *_pieces(json.dumps(arguments))]]
        add({"type": "tool_use", "id": _id("toolu_"), "name": name, "input": arguments}, {"input": {}}, deltas)
    stop = {"stop_reason": "tool_use" if said.calls else "end_turn", "stop_sequence": None}
    reply = {"id": _id("msg_"), "type": "message", "role": "assistant", "model": body["model"], "content": content}
    reply |= stop | {"usage": {"input_tokens": read, "output_tokens": 10}}
    begun = reply | {"content": [], "stop_reason": None, "usage": {"input_tokens": read, "output_tokens": 1}}
    ending = [{"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}}, {"type": "message_stop"}]
    return reply, [{"type": "message_start", "message": begun}, {"type": "ping"}, *events, *ending]


WRITERS = {"chat": _chat, "responses": _responses, "messages": _messages}
