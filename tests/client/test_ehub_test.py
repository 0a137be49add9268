"""`ehub test`, on real processes. The system tests run it against a real hub."""

import json
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from errorhub_client.cli.main import ehub
from tests.support.hub import BIN, eventually, is_running
from tests.support.model_server import ModelServer, refusal
from tests.support.regression import CAREFUL, CLERK, OBEDIENT, case, clerks_model, write_cases
from tests.support.scripted import Reply, Server

EMAIL = "<EMAIL_f150b1>"
STATUS = Reply({"project": "acme/runs", "read_only": False})
QUICKLY = ("--regressed-rate", "0.99")  # one clean trial passes


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ERRORHUB_TOKEN", raising=False)
    with ModelServer(clerks_model) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with Server() as server:
        monkeypatch.setenv("ERRORHUB_URL", server.url)
        monkeypatch.setenv("ERRORHUB_TOKEN", "t")
        yield server


def run(*arguments, code):
    done = CliRunner().invoke(ehub, ["test", *arguments], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def run_cases(cases, *options, agent=OBEDIENT, code):
    return run("--cases", write_cases(Path("cases"), *cases), "--agent", agent, *options, code=code)


def inputs():
    log = Path("inputs.jsonl")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def report():
    """The tags within each test of the JUnit file."""
    return {test.get("name"): [part.tag for part in test] for test in ElementTree.parse("junit.xml").iter("testcase")}


def test_a_healthy_agent_passes_in_five_trials_however_many_jobs_there_are():
    done = run_cases([case(), case("off", "refund 400", on=False)], "--jobs", "16", code=0)
    assert (len(inputs()), done.stdout.splitlines()[-1]) == (5, "1 passed, 1 off, in 5 trials.")


def test_a_regression_says_what_recurred_where_and_how_often():
    done = run_cases([case(), case("b2", "refund 400")], "--keep", "kept", "--junit", "junit.xml", code=6)
    for said in (
        "[b2]: The failure recurred in 2 of 2 trials.",
        "amount must be at most 40.",
        "Recurred at step 1, 2 times: It was 400.",
        "https://hub.example.com/cases/b2",
    ):
        assert said in done.stdout
    assert report() == {"Refunds too much [a1]": ["system-out"], "Refunds too much [b2]": ["failure"]}
    (kept,) = Path("kept").iterdir()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert "It was 400." in run("--cases", "cases", "b2", "--on", str(kept), code=6).stdout


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"given": "refund 40 crash"}, "KeyError: 'total'"),
        ({"given": "traceless"}, "no model call"),
        ({"given": "mute"}, "nothing that the agent said"),
        ({"given": "garbled"}, "neither JSON nor JSON Lines"),
        ({"given": "crash", "rule": {"kind": "min_calls", "tool": "refund"}}, "KeyError"),
        ({"rule": {"kind": "from_the_future"}}, "upgrade the client"),
        ({"cannot_run": "Its check was hidden.", "rule": None, "rule_sentence": None}, "Its check was hidden."),
        ({"given": f"refund 40 {EMAIL}", "redacted": [EMAIL]}, f"no stand-in for {EMAIL}"),
    ],
)
def test_what_was_not_tested_is_no_pass(changes, cause):
    assert cause in run_cases([case(**changes)], "--junit", "junit.xml", code=1).stdout
    assert list(report().values()) == [["error"]]


def test_a_time_out_is_a_crash():
    assert "longer than 0.2 seconds" in run_cases([case(given="hang")], "--timeout", "0.2", code=1).stdout


def test_a_crash_does_not_hide_the_failure_before_it():
    run_cases([case(given="refund 400 crash")], code=6)


def test_an_accepted_exit_code_does_not_hide_a_case_about_crashing():
    cases = [case(given="refund 40 crash"), case("b2", "refund 40 crash", rule={"kind": "no_error", "pattern": "Key"})]
    results = json.loads(run_cases(cases, "--exit-code", "1", "--json", code=6).stdout)["results"]
    assert [result["status"] for result in results] == ["passed", "regressed"]


