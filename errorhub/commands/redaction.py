"""Commands for redaction."""

from typing import BinaryIO

import click
from django.conf import settings

from apps.core import json_text
from apps.core.text import counted
from apps.core.validation import validated
from apps.incidents import policies
from apps.redaction.policy import Profile
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.usecases.redaction import change_policy, redact_project
from errorhub.commands.output import print_table
from errorhub.runtime.database import open_hub
from errorhub.runtime.model_setup import fetch_model


def read_terms(file: BinaryIO) -> list[str]:
    """Terms come from files, because a command line ends up in the shell's history."""
    return [line for line in json_text.decode(file.read(), "The file of terms").splitlines() if line.strip()]


@click.command()
@click.argument("name", metavar="TEAM/PROJECT")
@click.option("--profile", type=click.Choice([profile.value for profile in Profile]))
@click.option("--allow", type=click.File("rb"), help="A file of terms that are never hidden, one a line.")
@click.option("--deny", type=click.File("rb"), help="A file of terms that are always hidden; - reads standard input.")
@click.option("--add-deny", type=click.File("rb"), help="Like --deny, but the terms are added to the list.")
@click.option("--remove-deny", type=click.File("rb"), help="Like --deny, but the terms are taken off the list.")
def redaction(name: str, profile: str | None, **files: BinaryIO | None) -> None:
    """Show or change how a project is redacted. --allow and --deny replace the terms before them."""
    sent = {"profile": profile} | {field: read_terms(file) for field, file in files.items() if file}
    asked = validated(policies.PolicyChange, sent, "The policy")
    with open_hub():
        project = projects.get(name)
        if profile == Profile.STRICT:
            fetch_model(settings.NAME_TRANSFORMER)
        if profile or any(files.values()):
            change_policy(Actor.operator(project.team), project, asked)
            project.refresh_from_db()
        policy = policies.policy_of(project)
        print_table(
            ["project", "profile", "denied", "allowed"],
            [[project, policy.profile, counted(len(policy.deny), "term"), ", ".join(policy.allow)]],
        )


@click.command("redact-again")
@click.argument("name", metavar="[TEAM/PROJECT]", required=False)
def redact_again(name: str | None) -> None:
    """Redact every stored incident, or one project's, under today's rules and terms."""
    with open_hub():
        chosen = [projects.get(name)] if name else Project.objects.filter(deleted_at=None).select_related("team")
        total = sum(redact_project(Actor.operator(project.team), project) for project in chosen)
        click.echo(f"Queued {counted(total, 'incident')}. The workers go through them while the hub is running.")
