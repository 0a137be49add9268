"""A real hub in processes of its own, driven as its operator and its clients would."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import httpx
from django.conf import settings

from tests.support.people import PASSWORD
from tests.support.runs import as_bytes

BIN = Path(sys.executable).parent
PATIENCE_SECONDS = 180

# Nothing listens here, so a hub that tried to download anything would fail.
DEAD_PROXY = "http://127.0.0.1:9"

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(check):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


class Hub:
    def __init__(self, **environment):
        self.root = Path(tempfile.mkdtemp(prefix="errorhub-test-", dir="/tmp"))
        self.root.chmod(0o755)
        self.data_dir, self.tmp, self.log = self.root / "data", self.root / "tmp", self.root / "serve.log"
        self.tmp.mkdir()
        inherited = {k: v for k, v in os.environ.items() if not re.match("ERRORHUB_|DJANGO_|(?i:.*_proxy)", k)}
        self.environment = {
            **inherited,
            "ERRORHUB_DATA_DIR": str(self.data_dir),
            "ERRORHUB_DOWNLOADS_DIR": str(settings.DOWNLOADS_DIR),
            "ERRORHUB_WEB_PROCESSES": "1",
            "ERRORHUB_WORKERS": "1",
            "TMPDIR": str(self.tmp),
            "HTTPS_PROXY": DEAD_PROXY,
            **environment,
        }
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def command(self, *arguments):
        command = [BIN / "errorhub", *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    def output(self, *arguments):
        done = self.command(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self, part="serve"):
        with self.log.open("w") as log:
            command = [BIN / "errorhub", part, *([] if part == "worker" else ["--port", "0"])]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        eventually(lambda: " running" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.grpc = next(iter(re.findall(r"gRPC is taken at (\S+)", self.log.read_text())), None)
        self.url = part != "worker" and re.search(r"running at (\S+)", self.log.read_text())[1]
        return self

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            return self.process.wait(PATIENCE_SECONDS)
        return None

    def personal_token(self, project, role):
        """Of a new member, who joins and makes it on the pages."""
        team, _, slug = project.partition("/")
        with httpx.Client(base_url=self.url, trust_env=False) as browser:

            def post(path, **form):
                browser.get(path)
                return browser.post(path, data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

            post(self.output("invite", team, "--role", role), email=f"{role}@{team}.example.com", password=PASSWORD)
            return re.search(r"ehub_\w+", post("/settings/tokens", project=slug).text)[0]

    def descendants(self):
        """The command line of every process below `serve`, by process id."""
        table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,command="], text=True)
        rows = [(int(pid), int(parent), c) for pid, parent, c in (line.split(None, 2) for line in table.splitlines())]
        found, parents = {}, {self.process.pid}
        while children := {pid: command for pid, parent, command in rows if parent in parents}:
            found, parents = found | children, set(children)
        return found

    def named(self, title):
        """Process ids by the title that gunicorn or django-q2 gives them, on Linux."""
        return [pid for pid, command in self.descendants().items() if re.search(title, command)]

    def send(self, token, method, path, body=None, headers=None):
        data = as_bytes(body) if isinstance(body, dict | list) else body
        headers = {"Authorization": f"Bearer {token}", **(headers or {})}
        try:
            reply = opener.open(urllib.request.Request(f"{self.url}/api/v1/{path}", data, headers, method=method))
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, json.loads(reply.read() or "null")

    def finish(self, token, upload):
        def ended():
            state = self.send(token, "GET", f"uploads/{upload['id']}?wait=10")[1]
            return state["status"] in ("ready", "held") and state

        return eventually(ended)

    def upload(self, token, body, query="", headers=None):
        status, upload = self.send(token, "POST", f"uploads{query}", body, headers)
        assert status == 202, upload
        return self.finish(token, upload)["incidents"][0]


class Ehub:
    """The client's command, run in a folder of its own."""

    def __init__(self, hub, token, folder):
        self.folder = folder
        homes = {"XDG_CONFIG_HOME": str(folder / ".config"), "XDG_STATE_HOME": str(folder / ".state")}
        self.environment = (
            hub.environment | homes | {"ERRORHUB_URL": hub.url, "ERRORHUB_TOKEN": token, "COLUMNS": "160"}
        )

    def __call__(self, *arguments, stdin="", code=0):
        options = {"cwd": self.folder, "env": self.environment, "timeout": PATIENCE_SECONDS}
        done = subprocess.run([BIN / "ehub", *arguments], input=stdin, capture_output=True, text=True, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(as_bytes(content))
        return name

    def push(self, content, *options):
        """The id of the one incident."""
        return self.json("push", "-", *options, stdin=json.dumps(content))[0]["incidents"][0]


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return len(pids)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
