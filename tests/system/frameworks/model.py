"""The scripted model of these agents: it looks the order up, tries to refund it, and apologises."""

import json

from tests.support.scripted import Reply, Server
from tests.system.frameworks import shop

CALLS = [("look_up", {"order": 7}), ("refund", {"order": 7, "amount": 30})]
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


class Clerk(Server):
    def answer(self, request):
        asked, turn = json.loads(request), len(self.requests)
        self.requests.append(asked)
        ends_with_a_tool = any(tool["function"]["name"] == "final_answer" for tool in asked.get("tools", []))
        calls = CALLS + [("final_answer", {"answer": shop.APOLOGY})] * ends_with_a_tool
        message, stop = {"role": "assistant", "content": shop.APOLOGY}, "stop"
        if turn < len(calls):
            function = {"name": calls[turn][0], "arguments": json.dumps(calls[turn][1])}
            call = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
            message, stop = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"

        def reply(kind, *choices, **rest):
            return {"id": f"c{turn}", "object": kind, "created": 1, "model": asked["model"], "choices": choices, **rest}

        if not asked.get("stream"):
            return Reply(reply("chat.completion", {"index": 0, "message": message, "finish_reason": stop}, usage=USAGE))
        chunks = [
            reply("chat.completion.chunk", {"index": 0, "delta": message}),
            reply("chat.completion.chunk", {"index": 0, "delta": {}, "finish_reason": stop}),
            reply("chat.completion.chunk", usage=USAGE),
        ]
        events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        return Reply(events.encode(), headers={"Content-Type": "text/event-stream"})
