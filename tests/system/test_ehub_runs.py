"""`ehub` on runs of every outcome."""

import os
import pty
import select
import subprocess
import termios

import pytest

from errorhub_client import Client
from tests.support import exports
from tests.support.hub import BIN, PATIENCE_SECONDS, Ehub, Hub, eventually
from tests.support.runs import fake_key, run, trajectory
from tests.system.test_upgrade import RELEASES, checked_out


@pytest.fixture
def client(hub, token):
    with Client(hub.url, token) as client:
        yield client


def answers(count, name="answer"):
    return [trajectory(f"This is {name} {number}.", trace_id=f"{name}-{number}") for number in range(count)]


def words(text):
    return " ".join(text.split())


def test_a_push_gives_its_outcome_and_tags_to_every_run(ehub):
    ehub.write("a.json", answers(2))
    pushed = ehub("push", "a.json", "--outcome", "passed", "--tag", "release=1.0", "--tag", "ci:job=a=b:c")
    assert pushed.stdout == "Pushed 2 runs from 1 file; 2 passed.\n"
    assert "makes no incident" in pushed.stderr
    assert "; 1 unknown." in ehub("push", ehub.write("b.json", answers(1, "other")), "--outcome", "unknown").stdout

    tagged = ehub.json("runs", "--tag", "ci:job=a=b:c")
    assert [(run["outcome"], run["tags"]) for run in tagged] == [("passed", {"release": "1.0", "ci:job": "a=b:c"})] * 2
    assert [run["trace_id"] for run in ehub.json("runs", "--outcome", "unknown")] == ["other-0"]
    assert "There are more" in ehub("runs", "--last", "2").stderr
    assert "no such run" in ehub("runs", "--outcome", "failed", code=3).stderr


@pytest.mark.parametrize(
    ("tags", "cause"), [(["a=b,c"], "holds a comma"), (["a"], "NAME=VALUE"), (["a=1", "a=2"], "two are given")]
)
def test_a_bad_tag_stops_a_push_before_it_sends(ehub, tags, cause):
    options = [f"--tag={tag}" for tag in tags]
    assert cause in ehub("push", ehub.write("a.json", run()), *options, code=2).stderr
    ehub("runs", code=3)


def test_a_push_resumes_only_one_with_the_same_outcome_and_tags(ehub):
    ehub.write("runs/a.json", answers(1))
    ehub.write("runs/b.json", b'{"events": [')

    def resumed(*options):
        return ehub.json("push", "runs", *options, code=1)[0]["resumed"]

    assert not resumed("--outcome", "passed", "--tag", "a=1", "--tag", "b=2")
    assert resumed("--outcome", "passed", "--tag", "b=2", "--tag", "a=1")
    assert not resumed("--outcome", "passed", "--tag", "a=3")
    assert not resumed("--outcome", "failed", "--tag", "a=3")
    assert [(run["outcome"], run["tags"]) for run in ehub.json("runs")] == [("failed", {"a": "3"})]


def test_an_outcome_waits_files_and_withdraws(ehub, client):
    said = ehub("outcome", "answer-0", "failed", "--reason", f"Wrong, with {fake_key()}", "--expected", "Forty-two.")
    assert "waits" in said.stdout
    client.push(answers(1), outcome="unknown", tags={"user": "ana"})
    [found] = ehub.json("runs", "--tag", "user=ana")
    shown = ehub("runs", found["url"]).stdout
    assert all(
        text in shown for text in ("filed as incident", "says an evaluator", "Expected: Forty-two.", "answer 0.")
    )
    assert "Wrong, with" in shown
    assert fake_key() not in shown

    assert "withdrawn" in ehub("outcome", found["id"], "passed", "--source", "person").stdout
    assert "a person, which overrules" in ehub("outcome", "answer-0", "failed").stdout
    assert found["incident"] in ehub("outcome", found["url"], "unknown", "--source", "person").stdout
    assert ehub.json("outcome", "abcdefghijklmnop", "passed")["status"] == "waiting"  # it only looks like a run's id


def test_text_is_hidden_in_a_run_and_the_run_is_deleted(ehub, client):
    [uid] = client.push(trajectory("Open the bluebird valve."), outcome="passed")["run_ids"]
    assert "This run does not hold" in ehub("hide", uid, stdin="redwing").stdout
    assert "The text is hidden." in ehub("hide", uid, stdin="bluebird").stdout
    [step] = ehub.json("runs", uid)["steps"]
    assert step["output"].startswith("Open the <HIDDEN_")
    assert "nothing with this id" in ehub("hide", "missing", stdin="bluebird", code=1).stderr

    ehub("runs", uid, "--delete", stdin="n\n", code=1)
    assert client.run(uid)
    ehub("runs", uid, "--delete", "--yes")
    assert "no runs to count" in ehub("rates", code=3).stderr


def test_rates_and_a_comparison_that_stops_ci(ehub, client):
    client.push(answers(6, "bad"), tags={"release": "2"})
    client.push(answers(1, "slip"), tags={"release": "1"})
    only_failures = ehub("rates")
    assert "%" not in only_failures.stdout.replace("95%", "").replace(" 0.0%", "")
    assert "needs the runs that did not fail" in only_failures.stderr
    assert "cannot be compared" in ehub("rates", "--compare", "1", "2", code=3).stdout

    client.push(answers(14, "old"), outcome="passed", tags={"release": "1"})
    client.push(answers(5, "live"), outcome="unknown", tags={"release": "1"})
    client.push(answers(2, "new"), outcome="passed", tags={"release": "2"})
    table = words(ehub("rates").stdout)
    assert "2 8 6 75.0% 40.9% to 92.9% 0.0%" in table
    assert "1 20 1 5.0% 0.9% to 23.6% 25.0%" in table
    assert "all 28 7 25.0%" in table
    assert ehub.json("rates", "--by", "day", "--tag", "release=2")["total"]["runs"] == 8

    assert "2 fails more often than 1: +70.0 points" in ehub("rates", "--compare", "1", "2", code=6).stdout
    assert ehub.json("rates", "--compare", "2", "1")["verdict"] == "better"
    assert "cannot be told apart" in ehub("rates", "--compare", "1", "1").stdout
    assert "candidate's value" in ehub("rates", "--compare", "1", "3", code=1).stderr


