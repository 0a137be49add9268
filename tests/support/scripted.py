"""HTTP servers on loopback that answer from a script."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    after_seconds: float = 0


class Server:
    """`script` is a list of replies, of which the last repeats, or a function from a request's body to its reply."""

    def __init__(self, script=()):
        self.script, self.requests, self.headers, self.closed = script, [], [], threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                server.headers.append(self.headers)
                reply = server.answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
                if server.closed.wait(reply.after_seconds):
                    return
                body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(body),
                    **reply.headers,
                }.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.http.handle_error = lambda *_: None  # a client that timed out has hung up
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def answer(self, request):
        self.requests.append(request)
        if callable(self.script):
            return self.script(request)
        return self.script[min(len(self.requests), len(self.script)) - 1]

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.http.shutdown()
        self.http.server_close()


class Model(Server):
    """Speaks OpenAI's chat completions. A reply that is text or an object is what the model says."""

    def __init__(self, script=()):
        super().__init__(script)
        self.bodies = []  # the whole requests, of which `requests` holds the prompts

    def answer(self, request):
        asked = json.loads(request)
        self.bodies.append(asked)
        prompt = "\n".join(message["content"] for message in asked["messages"])
        said = super().answer(prompt)
        if isinstance(said, Reply):
            return said
        message = {"role": "assistant", "content": said if isinstance(said, str) else json.dumps(said)}
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": 10, "total_tokens": len(prompt) // 4 + 10}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return Reply(
            {"id": "c", "object": "chat.completion", "model": asked["model"], "choices": [choice], "usage": usage}
        )
