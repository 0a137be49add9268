import click

from errorhub.commands import access, administration, evaluating, projects, recognizers, redaction, running, upkeep

MODULES = (access, administration, evaluating, projects, recognizers, redaction, running, upkeep)


@click.group(
    commands=[value for module in MODULES for value in vars(module).values() if isinstance(value, click.Command)],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="errorhub")
def errorhub() -> None:
    """Run and administer an Error Hub. Settings are environment variables; see docs/operating.md."""
