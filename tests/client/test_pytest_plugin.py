"""The plugin, in real pytest processes."""

import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.model_server import ModelServer
from tests.support.regression import AGENTS, CAREFUL, OBEDIENT, case, clerks_model, write_cases
from tests.support.scripted import Reply, Server

XDIST = ("-p", "xdist.plugin", "-n2")
USES_FIXTURE = """
from clerk import serve

def test_case(errorhub_case):
    errorhub_case.check(serve)
"""


class Project:
    def __init__(self, folder, model, hub):
        self.folder, self.hub = folder, hub
        inherited = {name: text for name, text in os.environ.items() if not name.startswith(("PYTEST_", "DJANGO_"))}
        ours = {"ERRORHUB_URL": hub.url, "ERRORHUB_TOKEN": "t", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
        self.environment = inherited | model.env | ours
        self.write("pytest.ini", "[pytest]\n")

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def serve(self, *cases, posting=None):
        """Every GET has the same reply, which will do as the status and as a page of cases."""
        got = Reply({"project": "acme/runs", "read_only": False, "results": cases, "next": None})
        self.hub.script = lambda body: (posting or Reply({"url": "https://hub.example.com/run"})) if body else got

    @property
    def posts(self):
        return [json.loads(body) for body in self.hub.requests if body]

    def pytest(self, *arguments, code, within=""):
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "errorhub_client.pytest_plugin",
            "--strict-markers",
            *arguments,
        ]
        done = subprocess.run(command, cwd=self.folder / within, env=self.environment, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr


@pytest.fixture
def project(tmp_path):
    with ModelServer(clerks_model) as model, Server() as hub:
        yield Project(tmp_path, model, hub)


def counts(post):
    return {result["case"]: (result["status"], result["trials"]) for result in post["results"]}


def test_unasked_it_imports_next_to_nothing_and_calls_no_hub(project):
    loaded = "sorted(name for name in sys.modules if name.startswith(('errorhub', 'httpx', 'rich', 'click')))"
    expected = ["errorhub_client", "errorhub_client.errors", "errorhub_client.pytest_plugin"]
    project.write("test_own.py", f"import sys\ndef test_own(): assert {loaded} == {expected}")
    assert ("1 passed" in project.pytest(code=0), project.hub.requests) == (True, [])
    assert "No case would run" in project.pytest("--errorhub-agent", "", code=4)


def test_each_case_is_a_test_with_no_test_code(project):
    project.serve(case(), case("b2", "refund 400"), case("c3", on=False), case("d4", "hello", title="Idle \x1b::é"))
    said = project.pytest("--errorhub-agent", OBEDIENT, "--errorhub-release", "1.5", "--junitxml", "j.xml", code=1)
    for part in ("1 failed, 2 passed, 1 skipped", "at step 1, 2 times: It was 400.", "/cases/b2", "never applied"):
        assert part in said
    tests = ElementTree.parse(project.folder / "j.xml").iter("testcase")
    assert [test.get("name") for test in tests if test.find("failure") is not None] == ["refunds-too-much-b2"]
    (post,) = project.posts
    assert (post["release"], counts(post)) == (
        "1.5",
        {"a1": ("passed", 5), "b2": ("regressed", 2), "d4": ("passed", 5)},
    )


def test_settings_in_the_ini_file_are_relative_to_it(project):
    shutil.copy(AGENTS / "obedient.py", project.folder)
    write_cases(project.folder / "cases", case(), case("b2", "refund 400"))
    settings = f'errorhub_agent = "{sys.executable} obedient.py"\nerrorhub_cases = "cases"\nerrorhub_miss_rate = 0.3'
    project.write("pytest.toml", f"[pytest]\n{settings}")
    project.write("test_own.py", "def test_own(): pass")
    assert "1 passed, 1 deselected" in project.pytest("-k", "a1", within="cases", code=0)
    assert len((project.folder / "inputs.jsonl").read_text().splitlines()) == 2
    assert "collected 1 item" in project.pytest("test_own.py", code=0)
    assert "collected 1 item" in project.pytest("--no-errorhub", code=0)
    assert project.hub.requests == []


def test_stopping_at_the_first_failure_still_posts_it(project):
    project.serve(case(given="refund 400"), case("b2"))
    project.pytest("--errorhub-agent", OBEDIENT, "-x", code=1)
    assert list(map(counts, project.posts)) == [{"a1": ("regressed", 2)}]


def test_workers_use_the_whole_suites_threshold_and_post_once(project):
    project.write("test_agent.py", "def test_case(errorhub_case):\n    errorhub_case.check(agent)\n" + ANSWERS)
    rule = {"kind": "answer_lacks", "text": "bad"}
    project.serve(case("a0", "bad", rule=rule), *(case(f"b{n}", "good", rule=rule) for n in range(7)))
    assert "1 failed, 7 passed" in project.pytest(*XDIST, code=1)
    (post,) = project.posts
    assert (len(counts(post)), counts(post)["a0"]) == (8, ("regressed", 3))  # among four cases, two would do


ANSWERS = """
import asyncio
loops = set()

async def agent(given, later_turns):
    loops.add(asyncio.get_running_loop())
    assert len(loops) == 1  # as a shared async client needs
    return [{"role": "user", "content": given}, {"role": "assistant", "content": given + str(1 / len(given))}]
"""


def test_a_function_on_the_openai_sdk_fails_until_it_is_fixed(project):
    shutil.copy(AGENTS / "clerk.py", project.folder)
    project.write("test_agent.py", USES_FIXTURE)
    project.serve(case())
    assert "It was 400." in project.pytest(code=1)
    project.environment["PROMPT"] = CAREFUL
    project.pytest("--errorhub-jobs", "3", code=0)
    assert list(map(counts, project.posts)) == [{"a1": ("regressed", 2)}, {"a1": ("passed", 5)}]


def test_a_function_that_raises_or_is_never_checked_fails(project):
    tests = "def test_raises(errorhub_case): errorhub_case.check(agent)\ndef test_idle(errorhub_case): pass\n"
    project.write("test_agent.py", tests + ANSWERS)
    project.serve(case(given=""))
    said = project.pytest(code=1)
    for part in ("2 failed", "Crashed: ZeroDivisionError", "never called errorhub_case.check"):
        assert part in said


@pytest.mark.parametrize("arguments", [("--errorhub-agent", OBEDIENT, "test_own.py"), ()])
def test_an_unreachable_hub_fails_the_run_whatever_is_selected(project, arguments):
    project.write("test_own.py", "def test_own(): pass")
    project.write("test_agent.py", "def test_case(errorhub_case): pass")
    project.hub.script = [Reply(b"", 503, {"Retry-After": "0"})]
    assert "Error Hub's cases were not run" in project.pytest("-k", "own", *arguments, code=2)


@pytest.mark.parametrize("arguments", [(), XDIST])
def test_results_that_were_not_posted_fail_the_run(project, arguments):
    project.serve(case(), posting=Reply(b"", 503, {"Retry-After": "0"}))
    said = project.pytest("--errorhub-agent", OBEDIENT, "--junitxml", "j.xml", *arguments, code=1)
    assert "1 passed, 1 error" in said
    assert "were not posted" in ElementTree.parse(project.folder / "j.xml").find(".//error").text
