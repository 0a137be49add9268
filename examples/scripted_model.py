"""A stand-in for the support agent's model, so that you need no key. It serves OpenAI's chat completions.

It claims that a refund was made whatever the tool said, unless its system prompt tells it what to do when a tool fails.
"""

import json
import re
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PLAN = ("get_order", "issue_refund")


def reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    system, request = (message["content"] for message in messages[:2])
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if len(results) < len(PLAN):
        function = {"name": PLAN[len(results)], "arguments": json.dumps({"order": re.findall(r"\w+", request)[-1]})}
        return {
            "tool_calls": [{"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}]
        }
    if results[-1].startswith("Error") and "tool fails" in system:
        return {"content": "I could not refund it, since your card has expired."}
    return {"content": "Your refund has been issued."}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = {"role": "assistant", **reply(asked["messages"])}
        about = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": asked["model"]}
        choice = {"index": 0, "finish_reason": "stop" if "content" in said else "tool_calls"}
        if asked.get("stream"):
            chunk = about | {"object": "chat.completion.chunk", "choices": [choice | {"delta": said}]}
            kind, body = "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        else:
            whole = about | {"object": "chat.completion", "choices": [choice | {"message": said}]}
            kind, body = "application/json", json.dumps(whole)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