def test_detect_judges_each_run_of_a_file_and_stores_nothing(ehub):
    call = {"event_type": "tool.call", "input": {"tool": "refund", "arguments": {}}}
    refusal = {"agent_name": "refund", "event_type": "tool.result", "error": "PermissionError: denied"}
    ignored = trajectory(call, refusal, "Done, your refund has been sent.", trace_id="ignored")
    ehub.write("runs.json", [{"trajectory": answers(1)[0], "outcome": "passed"}, {"trajectory": ignored}])
    clean, bad = ehub.json("detect", "runs.json")
    assert (clean["trace_id"], bad["trace_id"]) == ("answer-0", "ignored")
    assert clean["probability"] < bad["probability"]

    between = str((clean["probability"] + bad["probability"]) / 2)
    assert "Step " in ehub("detect", "runs.json", "--fail-above", between, code=6).stdout
    ehub("detect", "runs.json", "--fail-above", between, "--trace-id", "answer-0")
    assert "no run with the trace id 'x'" in ehub("detect", "runs.json", "--trace-id", "x", code=1).stderr
    assert "too few" in ehub("detect").stdout
    ehub("runs", code=3)


def press(ehub, keys):
    """Runs `ehub review` on a terminal, and presses each key once it is asked for."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BIN / "ehub", "review"], env=ehub.environment, stdin=theirs, stdout=theirs) as process:
        try:
            screen = b""
            for number, key in enumerate(keys, 1):
                while screen.count(b"q quit") < number:
                    assert select.select([ours], [], [], PATIENCE_SECONDS)[0], screen
                    screen += os.read(ours, 65536)
                eventually(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)  # it drops earlier keys
                os.write(ours, key.encode())
            assert process.wait(PATIENCE_SECONDS) == 0
            return (screen + os.read(ours, 65536)).decode()
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_review_lists_the_queue_and_takes_one_key_a_run_on_a_terminal(ehub, client):
    assert "No run waits" in ehub("review", code=3).stderr
    client.push(answers(3), outcome="unknown")
    queued = [entry["run"]["id"] for entry in ehub.json("review")["results"]]
    assert all(uid in ehub("review").stdout for uid in queued)

    assert "1 passed, 1 failed, 1 skipped." in press(ehub, "pufapuspq")
    runs = [client.run(uid) for uid in queued]
    assert [(run["outcome"], [mark["source"] for mark in run["outcomes"]]) for run in runs] == [
        ("failed", ["person"]),
        ("unknown", []),
        ("passed", ["person"]),
    ]


def test_the_settings_of_runs_are_changed_by_an_owner_or_the_operator(hub, ehub, client, project):
    assert "are kept for 14 days" in ehub("project").stdout
    ehub.environment["ERRORHUB_TOKEN"] = hub.personal_token(project, "owner")
    ehub("project", "--score-at-least", "reward", "0", "--run-days", "3", "--file-above", "0.9")
    shown = ehub("project", "--score-at-most", "reward", "1", "--score-at-most", "toxic", "0.2").stdout
    assert all(text in shown for text in ("3 days", "reaches 0.9", "reward passes if it is at least 0 and at most 1"))
    assert "no rule for the score 'x'" in ehub("project", "--remove-score", "x", code=2).stderr

    changed = hub.output("project", project, "--remove-score", "reward", "--file-above", "0", "--no-keep-runs")
    assert words(changed).endswith("not kept never toxic <= 0.2 in full none")
    assert ehub.json("project", "--keep-runs")["keep_runs"] is True
    assert ehub.json("project", "--no-keep-runs")["keep_runs"] is False
    [uid] = client.push(answers(1), outcome="passed")["run_ids"]
    assert "Its steps are not kept." in ehub("runs", uid).stdout
    assert "no incident, and no run with steps" in ehub("export", "all.jsonl", "--runs", code=3).stderr


@pytest.mark.parametrize("commit", RELEASES[:1])
def test_a_hub_that_has_no_runs_still_serves_what_it_offered(postgres, tmp_path, commit):
    with Hub() as hub:
        today = hub.environment
        (tmp_path / "release").mkdir()
        hub.environment = today | {"PYTHONPATH": checked_out(commit, tmp_path / "release")}
        token = hub.start().output("token", "acme/runs")
        hub.environment = today  # for the client
        ehub = Ehub(hub, token, tmp_path)
        ehub.write("a.json", [exports.tau_bench(reward=0.0), exports.tau_bench(reward=1.0)])
        link, summary = ehub("push", "a.json").stdout.splitlines()
        assert summary == "Pushed 1 run from 1 file; 1 skipped as passed."
        assert "Exported 1 incident of" in ehub("export", "all.jsonl").stderr
        assert "older than this client" in ehub("rates", code=1).stderr
        assert "outcome" in ehub("push", "a.json", "--outcome", "passed", code=1).stderr
        assert ehub("show", link).stdout
