"""A stand-in for the support agent's model, so that you need no key. It streams OpenAI's chat completions.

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
        said = reply(asked["messages"])
        about = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": asked["model"]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for delta, stop in ({"role": "assistant", **said}, None), ({}, "stop" if "content" in said else "tool_calls"):
            chunk = {
                "object": "chat.completion.chunk",
                "choices": [{"index": 0, "delta": delta, "finish_reason": stop}],
            }
            self.wfile.write(f"data: {json.dumps(about | chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
