"""Commands that look after a hub: check it, back it up, restore it, delete from it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click
from django.conf import settings
from django.core.mail import get_connection
from django.db import connection

from apps.alerts.transports import mail
from apps.core import disk, model_files, pooling, replicas
from apps.core.environment import Environment
from apps.core.errors import Refusal, SetupError
from apps.core.text import counted
from apps.ingest.models import Piece
from apps.jobs import health
from apps.jobs.models import Job, Lane
from apps.llm import client
from apps.llm.errors import Failed
from apps.redaction import redactor
from apps.redaction.errors import RedactionFailed
from apps.retrieval.features.embedding import backend_of, embed
from apps.teams import projects
from apps.usecases.projects import delete_project
from apps.usecases.retention import delete_team
from errorhub import paths
from errorhub.commands.access import operator_of
from errorhub.runtime import backups
from errorhub.runtime.database import open_hub


@click.command()
def doctor() -> None:
    """Check the disk, the database, the key, the models, the queue and the LLM. It exits with 1 if any is unwell."""
    faults = 0
    checks = CHECKS | ({"recognisers": _recognizers} if settings.RECOGNIZERS else {})
    checks |= {"mail": _mail} if mail.is_set_up() else {}
    checks |= {name: partial(_replica, name) for name in settings.REPLICAS}
    paths.prepare_data_dir(with_key=False)
    if room := disk.room():  # first, since Postgres may not start on a full one
        faults += room.is_full
        click.echo(
            f"{'FAULT' if room.is_full else 'warn ' if room.is_low else 'ok   '} disk: {room}. {room.trouble}".strip()
        )
    with open_hub():  # which refuses a database, an extension or a key that will not do
        for name, check in checks.items():
            try:
                click.echo(f"ok    {name}: {check()}")
            except (SetupError, Refusal, Failed, RedactionFailed) as fault:
                click.echo(f"FAULT {name}: {fault}")
                faults += 1
    if faults:
        raise click.exceptions.Exit(1)


def _database() -> str:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('server_version'), extversion FROM pg_extension WHERE extname = 'vector'"
        )
        found = "Postgres {} with pgvector {}, migrated".format(*cursor.fetchone())
    return f"{found}, behind a pooler" if pooling.is_pooled(connection) else found


def _replica(name: str) -> str:
    if not replicas.is_current(name):
        raise SetupError("It does not answer, or lacks what was just committed, so the primary answers in its place.")
    return "it has what was just committed"


def _key() -> str:
    if not Environment.read().SECRET_KEY and paths.key_file().stat().st_mode & 0o077:
        raise SetupError(f"Other accounts can read {paths.key_file()}; run chmod 600 on it.")
    return "it is the one that the database was set up with"


def _models() -> str:
    if not model_files.find(settings.EMBEDDING_MODEL):
        raise SetupError(f"{settings.EMBEDDING_MODEL} is missing; `errorhub download` fetches it.")
    dimensions = embed(settings.EMBEDDING_MODEL, ["check"]).shape[1]
    redactor.warm_up()
    model = f"{settings.EMBEDDING_MODEL} ({dimensions} dimensions, {backend_of(settings.EMBEDDING_MODEL)})"
    return f"the redactor and {model} load"


def _recognizers() -> str:
    return f"{settings.RECOGNIZERS} adds {counted(len(redactor.configured_recognizers()), 'recogniser')}"


def _mail() -> str:
    try:
        with get_connection():  # which signs in, and sends nothing
            return f"{settings.EMAIL_HOST} answers"
    except OSError as error:
        raise SetupError(f"The server in ERRORHUB_SMTP_URL cannot be used: {error}") from None


def _queue() -> str:
    if any(map(health.is_stuck, Lane)):
        raise SetupError("Jobs are waiting, and no worker takes them; start `errorhub serve` or `errorhub worker`.")
    return f"{Job.objects.count():,} jobs waiting, {Piece.objects.filter(state=Piece.State.HELD).count():,} runs held"


def _llm() -> str:
    if not settings.LLM_MODEL:
        return "none is set, so only the methods rules and memory work"
    client.greet()
    return f"{settings.LLM_MODEL} answers"


CHECKS: dict[str, Callable[[], str]] = {
    "database": _database,
    "key": _key,
    "models": _models,
    "queue": _queue,
    "LLM": _llm,
}


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole database to a file, while the hub runs. The key is not in it."""
    if not file.parent.is_dir():
        raise SetupError(f"There is no folder {file.parent}.")
    with open_hub():
        backups.write(file)
    key = "ERRORHUB_SECRET_KEY" if Environment.read().SECRET_KEY else paths.key_file()
    click.echo(f"Wrote {file}. To restore it you also need {key}; keep a copy of that somewhere else.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--key", type=click.File("rb"), help="The secret.key of the hub that was backed up.")
def restore(file: Path, key: BinaryIO | None) -> None:
    """Restore a backup into an empty data folder, or an empty database."""
    given = key.read().decode(errors="replace").strip() if key else ""
    known = paths.read_key()
    if not (given or known):
        raise SetupError("A backup needs its hub's key; give --key, or set ERRORHUB_SECRET_KEY.")
    if given and known and given != known:
        raise SetupError("This hub has another key already; restore into a new data folder.")
    settings.SECRET_KEY = given or known
    paths.prepare_data_dir(with_key=False)  # it is kept only once it has opened the backup
    backups.restore(file)
    if not known:
        paths.key_file().touch(0o600)
        paths.key_file().write_text(f"{given}\n")
    with open_hub():  # which migrates a backup of an earlier release
        click.echo("Restored.")


@click.command()
@click.argument("name", metavar="TEAM[/PROJECT]")
@click.confirmation_option(prompt="This deletes its incidents, with all that any team added to them. Go on?")
def delete(name: str) -> None:
    """Delete a project, or a whole team."""
    with open_hub():
        if "/" in name:
            project = projects.get(name)
            delete_project(operator_of(project.team.slug), project)
            click.echo(
                f"The tokens of {project} are revoked, and the workers delete the rest while the hub is running."
            )
        else:
            delete_team(operator_of(name))
            click.echo(f"Deleted {name}.")
