"""Unredacted text is never in a table, the write-ahead log, a log or a temporary file."""

import gzip
import json
import secrets
import socket
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest

from apps.core import limits
from tests.support import exports
from tests.support.hub import BIN, Hub, eventually
from tests.support.runs import as_bytes, fake_key, report, run, trajectory, zipped


def files_holding(folder, texts):
    needles = {text: [text.encode(), text.encode("utf-16-le")] for text in texts}
    found = {}
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        try:
            content = path.read_bytes()
        except FileNotFoundError:  # Postgres is still running
            continue
        if held := [text for text, forms in needles.items() if any(form in content for form in forms)]:
            found[str(path.relative_to(folder))] = held
    return found


@pytest.mark.usefixtures("postgres")
def test_no_planted_secret_reaches_the_disk(tmp_path):
    planted = []

    def secret():
        planted.append(fake_key(secrets.token_hex())[4:])
        return f"ghp_{planted[-1]}"

    # An empty folder passes for the strict profile's model until it is loaded.
    with Hub(ERRORHUB_NAME_TRANSFORMER=str(tmp_path), ERRORHUB_TRACE_IDLE_SECONDS="1") as hub:
        token, strict = hub.start().output("token", "acme/runs"), hub.output("token", "acme/strict")
        witness, denied = f"witness{secrets.token_hex(6)}", f"codename{secrets.token_hex(6)}"
        planted.append(denied)

        def send(method, path, body=None, headers=None, token=token):
            return hub.send(token, method, path, body, headers)[0]

        # Good uploads, and text that comes later.
        assert send("PATCH", "redaction/policy", {"deny": [denied]}) == 200
        incident = hub.upload(token, run(f"{witness} {secret()} {denied}", goal=secret(), report=report(secret())))
        hub.upload(token, zipped({f"{secret()}/trajectory.json": trajectory("zip"), f"{secret()}.txt": b"left out"}))
        form = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f.json"\r\n\r\n%s\r\n--b--\r\n'
        large = as_bytes(run(secret())) + b" " * 3 * limits.MB
        hub.upload(token, form % large, headers={"Content-Type": "multipart/form-data; boundary=b"})
        assert send("POST", f"incidents/{incident}/diagnoses", {"explanation": secret()}) == 201
        assert send("POST", f"incidents/{incident}/fixes", {"summary": "Rotate it.", "change": secret()}) == 201
        assert send("POST", f"incidents/{incident}/hide", {"text": secret(), "everywhere": True}) == 200
        assert send("POST", "redaction/preview", run(secret())) == 200

        # Runs that did not fail, and outcomes that come before their run, after it, or without one.
        def feedback(trace_id, outcome):
            return {"trace_id": trace_id, "outcome": outcome, "reason": secret(), "expected": {"answer": secret()}}

        early, passed = secret(), secret()
        assert send("POST", "outcomes", feedback(early, "passed")) == 200
        assert send("POST", "outcomes", feedback(secret(), "failed")) == 200
        for trace_id, outcome in ((early, "unknown"), (passed, "passed")):
            told = {
                "tags": {"key": secret(), secret(): "1", "release": secret(), "user": secret()},
                "expected": secret(),
            }
            sent = run(secret(), goal=secret(), trace_id=trace_id) | told
            assert hub.finish(token, hub.send(token, "POST", f"uploads?outcome={outcome}", sent)[1])["run_ids"]
        assert send("POST", "outcomes", feedback(passed, "passed")) == 200
        assert send("POST", "outcomes", feedback(passed, "failed")) == 200
        assert send("POST", "detect", {"trajectory": trajectory(secret())}) == 200
        assert send("GET", f"runs?user={secret()}&tag=key:{secret()}") == 200
        live = exports.otlp(exports.otlp_spans([{"input.value": secret(), "errorhub.tag.key": secret()}]))
        bearer = {"Authorization": f"Bearer {token}"}
        httpx.post(f"{hub.url}/otlp/v1/traces", json=live, headers=bearer, trust_env=False).raise_for_status()

        # A push whose secret the client's own scrubber leaves in.
        (tmp_path / "store.jsonl").write_text(json.dumps(trajectory({"agent_name": secret()})))
        client = {"HF_ENDPOINT": f"{hub.url}/hf", "HF_TOKEN": token, "HF_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
        push = [BIN / "agentdebug", "hub", "push", "trace_1", "--to", "hf:acme/runs", "--store-jsonl", "store.jsonl"]
        subprocess.run([*push, "--message", secret()], env=hub.environment | client, cwd=tmp_path, check=True)

        # Refused uploads.
        assert send("POST", "uploads", as_bytes(run(secret()))[:-9]) == 400
        assert send("POST", "uploads", run({"event_type": secret()})) == 422
        assert send("POST", "uploads", zipped({f"{secret()}.json": b"{"})) == 400
        assert send("POST", "uploads", gzip.compress(secret().encode() * 4 * limits.MB, 1)) == 413
        assert send("POST", f"uploads?{secret()}=1", run(secret())) == 422
        assert send("POST", "uploads", run(secret()), token=secret()) == 401

        # An upload that fails in the worker, and a diagnosis that fails in the web server.
        other = hub.upload(strict, run("fine"))
        assert send("PATCH", "redaction/policy", {"profile": "strict"}, token=strict) == 200
        prose = "Please ask Maria Lopez about {}."
        upload = hub.send(strict, "POST", "uploads", run(prose.format(secret())))[1]
        assert hub.finish(strict, upload)["status"] == "held"
        assert (
            send("POST", f"incidents/{other}/diagnoses", {"explanation": prose.format(secret())}, token=strict) == 503
        )

        # Searches, and requests that go nowhere.
        assert send("POST", "retrieve", {"text": secret()}) == 200
        assert send("POST", "retrieve", {"trajectory": trajectory(secret())}) == 200
        assert send("GET", f"incidents?trace_id={secret()}") == 200
        assert send("GET", f"incidents/{secret()}") == send("GET", f"{secret()}/x") == 404
        assert send("GET", "status", headers={"Host": secret()}) == 400
        for line in (f"GET /?q={secret()} HTTP/1.1", f"GET /?q={secret()} nonsense", f"{secret()} / HTTP/1.1"):
            with socket.create_connection(("127.0.0.1", urlsplit(hub.url).port)) as connection:
                connection.sendall(f"{line}\r\nHost: localhost\r\n\r\n".encode())
                assert connection.recv(100).startswith(b"HTTP/1.1")

        eventually(lambda: hub.send(token, "GET", "status")[1]["pending_jobs"] == 0)
        while_running = files_holding(hub.root, planted)
        hub.stop()
        assert while_running == files_holding(hub.root, planted) == {}
        # The search is able to find stored text, in the tables and in the write-ahead log alike.
        places = {path.split("/")[3] for path in files_holding(hub.root, [witness])}
        assert places == {"base", "pg_wal"}
        assert "is held" in hub.log.read_text()
