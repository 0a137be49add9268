"""Cases as pytest's items, and their results on the way to the hub."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, TypeVar

import pytest

from errorhub_client.cases import Case, CaseResult
from errorhub_client.errors import HubError
from errorhub_client.pytest_plugin import FIXTURE, WORKER_OUTPUT
from errorhub_client.regression import files, posting, suite
from errorhub_client.regression.results import Result, Trial, line
from errorhub_client.regression.running import Runner
from errorhub_client.regression.sequential import Design
from errorhub_client.regression.trials import JOBS, TIMEOUT_SECONDS, CommandTrials, FunctionTrials
from errorhub_client.trials.versions import current_commit

Value = TypeVar("Value")

OFF = pytest.mark.skip(reason="The case is off.")


class Settings:
    """The options, and else the ini file. A path is relative to where it was written."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.agent, self.project = self._get("agent", str), self._get("project", str)
        self.agent_folder = self._folder_of("agent")
        self.cases, self.tapes, self.stand_ins, self.keep = map(self._path, ("cases", "tapes", "stand_ins", "keep"))
        self.jobs, self.timeout = self._get("jobs", int), self._get("timeout", float)
        self.exit_codes = self._get("exit_codes", lambda codes: tuple(map(int, re.split(r"[,\s]+", codes.strip()))))
        self.release = self._get("release", str) or os.environ.get("ERRORHUB_RELEASE") or None
        self.commit = self._get("commit", str)
        self.allow_crashes, self.no_tapes = bool(self._given("allow_crashes")), bool(self._given("no_tapes"))
        wants_post = self._given("post") or not self.cases
        self.posts = config.getoption("errorhub_post") or (bool(wants_post) and not self._given("no_post"))
        if not all(value is None or value > 0 for value in (self.jobs, self.timeout)):
            raise pytest.UsageError("--errorhub-jobs and --errorhub-timeout must be above 0.")
        kinds = {"regressed_rate": float, "miss_rate": float, "false_alarm_rate": float, "max_trials": int}
        asked: dict[str, Any] = {name: self._get(name, kind) for name, kind in kinds.items()}
        try:
            self.design = Design(**{name: value for name, value in asked.items() if value is not None})
        except HubError as error:
            raise pytest.UsageError(str(error)) from None

    def _given(self, name: str) -> Any:
        return self._config.getoption(f"errorhub_{name}") or self._config.getini(f"errorhub_{name}")

    def _get(self, name: str, kind: Callable[[Any], Value]) -> Value | None:
        try:
            return None if (given := self._given(name)) in (None, "") else kind(given)
        except (ValueError, TypeError) as error:
            raise pytest.UsageError(f"errorhub_{name} has a wrong value: {error}.") from None

    def _path(self, name: str) -> Path | None:
        return self._get(name, lambda path: self._folder_of(name) / Path(path).expanduser())

    def _folder_of(self, name: str) -> Path:
        if self._config.getoption(f"errorhub_{name}") or not self._config.inipath:
            return self._config.invocation_params.dir
        return self._config.inipath.parent


