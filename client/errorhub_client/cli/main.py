"""The `ehub` command."""

from typing import Any

import click

from errorhub_client.cli import (
    access,
    alerts,
    branches,
    cases,
    categories,
    checks,
    comparing,
    detecting,
    diagnosing,
    editing,
    evaluating,
    experiments,
    exporting,
    finding,
    lessons,
    output,
    privacy,
    problems,
    rates,
    recording,
    recovering,
    repairing,
    runs,
    searches,
    settings,
    shipping,
    teamwork,
    testing,
    transfer,
    verifying,
    verifying_steps,
)
from errorhub_client.errors import HubError

INTERRUPTED = 130


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HubError as error:
            output.complain(str(error))
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            raise  # as under `| head`, which click ends quietly
        except OSError as error:
            output.complain(f"{error.filename}: {error.strerror}.")
            ctx.exit(HubError.exit_code)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="errorhub-client")
def ehub() -> None:
    """Share the failures of LLM agents with an Error Hub, and find the ones like yours.

    \b
    Exit codes: 0 done, 1 refused, crashed or only partly done, 2 wrong usage,
    3 nothing found, not verified or undecided, 4 not signed in, 5 the hub does not answer,
    6 a regression, or a run that is too likely to have failed.
    """


for command in (
    *(access.login, access.mcp),
    *(transfer.push, transfer.convert, transfer.pull, exporting.export),
    *(
        finding.search,
        searches.searches,
        finding.similar,
        finding.show,
        comparing.compare,
        editing.edit,
        diagnosing.diagnose,
    ),
    *(lessons.lesson, lessons.pitfalls),
    *(problems.problems, categories.categories),
    *(alerts.channels, alerts.mail),
    *(runs.runs, runs.outcome, rates.rates, detecting.detect, detecting.review),
    *(evaluating.evaluate, evaluating.evaluations),
    *(checks.checks, checks.rubric),
    *(recording.record, verifying.propose, verifying.verify, verifying_steps.verify_step, repairing.repair),
    *(experiments.experiments, branches.branches, shipping.ship, shipping.shipments),
    *(cases.cases, testing.test),
    *(recovering.recover, recovering.strategies, recovering.manual),
    *(privacy.hide, privacy.redaction, settings.project, privacy.tokens, privacy.audit),
):
    ehub.add_command(command)
for command in (teamwork.assign, teamwork.comment, teamwork.ticket, teamwork.brief):
    problems.problems.add_command(command)
