"""What recording costs: the size of a long run's tape, and the time that the proxy adds to a call.

python -m tests.benchmarks.proxy
"""

import json
import os
import secrets
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from errorhub_client.proxy import serving
from errorhub_client.replay import Plan
from tests.support.model_server import ModelServer

TURNS, MESSAGE_BYTES = 200, 2000


def main():
    messages, sent, seconds = [], 0, {"direct": [], "proxied": []}
    with ModelServer(lambda asked: "Go on.") as model, tempfile.TemporaryDirectory() as folder:
        os.environ.update(model.env)
        tape = Path(folder, "tape.json")
        with serving(Plan("control", trace=str(tape))) as env, httpx.Client(trust_env=False) as http:
            for _ in range(TURNS):
                messages.append({"role": "user", "content": secrets.token_hex(MESSAGE_BYTES // 2)})
                body = json.dumps({"model": "m", "messages": messages})
                for way, variables in {"direct": model.env, "proxied": env}.items():
                    began, url = time.perf_counter(), f"{variables['OPENAI_BASE_URL']}/chat/completions"
                    reply = http.post(url, content=body, headers={"Content-Type": "application/json"})
                    seconds[way].append(time.perf_counter() - began)
                messages.append(reply.json()["choices"][0]["message"])
                sent += len(body)
            began = time.perf_counter()
        print(f"Writing the tape took {time.perf_counter() - began:.1f} s.")
        print(f"The tape has {tape.stat().st_size / 1e6:.1f} MB, and the {TURNS} requests {sent / 1e6:.1f} MB.")
    for way, times in seconds.items():
        print(f"A {way} call took {statistics.median(times) * 1000:.1f} ms at the median.")


if __name__ == "__main__":
    main()