class Cases:
    """The plugin of a run that has cases. Under pytest-xdist each worker has one, and only the controller's posts."""

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.settings = config, Settings(config)
        self.collects = False  # an item for each case, which runs the agent's command
        self.results: list[CaseResult] = []
        self._receipt: list[str] = []

    def loaded(self) -> tuple[suite.Suite, dict[str, str]]:
        """The cases and the stand-ins. Without them collection fails, which no `-k` turns into a pass."""
        if isinstance(self._loaded, HubError):
            raise pytest.Collector.CollectError(f"Error Hub's cases were not run. {line(str(self._loaded))}")
        return self._loaded

    @functools.cached_property
    def _loaded(self) -> tuple[suite.Suite, dict[str, str]] | HubError:
        asked = self.settings
        try:
            found = suite.load(asked.cases, (), asked.project, asked.tapes, asked.posts)
            return found, suite.read_stand_ins(asked.stand_ins)
        except HubError as error:
            return error

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        if self.config.getoption("no_errorhub"):
            values = [pytest.param(None, id="cases", marks=pytest.mark.skip(reason="--no-errorhub"))]
        else:
            values = [pytest.param(case, id=_name(case), marks=marks) for case, marks in self.marked()]
        metafunc.parametrize(FIXTURE, values, indirect=True)

    def marked(self) -> Iterator[tuple[Case, list[pytest.MarkDecorator]]]:
        found, _ = self.loaded()
        for case in sorted([*found.cases, *found.off], key=lambda case: case["id"]):  # alike in every worker
            yield case, [pytest.mark.errorhub, *([] if case["on"] else [OFF])]

    def check(self, item: pytest.Item, case: Case, trial: Callable[[suite.Task], Trial], jobs: int | None) -> None:
        """Fails the item unless the case passes."""
        __tracebackhide__ = True
        (found, stand_ins), asked, result = self.loaded(), self.settings, Result(case)
        # Every worker collects the whole suite, whatever share of it it runs.
        size = sum(map(_runs_a_case, item.session.items)) or 1
        tapes = found.tapes if isinstance(trial, CommandTrials) and not asked.no_tapes else {}
        Runner(asked.design, size, tapes, stand_ins, asked.allow_crashes, asked.keep).run([result], trial, jobs)
        self.results.append(result.posted())
        item.user_properties += [(f"errorhub_{name}", value) for name, value in result.posted().items()]
        if result.status != "passed":
            lines = [f"{result.status.capitalize()}. {result.summary}", f"Title: {result.name}", *result.details]
            pytest.fail("\n".join([*lines, *(f"Warning: {warning}" for warning in result.warnings)]), pytrace=False)
        for warning in result.warnings:
            item.warn(pytest.PytestWarning(f"Error Hub: {warning}"))

    def finish(self) -> None:
        if (worker_output := getattr(self.config, "workeroutput", None)) is not None:
            worker_output[WORKER_OUTPUT] = self.results
        elif self.results and self.settings.posts:
            commit = self.settings.commit or current_commit(self.config.rootpath)
            try:
                self._receipt = posting.receipt(posting.post(self.results, self.settings.release, commit))
            except HubError as error:
                # As a report, it reaches the exit code, the last line and the JUnit file alike.
                report = pytest.CollectReport("errorhub::results", "failed", line(str(error)), [])
                with contextlib.suppress(pytest.Session.Failed):
                    self.config.hook.pytest_collectreport(report=report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if self.collects and isinstance(collector, pytest.Session) and report.passed:
            report.result.append(CaseCollector.from_parent(collector, name="errorhub", nodeid="errorhub", cases=self))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        is_checked = any(name == "errorhub_status" for name, _ in item.user_properties)
        if report.when == "call" and report.passed and _runs_a_case(item) and not is_checked:
            report.outcome, report.longrepr = "failed", f"The test never called {FIXTURE}.check(agent)."

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for said in self._receipt:
            terminalreporter.write_line(f"Error Hub: {line(said)}")


class BoundCase:
    """What the fixture `errorhub_case` gives."""

    def __init__(self, cases: Cases, case: Case, item: pytest.Item) -> None:
        self.case, self._cases, self._item = case, cases, item

    def check(self, agent: Callable[..., object]) -> None:
        """Calls `agent(input)` as often as it takes, and fails the test unless the case passes."""
        __tracebackhide__ = True
        jobs = self._cases.settings.jobs
        self._cases.check(self._item, self.case, FunctionTrials(agent), None if jobs == 1 else jobs)


class CaseCollector(pytest.Collector):
    def __init__(self, *, cases: Cases, **node: Any) -> None:
        super().__init__(**node)
        self.cases = cases

    def collect(self) -> Iterator[pytest.Item]:
        asked = self.cases.settings
        try:
            with contextlib.chdir(asked.agent_folder):
                codes = (0, *(asked.exit_codes or ()))
                agent = CommandTrials(asked.agent or "", asked.timeout or TIMEOUT_SECONDS, codes)
        except HubError as error:
            raise self.CollectError(str(error)) from None
        for case, marks in self.cases.marked():
            item = CaseItem.from_parent(self, name=_name(case), cases=self.cases, case=case, agent=agent)
            for mark in marks:
                item.add_marker(mark)
            yield item


class CaseItem(pytest.Item):
    def __init__(self, *, cases: Cases, case: Case, agent: CommandTrials, **node: Any) -> None:
        super().__init__(**node)
        self.cases, self.case, self.agent = cases, case, agent

    def runtest(self) -> None:
        with contextlib.chdir(self.cases.settings.agent_folder):
            self.cases.check(self, self.case, self.agent, self.cases.settings.jobs or JOBS)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _name(case: Case) -> str:
    """Words of the title and the id, so that `-k` finds it by either."""
    words = "-".join(re.findall(r"\w+", case["title"].lower()))[:60].rstrip("-")
    return f"{words or 'case'}-{files.stem(case['id']).removeprefix(files.PREFIX)}"


def _runs_a_case(item: pytest.Item) -> bool:
    has_case = isinstance(item, CaseItem) or FIXTURE in getattr(item, "fixturenames", ())
    return has_case and not item.get_closest_marker("skip")
