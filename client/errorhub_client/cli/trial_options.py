"""The options of `ehub verify` and `ehub repair` that say how the agent is rerun and judged."""

import math
import shlex
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args

import click

from errorhub_client.cli.options import together
from errorhub_client.replay.plan import Intervention
from errorhub_client.trials.equivalence import MOST_PAIRS

FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
POSITIVE = click.FloatRange(0, min_open=True)
NEEDS_AN_EDIT = ("repair", "reattribute", "inject")
RATES = ("recurred", "passed")
LABEL_LENGTH = 200  # the hub's limit, which must not be met only after all the trials


@dataclass
class Options:
    agent: str | None = None
    exit_code: tuple[int, ...] = ()
    timeout: float = 600
    proxy: bool | None = None
    recurred: str | None = None
    recurred_if: tuple[str, ...] = ()
    case: str | None = None
    stand_ins: Path | None = None
    passed: str | None = None
    passed_if: tuple[str, ...] = ()
    tape: Path | None = None
    anchor: int | None = None
    volatile: tuple[str, ...] = ()
    uncertified: bool = False
    certify: str | None = None
    certify_by: str | None = None
    margin: float | None = None
    certify_trials: int | None = None
    jobs: int = 1
    keep_traces: int = 0
    release: str | None = None
    commit: str | None = None
    # The rest belong to `ehub verify` alone.
    control_agent: str | None = None
    control_commit: str | None = None
    deliver: Literal["directive", "data"] | None = None
    control_only: bool = False
    runner: str | None = None
    source: Path | None = None
    intervention: Intervention = "agent"
    edit: str | None = None
    undo_effects: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        edits, compares = self.intervention != "agent", self.certify or self.certify_by
        ways = [self.control_agent, self.control_commit, self.deliver, edits]
        faults = {
            "Give one of --agent and --runner.": bool(self.agent) == bool(self.runner),
            "Give one of --recurred and --recurred-if, or a --case.": _given(self.recurred, self.recurred_if, self.case)
            != 1,
            "Give at most one of --passed and --passed-if.": self.passed and self.passed_if,
            "--stand-ins goes with --case.": self.stand_ins and not self.case,
            "--tape and --exit-code go with --agent.": (self.tape or self.exit_code) and self.runner,
            "--proxy, --deliver, --control-agent and --control-commit go with --agent.": self.runner
            and (self.proxy or any(ways[:3])),
            "--source goes with --runner.": self.source and self.agent,
            "--undo-effects goes with an edit of the history.": self.undo_effects and not edits,
            "To start a command from an anchor, give the --tape.": self.agent
            and self.anchor is not None
            and not self.tape,
            "To edit the history, give the --tape.": edits and not self.tape,
            f"--edit goes with {', '.join(NEEDS_AN_EDIT)}.": (self.intervention in NEEDS_AN_EDIT) != bool(self.edit),
            "Give at most one of --control-agent, --control-commit, --deliver and --intervention.": _given(*ways) > 1,
            "--control-agent must be the agent without the fix, and it is the same as --agent.": self.control_agent
            and self.control_agent.split() == (self.agent or "").split(),
            "A directive is delivered by the proxy.": self.deliver == "directive" and self.proxy is False,
            "--volatile and --certify go with a --tape.": (self.volatile or compares) and not self.tape,
            "Give at most one of --certify and --certify-by.": self.certify and self.certify_by,
            "--certify and --certify-by need a --margin: the difference that you would accept.": compares
            and not self.margin,
            "--margin and --certify-trials go with --certify or --certify-by.": not compares
            and (self.margin or self.certify_trials),
            "--margin must be a finite number.": not math.isfinite(self.margin or 0),
            "The --margin of a rate is a share below 1, such as 0.2.": self.certify in RATES
            and (self.margin or 0) >= 1,
            "--certify passed needs --passed or --passed-if.": self.certify == "passed"
            and not (self.passed or self.passed_if),
            f"--release and --commit hold up to {LABEL_LENGTH} characters.": any(
                len(label or "") > LABEL_LENGTH for label in (self.release, self.commit)
            ),
        }
        if fault := next((fault for fault, holds in faults.items() if holds), None):
            raise click.UsageError(fault)

    def as_typed(self) -> str:
        """Those that differ from their defaults, for a command line."""
        words = []
        for field in fields(self):
            name, value = field.name.replace("_", "-"), getattr(self, field.name)
            if value != field.default and isinstance(value, bool):
                words.append(f"--{name}" if value else f"--no-{name}")
            elif value != field.default:
                words += [
                    word for one in (value if isinstance(value, tuple) else [value]) for word in (f"--{name}", str(one))
                ]
        return shlex.join(words)


