"""An agent with no model. Its input is words that say what it does, such as `refund 400 crash`."""

import json
import os
import sys
import time
from pathlib import Path

given = sys.stdin.read()
words, messages = given.split(), [{"role": "user", "content": given}]
with Path("inputs.jsonl").open("a") as log:
    turns = json.loads(Path(os.environ["ERRORHUB_TURNS"]).read_text()) if "turns" in words else None
    log.write(json.dumps({"given": given, "arguments": sys.argv[1:], "turns": turns, "pid": os.getpid()}) + "\n")

if "refund" in words:
    function = {"name": "refund", "arguments": json.dumps({"amount": int(words[words.index("refund") + 1])})}
    messages.append({"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]})
    messages.append({"role": "tool", "tool_call_id": "1", "content": "ok"})
if "mute" not in words:
    messages.append({"role": "assistant", "content": "Done."})
if "traceless" not in words:
    Path(os.environ["ERRORHUB_TRACE"]).write_text("{" if "garbled" in words else json.dumps(messages))
if "hang" in words:
    time.sleep(600)
if "crash" in words:
    raise KeyError("total")