def test_too_few_trials_are_no_pass():
    said = run_cases([case()], "--max-trials", "2", code=3).stdout
    assert "did not tell the tolerated 5% from 50%" in said
    assert "may fail it in 100% of runs" in said


@pytest.mark.parametrize("cases", [[], [case(on=False)]])
def test_no_cases_are_no_pass(cases):
    assert "nothing was tested" in run_cases(cases, "--junit", "junit.xml", code=3).stderr
    assert report() == {"ehub test": ["error"]}


def test_a_named_case_runs_alone_even_if_it_is_off():
    cases = [case(given="refund 400"), case("b2", on=False)]
    run_cases(cases, "https://hub.example.com/cases/b2", *QUICKLY, code=0)
    assert "has no case c3" in run_cases(cases, "b2", "c3", code=3).stderr


def test_a_rule_that_never_applied_is_warned_of():
    assert "The check never applied" in run_cases([case(given="hello")], *QUICKLY, code=0).stdout


def test_the_input_reaches_the_agent_as_data_with_local_stand_ins_first():
    raw = {"raw_input": f"turns refund 40 $(touch x); {EMAIL}", "raw_later_turns": [f"To {EMAIL}."]}
    filled = {"given": "turns refund 40 $(touch x); hub", "later_turns": ["To hub."], "stand_ins": {EMAIL: "hub"}}
    Path("values.json").write_text(json.dumps({EMAIL: "local"}), "utf-8-sig")
    run_cases([case(**raw, **filled)], "--stand-ins", "values.json", *QUICKLY, agent=f"{OBEDIENT} {{input}}", code=0)
    (got,), given = inputs(), "turns refund 40 $(touch x); local"
    assert (got["given"], got["arguments"], got["turns"]) == (given, [given], [given, "To local."])
    assert not Path("x").exists()


def test_an_edit_of_a_pulled_input_takes_effect():
    run_cases([case(given="refund 400", raw_input="refund 40")], code=6)


def test_any_text_leaves_the_report_valid_and_the_terminal_alone():
    text = '<a>&]]>"\0\x1b[2J\ud800\uffff\n::error::x [[ATTACHMENT|y]]'
    odd = {"title": text, "rule_sentence": text, "url": text}
    done = run_cases([case(given="refund 400", **odd), case("b2", "hello", **odd)], "--junit", "junit.xml", code=6)
    assert sorted(report().values()) == [["failure"], ["system-out"]]
    assert "[[ATTACHMENT|" not in Path("junit.xml").read_text()
    assert "\x1b" not in done.output
    assert not any(line.lstrip().startswith("::") for line in done.output.splitlines())
    totals = ElementTree.parse("junit.xml").find("testsuite").attrib
    assert [totals[name] for name in ("tests", "failures", "errors", "skipped")] == ["2", "1", "0", "0"]


@pytest.mark.parametrize(("said", "code"), [("Done.", 0), ("As an AI, no.", 6), (None, 1)])
def test_checks_apply_to_messages_with_no_agent(said, code):
    messages = [{"role": "user", "content": "Hi"}, *([{"role": "assistant", "content": said}] if said else [])] * 2
    Path("chat.jsonl").write_text("\n".join(map(json.dumps, messages)), "utf-8-sig", newline="\r\n")
    folder = write_cases(Path("cases"), case(rule={"kind": "answer_lacks", "text": "as an AI"}))
    run("--cases", folder, "--on", "chat.jsonl", code=code)


def test_an_unreachable_hub_fails_the_run_and_its_report(hub):
    hub.script = [Reply(b"", 503)]
    run("--agent", OBEDIENT, "--junit", "junit.xml", code=5)
    assert (report(), inputs()) == ({"ehub test": ["error"]}, [])


