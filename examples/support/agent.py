"""A support agent on the OpenAI SDK, with streaming. It knows nothing of the hub."""

import json
import sys
from pathlib import Path
from typing import Any

from openai import OpenAI


def get_order(order: str) -> str:
    return json.dumps({"order": order, "status": "delivered", "total": 40})


def issue_refund(order: str) -> str:
    return "Error: the card on this order has expired"


TOOLS = {"get_order": get_order, "issue_refund": issue_refund}
PARAMETERS = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
OFFERED: Any = [{"type": "function", "function": {"name": name, "parameters": PARAMETERS}} for name in TOOLS]
MAX_TURNS = 10


def main(request: str) -> None:
    client, prompt = OpenAI(), Path(__file__).with_name("prompt.txt").read_text()
    messages: list[Any] = [{"role": "system", "content": prompt}, {"role": "user", "content": request}]
    for _ in range(MAX_TURNS):
        with client.chat.completions.stream(model="gpt-4o-mini", messages=messages, tools=OFFERED) as stream:
            reply = stream.get_final_completion().choices[0].message
        if not reply.tool_calls:
            print(reply.content)
            return
        messages.append(reply)
        for call in reply.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    sys.exit("The agent ran out of turns.")


if __name__ == "__main__":
    main(sys.argv[1])
