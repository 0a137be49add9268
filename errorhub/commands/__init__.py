import click

from errorhub.commands import access, llm, recognizers, redaction, running, upkeep


@click.group(
    commands=[
        *running.COMMANDS,
        *access.COMMANDS,
        *redaction.COMMANDS,
        *recognizers.COMMANDS,
        *llm.COMMANDS,
        *upkeep.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="errorhub")
def errorhub() -> None:
    """Run and administer an Error Hub. Settings are environment variables; see docs/operating.md."""