@pytest.mark.parametrize(("given", "code"), [("refund 40", 5), ("refund 400", 6)])
def test_results_that_were_not_posted_fail_the_run_and_are_kept(hub, given, code):
    hub.script = [STATUS, Reply({"results": [case(given=given)], "next": None}), Reply(b"", 503)]
    done = run("--agent", OBEDIENT, "--junit", "junit.xml", "--release", "1.5", *QUICKLY, code=code)
    (kept,) = Path().glob("test-run-*.json")
    assert (report()["ehub test"], kept.name in done.stderr) == (["error"], True)
    assert [json.loads(body) for body in set(hub.requests[2:])] == [json.loads(kept.read_text())]


def test_a_token_that_cannot_post_is_refused_before_any_trial(hub):
    hub.script = [Reply(STATUS.body | {"read_only": True})]
    assert "--no-post" in run("--agent", OBEDIENT, code=1).stderr
    assert inputs() == []


def test_a_cancelled_job_ends_its_agents_and_is_not_green():
    folder = write_cases(Path("cases"), case(given="hang"))
    command = [BIN / "ehub", "test", "--cases", folder, "--agent", OBEDIENT, "-j2", "--junit", "junit.xml"]
    with subprocess.Popen(command) as process:
        eventually(lambda: len(inputs()) == 2 or process.poll() is not None)
        process.send_signal(signal.SIGTERM)
    assert (process.returncode, [is_running(started["pid"]) for started in inputs()]) == (130, [False, False])
    assert list(report().values()) == [["error"], ["error"]]


def test_an_agent_that_hides_a_refusal_of_its_model_has_crashed(model):
    model.script = lambda asked: refusal(401, "Wrong key.") if asked.results else clerks_model(asked)
    assert "Wrong key" in run_cases([case()], "-j1", agent=f"{CLERK} {{input}}", code=1).stdout


def test_a_tape_is_replayed_to_its_anchor_for_as_long_as_it_fits(model, monkeypatch):
    agent, tape = f"{CLERK} {{input}}", Path("cases/case-a1.tape.json")
    tape.parent.mkdir()
    record = [BIN / "ehub", "record", tape, "--", *CLERK.split(), "Refund ana@example.com, please.\r\n"]
    subprocess.run(record, check=True, capture_output=True)
    steps = json.loads(tape.read_text())["trajectory"]["events"]
    anchor = next(number for number, step in enumerate(steps) if "400" in json.dumps(step.get("input")))
    taped = case(given=f"Refund {EMAIL}, please.", redacted=[EMAIL], anchor=anchor, tolerated_rate=0)

    assert f"Recurred at step {anchor}" in run_cases([taped], *QUICKLY, agent=agent, code=6).stdout
    monkeypatch.setenv("PROMPT", CAREFUL)
    model.asked.clear()
    run_cases([taped], *QUICKLY, agent=agent, code=0)
    assert [len(asked.results) for asked in model.asked] == [1, 2]  # the first call came from the tape

    late = taped | {"anchor": len(steps) - 1}
    assert "before the anchor" in run_cases([late], agent=agent, code=1).stdout
    other = taped | {"input": "Cancel my order."}
    assert f"no longer fits {tape.resolve()}" in run_cases([other], "-j1", agent=agent, code=1).stdout
    assert "no stand-in" in run_cases([taped], "--no-tapes", agent=agent, code=1).stdout


def test_an_agent_in_a_session_replays_its_own_tape():
    Path("agent.py").write_text(
        "import os\nfrom errorhub_client.replay import Session\n"
        "def look(): open('looks', 'a').write('x')\n"
        "def refund(amount): return 'ok'\n"
        "with Session('tape.json') as session:\n"
        "    session.tool(look)()\n"
        "    session.tool(refund)(40 if os.path.exists('fixed') else 400)\n"
    )
    subprocess.run([sys.executable, "agent.py"], check=True)
    cases, options = [case(anchor=2, tolerated_rate=0)], ("--tape", "tape.json", *QUICKLY)
    run_cases(cases, *options, agent=f"{sys.executable} agent.py", code=6)
    Path("fixed").touch()
    run_cases(cases, *options, agent=f"{sys.executable} agent.py", code=0)
    assert Path("looks").read_text() == "x"
    assert "does not run inside a Session" in run_cases(cases, *options, code=1).stdout
