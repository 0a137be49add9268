"""Commands for redaction."""

from typing import BinaryIO

import click
from django.conf import settings

from apps.core import json_text
from apps.core.text import counted
from apps.core.validation import validated
from apps.incidents import policies
from apps.ingest import reredaction
from apps.redaction.policy import Profile
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from errorhub.commands.output import fetch_model, print_table
from errorhub.runtime.database import open_hub


def read_terms(file: BinaryIO | None) -> list[str] | None:
    """Terms come from files, because a command line ends up in the shell's history."""
    if file is None:
        return None
    return [line for line in json_text.decode(file.read(), "The file of terms").splitlines() if line.strip()]


@click.command()
@click.argument("name", metavar="TEAM/PROJECT")
@click.option("--profile", type=click.Choice([profile.value for profile in Profile]))
@click.option("--allow", type=click.File("rb"), help="A file of terms that are never hidden, one a line.")
@click.option("--deny", type=click.File("rb"), help="A file of terms that are always hidden; - reads standard input.")
def redaction(name: str, profile: str | None, allow: BinaryIO | None, deny: BinaryIO | None) -> None:
    """Show or change how a project is redacted. A file replaces the terms before it."""
    sent = {"profile": profile, "allow": read_terms(allow), "deny": read_terms(deny)}
    asked = validated(policies.PolicyChange, sent, "The policy")
    with open_hub():
        project = projects.get(name)
        if profile == Profile.STRICT:
            fetch_model(settings.NAME_TRANSFORMER)
        if profile or allow or deny:
            policies.change(Actor.operator(project.team), project, asked)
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
        chosen = [projects.get(name)] if name else Project.objects.select_related("team")
        total = sum(reredaction.queue_project(Actor.operator(project.team), project) for project in chosen)
        click.echo(f"Queued {counted(total, 'incident')}. The workers go through them while the hub is running.")


COMMANDS = [redaction, redact_again]
