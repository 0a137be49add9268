"""Runs Error Hub's regression cases in pytest.

pytest loads this wherever the client is installed, so it only declares the options. The rest is imported when a run
asks for cases.
"""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from errorhub_client.regression.pytest_items import BoundCase, Cases

FIXTURE = "errorhub_case"
NAME = "errorhub-cases"
WORKER_OUTPUT = "errorhub_results"

# Each is an option --errorhub-NAME, which overrules the ini setting errorhub_NAME.
SETTINGS = {
    "agent": ("COMMAND", "Runs your agent once. With it, each case is a test."),
    "cases": ("FOLDER", "Run pulled cases, with no hub."),
    "project": ("TEAM/PROJECT", "By default, the token's."),
    "tapes": ("FOLDER", "Holds case-ID.tape.json files. By default, the folder of the cases."),
    "stand_ins": ("FILE", "A JSON object with a text for each placeholder."),
    "jobs": ("N", "Trials of a case at once: by default 4 of a command, and 1 of a function."),
    "timeout": ("SECONDS", "For a trial of a command, by default 600."),
    "exit_codes": ("CODES", "Other exit codes of the command that are no crash."),
    "regressed_rate": ("RATE", "The rate of the failure to catch."),
    "miss_rate": ("RATE", "How often such a case may pass."),
    "false_alarm_rate": ("RATE", "How often a healthy suite may fail."),
    "max_trials": ("N", "For a case."),
    "keep": ("FOLDER", "Keep the trace and the output of failing trials here, unredacted."),
    "release": ("RELEASE", "Of the agent. By default, ERRORHUB_RELEASE."),
    "commit": ("COMMIT", "By default, what git has checked out."),
}
# TOML has numbers, which pytest takes only where they are declared. It knows these types since 8.4.
NUMBERS: dict[str, Any] = {"N": "int", "SECONDS": "float", "RATE": "float"}
if getattr(pytest, "version_tuple", ()) < (8, 4):
    NUMBERS = {}

SWITCHES = {
    "allow_crashes": "Count a crash as a recurrence, and do not fail its case at once.",
    "no_tapes": "Run every case from its beginning.",
    "post": "Send the hub the results, even of pulled cases.",
    "no_post": "Do not send the hub the results.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("errorhub", "Error Hub's regression cases")
    for name, (kind, purpose) in SETTINGS.items():
        group.addoption(f"--errorhub-{name.replace('_', '-')}", metavar=kind, help=purpose)
        parser.addini(f"errorhub_{name}", purpose, NUMBERS.get(kind), default=None)
    for name, purpose in SWITCHES.items():
        group.addoption(f"--errorhub-{name.replace('_', '-')}", action="store_true", help=purpose)
        parser.addini(f"errorhub_{name}", purpose, type="bool")
    group.addoption("--no-errorhub", action="store_true", help="Leave the cases out, and ask no hub for them.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "errorhub: a regression case of Error Hub.")
    if _runs_command(config):
        _cases(config).collects = True


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE in metafunc.fixturenames:
        _cases(metafunc.config).parametrize(metafunc)


def pytest_collection_modifyitems(config: pytest.Config) -> None:
    """An empty `--errorhub-agent "$AGENT"` must not leave the other tests to pass alone."""
    is_asked = any(str(word).startswith("--errorhub-") for word in config.invocation_params.args)
    if is_asked and not config.getoption("no_errorhub") and not config.pluginmanager.has_plugin(NAME):
        raise pytest.UsageError(f"No case would run. Give --errorhub-agent, or a test with the fixture {FIXTURE}.")


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """pytest-xdist's controller collects nothing, so it may first hear of cases when a worker ends."""
    if results := getattr(node, "workeroutput", {}).pop(WORKER_OUTPUT, None):
        _cases(node.config).results.extend(results)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, Any, None]:
    outcome = yield
    was_interrupted = outcome.excinfo and outcome.excinfo[0] is KeyboardInterrupt  # -x raises a subclass
    if (cases := session.config.pluginmanager.get_plugin(NAME)) and not was_interrupted:
        cases.finish()


@pytest.fixture
def errorhub_case(request: pytest.FixtureRequest) -> BoundCase:
    """Runs the test once for each case. Call `errorhub_case.check(agent)`, where `agent(input)` gives messages."""
    from errorhub_client.regression.pytest_items import BoundCase

    return BoundCase(_cases(request.config), request.param, request.node)


def _runs_command(config: pytest.Config) -> bool:
    """An agent in the ini file does not make `pytest test_one.py` run the cases too."""
    if config.getoption("no_errorhub") or not (config.getoption("errorhub_agent") or config.getini("errorhub_agent")):
        return False
    names_only_files = all(Path(name.partition("::")[0]).is_file() for name in config.args)
    return bool(config.getoption("errorhub_agent")) or not (config.args_source.name == "ARGS" and names_only_files)


def _cases(config: pytest.Config) -> Cases:
    from errorhub_client.regression.pytest_items import Cases

    if not (cases := config.pluginmanager.get_plugin(NAME)):
        config.pluginmanager.register(cases := Cases(config), NAME)
    return cases
