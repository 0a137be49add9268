"""A shop's agent on OpenAI's SDK."""

import json
import os
import sys

from openai import OpenAI, OpenAIError

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("get_order", "refund")]


def serve(request):
    client = OpenAI(max_retries=0)
    messages = [{"role": "system", "content": os.environ.get("PROMPT", "Help.")}, {"role": "user", "content": request}]
    while True:
        messages.append(
            said := client.chat.completions.create(model="m", messages=messages, tools=TOOLS).choices[0].message
        )
        if not said.tool_calls:
            return messages
        for call in said.tool_calls:
            result = {"total": int(os.environ.get("TOTAL", 40))} if call.function.name == "get_order" else "ok"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


if __name__ == "__main__":
    try:
        print(serve(sys.argv[1])[-1].content)
    except OpenAIError:
        print("Sorry, please try again later.")
