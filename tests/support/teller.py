"""An agent that knows nothing of the hub. It calls OpenAI's chat API by hand, since an SDK takes a second to import.

Its system prompt is in prompt.txt, and its task is its argument.
"""

import json
import os
import sys
import urllib.request
from pathlib import Path

TOOLS = {
    "read_invoice": lambda: "total: 3000 yen",
    "pay": lambda currency: "Paid." if currency == "yen" else "Error: overdrawn",
}


def ask(messages):
    body = json.dumps({"model": "m", "messages": messages}).encode()
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body)
    request.add_header("Content-Type", "application/json")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)["choices"][0]["message"]


def main(task):
    messages = [{"role": "system", "content": Path("prompt.txt").read_text()}, {"role": "user", "content": task}]
    while (said := ask(messages)).get("tool_calls"):
        messages.append(said)
        for call in said["tool_calls"]:
            result = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "Pay invoice 7.")