def _given(*values: object) -> int:
    return sum(map(bool, values))


shared = together(
    click.option("--exit-code", type=int, multiple=True, help="Another exit code of the agent that is no crash."),
    click.option("--timeout", type=POSITIVE, default=600, show_default=True, help="Seconds a run."),
    click.option("--proxy/--no-proxy", default=None, help="With no tape, take the trace from its model calls."),
    click.option("--recurred", metavar="COMMAND", help="Exits with 0 if the failure came back, and with 1 if not."),
    click.option("--recurred-if", metavar="FIELD~REGEX", multiple=True, help="It came back if one step matches all."),
    click.option("--case", metavar="CASE", help="Take the input and the check from a regression case, or its file."),
    click.option("--stand-ins", type=FILE, help="JSON that gives text for the case's placeholders."),
    click.option("--passed", metavar="COMMAND", help="Exits with 0 if the task passed, and with 1 if not."),
    click.option("--passed-if", metavar="FIELD~REGEX", multiple=True, help="It passed if one step matches all."),
    click.option("--tape", type=FILE, help="Replay this recording up to the anchor."),
    click.option(
        "--anchor", type=click.IntRange(0), help="The step to start from. With a tape, by default the guilty one."
    ),
    click.option(
        "--volatile", metavar="FIELD[~REGEX]", multiple=True, help="What may differ from the tape, such as a date."
    ),
    click.option("--uncertified", is_flag=True, help="Go on even if the replay gets no certificate."),
    click.option(
        "--certify", type=click.Choice([*RATES, "steps"]), help="Certify by comparing restored and live runs on this."
    ),
    click.option("--certify-by", metavar="COMMAND", help="Or on the number that this prints last."),
    click.option("--margin", type=POSITIVE, help="The difference in that metric's mean that you accept."),
    click.option("--certify-trials", type=click.IntRange(1, MOST_PAIRS), help="Pairs of a live and a restored run."),
    click.option("--jobs", "-j", type=click.IntRange(1, 64), default=1, show_default=True, help="Runs at once."),
    click.option(
        "--keep-traces", type=click.IntRange(0, 50), default=0, help="Send the hub so many traces of each arm."
    ),
    click.option("--release", help="The release that the agent is of."),
    click.option("--commit", help="The commit that it is of. By default, the current one."),
    click.option("--yes", "-y", is_flag=True, help="Do not ask first."),
)

of_verify = together(
    click.option("--agent", metavar="COMMAND", help="Runs your agent once."),
    click.option("--control-agent", metavar="COMMAND", help="If the fix is in the code: runs the agent without it."),
    click.option("--control-commit", metavar="REVISION", help="Or the commit without it, where --agent is run too."),
    click.option(
        "--deliver",
        type=click.Choice(["directive", "data"]),
        help="Or the fix goes in the system prompt, or in $ERRORHUB_FIX.",
    ),
    click.option("--control-only", is_flag=True, help="Only measure how often the failure comes back."),
    click.option(
        "--runner", metavar="URL", help="An AgentDebugX runner instead. Its token is in ERRORHUB_RUNNER_TOKEN."
    ),
    click.option("--source", type=FILE, help="The original run, for the runner. By default, the hub's redacted copy."),
    click.option("--intervention", type=click.Choice(get_args(Intervention)), default="agent", show_default=True),
    click.option("--edit", help="The anchor's new result as JSON or text, its new speaker, or the text to inject."),
    click.option("--undo-effects", is_flag=True, help="Also take back what the edited step did to the environment."),
    click.option("--seed", type=int, help="Repeats the trials' seeds and order. The hub counts the same seed once."),
)
