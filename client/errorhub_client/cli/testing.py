"""`ehub test` and `ehub cases pull`."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from errorhub_client.cases import Case, CaseStatus
from errorhub_client.cli import output
from errorhub_client.cli.options import project_option
from errorhub_client.client import Client
from errorhub_client.errors import HubError
from errorhub_client.regression import files, junit, posting, running, suite, trials
from errorhub_client.regression.results import WORST_FIRST, Result, line, worst
from errorhub_client.regression.sequential import MOST_TRIALS, Design
from errorhub_client.regression.trials import JOBS, TIMEOUT_SECONDS
from errorhub_client.shapes import JsonObject
from errorhub_client.trials.versions import current_commit

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

EXIT_CODES: dict[CaseStatus, int] = {
    "regressed": output.FAILS,
    "crashed": HubError.exit_code,
    "undecided": output.NOTHING_FOUND,
    "passed": 0,
}
STYLES: dict[CaseStatus, str] = {"regressed": "bold red", "crashed": "red", "undecided": "yellow", "passed": "green"}


@dataclass
class Options:
    names: tuple[str, ...]
    agent: str | None
    on: tuple[Path, ...]
    cases: Path | None
    project: str | None
    tapes: Path | None
    tape: Path | None
    no_tapes: bool
    stand_ins: Path | None
    jobs: int
    timeout: float
    exit_code: tuple[int, ...]
    allow_crashes: bool
    regressed_rate: float
    miss_rate: float
    false_alarm_rate: float
    max_trials: int
    junit: Path | None
    keep: Path | None
    post: bool | None
    release: str | None
    commit: str | None
    as_json: bool

    def __post_init__(self) -> None:
        faults = {
            "Give one of --agent and --on.": bool(self.agent) == bool(self.on),
            "--project goes with the hub's cases, and not with --cases.": self.project and self.cases,
            "Give at most one of --tape, --tapes and --no-tapes.": sum(map(bool, self._tape_options)) > 1,
            "--tape, --tapes, --keep and --post go with --agent.": self.on
            and (self.tape or self.tapes or self.keep or self.post),
        }
        if fault := next((fault for fault, holds in faults.items() if holds), None):
            raise click.UsageError(fault)
        try:
            self.design = Design(self.regressed_rate, self.miss_rate, self.false_alarm_rate, self.max_trials)
        except HubError as error:
            raise click.UsageError(str(error)) from None

    @property
    def _tape_options(self) -> tuple[object, ...]:
        return self.tape, self.tapes, self.no_tapes

    @property
    def posts(self) -> bool:
        return not (self.cases or self.on) if self.post is None else self.post


@dataclass
class Report:
    """What is known so far, which is written out however the run ends."""

    results: list[Result] = field(default_factory=list)
    off: list[Case] = field(default_factory=list)
    url: str | None = None
    error: str | None = None


@click.command()
@click.argument("names", metavar="[CASE]...", nargs=-1)
@click.option("--agent", metavar="COMMAND", help="Runs your agent once. An argument {input} becomes the case's input.")
@click.option("--on", type=FILE, multiple=True, help="Instead, check this tape or these chat messages.")
@click.option("--cases", type=click.Path(path_type=Path), help="Run pulled cases, with no hub.")
@project_option
@click.option("--tapes", type=FOLDER, help="Holds case-ID.tape.json files. By default, the folder of --cases.")
@click.option("--tape", type=FILE, help="The tape of the one case that runs.")
@click.option("--no-tapes", is_flag=True, help="Run every case from its beginning.")
@click.option("--stand-ins", type=FILE, help="A JSON object with a text for each placeholder.")
@click.option("--jobs", "-j", type=click.IntRange(1, 256), default=JOBS, show_default=True, help="Trials at once.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=TIMEOUT_SECONDS,
    show_default=True,
    help="For a trial.",
)
@click.option("--exit-code", type=int, multiple=True, help="Another exit code of the agent that is no crash.")
@click.option("--allow-crashes", is_flag=True, help="Count a crash as a recurrence, and do not fail its case at once.")
@click.option("--regressed-rate", default=Design.regressed_rate, show_default=True, help="The rate to catch.")
@click.option("--miss-rate", default=Design.miss_rate, show_default=True, help="How often such a case may pass.")
@click.option(
    "--false-alarm-rate", default=Design.false_alarm_rate, show_default=True, help="How often a healthy suite may fail."
)
@click.option("--max-trials", default=Design.max_trials, show_default=True, help=f"For a case, up to {MOST_TRIALS}.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write JUnit XML here.")
@click.option("--keep", type=FOLDER, help="Keep the trace and the output of failing trials here, unredacted.")
@click.option("--post/--no-post", default=None, help="Send the hub the results. By default, if the cases came from it.")
@click.option("--release", envvar="ERRORHUB_RELEASE", help="Of the agent. By default, ERRORHUB_RELEASE.")
@click.option("--commit", help="By default, what git has checked out.")
@output.json_option
def test(**given: Any) -> None:
    """Run the project's regression cases against your agent, here. Its tools really run.

    \b
    Exit codes: 0 all passed, 6 a case regressed, 1 a case crashed or could not run,
    3 a case is undecided or there are none, 4 not signed in, 5 the hub does not answer.
    """
    options, report, began = Options(**given), Report(), time.monotonic()
    options.commit = options.commit or current_commit()
    if options.junit:  # if the process is killed, no earlier report is left to speak for it
        junit.write(options.junit, [], [], {}, 0, "The run did not finish.")
    try:
        _run(options, report)
        if options.posts:
            run = posting.post([result.posted() for result in report.results], options.release, options.commit)
            report.url = run["url"]
            for said in posting.receipt(run):
                output.note(line(said))
    except BaseException as error:
        report.error = "The run was interrupted." if isinstance(error, KeyboardInterrupt) else str(error) or repr(error)
        if not isinstance(error, HubError) or all(result.status != "regressed" for result in report.results):
            raise
        output.complain(report.error)  # and the regression sets the exit code
    finally:
        if options.junit:
            about = {"release": options.release, "commit": options.commit, "url": report.url}
            junit.write(options.junit, report.results, report.off, about, time.monotonic() - began, report.error)
        if options.as_json:
            output.show_json(_as_json(report))
    raise click.exceptions.Exit(EXIT_CODES[worst(result.status for result in report.results)])


def _run(options: Options, report: Report) -> None:
    stand_ins = suite.read_stand_ins(options.stand_ins)
    agent = trials.CommandTrials(options.agent, options.timeout, (0, *options.exit_code)) if options.agent else None
    runs = {path: trials.parsed(path.read_bytes(), str(path)) for path in options.on}
    chosen = suite.load(options.cases, options.names, options.project, options.tapes, options.posts)
    report.off, show = chosen.off, (lambda _: None) if options.as_json else _show
    if agent:
        runner = running.Runner(
            options.design, len(chosen.cases), _tapes(options, chosen), stand_ins, options.allow_crashes, options.keep
        )
        report.results = [Result(case) for case in chosen.cases]
        _run_agent(runner, agent, options.jobs, report.results, show)
    else:
        report.results = [running.on_runs(case, runs) for case in chosen.cases]
        for result in report.results:
            show(result)
    if not options.as_json:
        output.show("", _totals(report))


def _tapes(options: Options, chosen: suite.Suite) -> dict[str, Path]:
    if options.tape and len(chosen.cases) > 1:
        raise click.UsageError("--tape is the tape of one case. Name that case, or give a folder with --tapes.")
    return {chosen.cases[0]["id"]: options.tape} if options.tape else {} if options.no_tapes else chosen.tapes


def _run_agent(
    runner: running.Runner,
    agent: trials.CommandTrials,
    jobs: int,
    results: Sequence[Result],
    show: Callable[[Result], None],
) -> None:
    taped = sum(result.case["id"] in runner.tapes for result in results)
    cases = output.counted(len(results), "case") + (f", {taped} from a tape" if taped else "")
    output.note(f"Running {cases}, up to {output.counted(jobs, 'trial')} at once. The agent's tools really run.")
    with output.progress() as progress:
        bar = progress.add_task("Starting", total=len(results))

        def count_trials() -> None:
            progress.update(bar, description=output.counted(sum(len(result.trials) for result in results), "trial"))

        def end(result: Result) -> None:
            progress.advance(bar)
            if not progress.disable:
                progress.stop()  # or the bar would be drawn over the result
            show(result)
            progress.start()

        runner.run(results, agent, jobs, count_trials, end)


def _show(result: Result) -> None:
    status = Text(f"{result.status:<10}", STYLES[result.status])
    details = [] if result.status == "passed" else [Text(f"{'':<10}{detail}") for detail in result.details]
    warnings = [Text(f"{'':<10}Warning: {warning}", "yellow") for warning in result.warnings]
    output.show(Text.assemble(status, result.name, ": ", result.summary), *details, *warnings)


def _totals(report: Report) -> Text:
    counts = Counter(result.status for result in report.results)
    parts = [f"{counts[status]} {status}" for status in WORST_FIRST if counts[status]]
    parts += [f"{len(report.off)} off"] if report.off else []
    spent = output.counted(sum(len(result.trials) for result in report.results), "trial")
    return Text(f"{', '.join(parts)}, in {spent}.", STYLES[worst(counts)])


def _as_json(report: Report) -> JsonObject:
    def described(result: Result) -> JsonObject:
        failures = [trial for trial in result.trials if trial.outcome != "clean"]
        return {
            **result.posted(),
            "title": result.case["title"],
            "url": result.case["url"],
            "summary": result.summary,
            "failures": [{"outcome": one.outcome, "step": one.step, "reason": one.reason} for one in failures],
            "warnings": result.warnings,
            "kept": list(map(str, result.kept)),
        }

    return {
        "passed": not report.error and all(result.status == "passed" for result in report.results),
        "error": report.error,
        "url": report.url,
        "results": list(map(described, report.results)),
        "off": [case["id"] for case in report.off],
    }


@click.command("pull")
@click.argument("folder", type=FOLDER)
@project_option
@click.option("--keep-gone", is_flag=True, help="Only report the files of cases that the hub no longer has.")
@output.json_option
def pull_cases(folder: Path, project: str | None, keep_gone: bool, as_json: bool) -> None:
    """Write the project's cases to a folder, for `ehub test --cases` to run with no hub."""
    with Client() as hub:
        cases = list(hub.cases(project))
        name = cases[0]["project"] if cases else project or hub.status()["project"]
    pulled = files.pull(cases, name, folder, keep_gone)
    if as_json:
        output.show_json({kind: list(map(str, paths)) for kind, paths in vars(pulled).items()})
        return
    sentences = {
        "Added {}": pulled.added,
        "Updated {}": pulled.changed,
        "Kept {}, though its case is gone from the hub" if keep_gone else "Removed {}, whose case is gone": pulled.gone,
        "Left {}, which is not a pulled case of this project": pulled.foreign,
        "Left {}, a tape with no case": pulled.stray_tapes,
    }
    for sentence, paths in sentences.items():
        for path in paths:
            output.show(output.text(sentence.format(path)))
    output.show(output.text(f"{name} has {output.counted(len(cases), 'case')}, {len(pulled.unchanged)} unchanged."))
