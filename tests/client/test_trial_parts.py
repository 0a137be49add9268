"""The options of `ehub verify` and `ehub repair`, and what they read from traces."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from errorhub_client.cli.main import ehub
from errorhub_client.cli.trial_options import Options
from errorhub_client.cli.verifying import verify
from errorhub_client.errors import HubError
from errorhub_client.replay import Plan
from errorhub_client.trials import traces, versions
from errorhub_client.trials.agents import CommandAgent
from errorhub_client.trials.checks import StepCheck
from errorhub_client.trials.experiment import Experiment
from errorhub_client.trials.processes import Command
from tests.support import tellers
from tests.support.model_server import ModelServer, refusal
from tests.support.scripted import Reply, Server


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (folder := tmp_path / "agent").mkdir()
    monkeypatch.chdir(folder)
    tellers.install(folder)
    return folder


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("--control-agent 'true '", "the same as --agent"),
        ("--control-agent false --deliver directive", "at most one of --control-agent"),
        ("--case c", "or a --case"),
        ("--certify steps --margin 1", "go with a --tape"),
        ("--tape T --certify steps", "need a --margin"),
        ("--tape T --certify steps --margin nan", "finite"),
        ("--tape T --certify recurred --margin 20", "a share below 1"),
        ("--tape T --certify passed --margin 0.2", "needs --passed"),
        (f"--release {'1' * 201}", "up to 200"),
    ],
)
def test_options_that_make_no_experiment_are_refused_before_the_hub_is_asked(options, fault):
    given = [__file__ if word == "T" else word for word in shlex.split(options)]
    done = CliRunner().invoke(ehub, ["verify", "fix", "--agent", "true", "--recurred", "true", *given])
    assert (done.exit_code, fault in done.stderr) == (2, True), done.stderr


def test_a_suggested_command_gives_the_same_options():
    options = Options(
        "a 'b c'", (1, 2), proxy=False, recurred_if=("error~$(x)", "type~y"), tape=Path(__file__), anchor=0
    )
    given = verify.make_context("verify", ["fix", *shlex.split(options.as_typed())]).params
    assert Options(**{name: given[name] for name in vars(options)}) == options


def test_repair_says_what_to_do_on_a_hub_with_no_llm():
    with Server([Reply({"read_only": False, "llm": None})]) as hub:
        signed_in = {"ERRORHUB_URL": hub.url, "ERRORHUB_TOKEN": "t"}
        done = CliRunner().invoke(ehub, ["repair", "abc", "--agent", "true", "--recurred", "true"], env=signed_in)
    assert (done.exit_code, "ERRORHUB_LLM_MODEL" in done.stderr, "ehub fix INCIDENT" in done.stderr) == (1, True, True)


def test_a_commit_is_checked_out_beside_the_working_tree_and_leaves_it_alone(repository):
    (repository / "prompt.txt").write_text("Edited.")
    subprocess.run(["git", "add", "prompt.txt"], check=True)
    with versions.checked_out("HEAD") as checkout:
        assert ((checkout.folder / "prompt.txt").read_text(), checkout.is_same) == (tellers.PROMPT, False)
        words = [str(repository / "teller.py"), "teller.py", tellers.COMMAND[0]]
        assert [checkout.bypassed_by(word) for word in words] == [True, False, False]
    assert not checkout.folder.exists()
    assert subprocess.check_output(["git", "status", "--porcelain"], text=True) == "M  prompt.txt\n"
    for revision in ("nothing", "--all"):
        with pytest.raises(HubError, match="knows no commit"), versions.checked_out(revision):
            pass


def test_a_proxied_run_shows_its_exception_and_is_no_pass_if_the_model_stopped_answering(repository, monkeypatch):
    def outcome(script, line, exit_codes, condition):
        with ModelServer(script) as model:
            for name, value in model.env.items():
                monkeypatch.setenv(name, value)
            agent = CommandAgent(Command(line, 60), exit_codes, proxied=True)
            experiment = Experiment(agent, Plan("treatment"), StepCheck(None, [condition]))
            experiment.run_pair(control_only=True)
        return experiment.trials["control"][0]["failure_recurred"]

    def gives_up(asked):
        return refusal(400, "Too long.") if asked.results else tellers.model(asked)

    assert outcome(gives_up, tellers.AGENT, (0, 1), "error~HTTPError") is True
    assert outcome(gives_up, shlex.join(["sh", "-c", f"{tellers.AGENT}; true"]), (0,), "error~overdrawn") is None


@pytest.mark.parametrize(
    ("trace", "tokens"),
    [
        ({"events": [{"metadata": {"usage": {"input_tokens": n}, "replayed": n == 5}} for n in (5, 7, 9)]}, 16),
        ({"trajectory": {"events": [{"output": {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}}]}}, 7),
        ({"messages": [], "usage": {"input_tokens": 1, "cache_read_input_tokens": 20, "output_tokens": 2}}, 23),
        ({"events": [3, {"output": {"usage": {"input_tokens": "many"}}}]}, None),
        ([], None),
    ],
)
def test_only_the_tokens_of_live_calls_are_counted(trace, tokens):
    assert traces.tokens(json.dumps(trace).encode()) == tokens


def test_the_kept_traces_show_each_kind_of_outcome_the_worst_first():
    sample = traces.Sample(3)
    for index, recurred in enumerate([False, False, True, None, True, True]):
        sample.offer("control", index, {"failure_recurred": recurred}, b'{"trajectory": 1, "tape": {"calls": []}}')
    assert (sample.of("control"), sample.of("treatment")) == ([(n, b'{"trajectory": 1}') for n in (2, 3, 0)], [])
