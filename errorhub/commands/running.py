"""Commands that run the hub."""

import contextlib
from collections.abc import Iterator

import click
from django.conf import settings
from django.core.management import execute_from_command_line

from apps.core.addresses import hub_url
from apps.core.models import Installation
from apps.retrieval.index import spaces
from apps.retrieval.models import Space
from apps.usecases import members
from apps.usecases.teams import ensure_team
from errorhub import paths
from errorhub.demo import loading
from errorhub.runtime import supervisor
from errorhub.runtime.children import Child
from errorhub.runtime.database import open_hub
from errorhub.runtime.model_setup import fetch_model, prepare_embedding_model
from errorhub.runtime.postgres import EmbeddedPostgres

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, envvar="ERRORHUB_PORT"
)
host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, envvar="ERRORHUB_HOST", help="The address to bind."
)
grpc_option = click.option(
    "--grpc-port",
    type=click.IntRange(0, 65535),
    envvar="ERRORHUB_GRPC_PORT",
    help="Also take OTLP over gRPC on this port. The usual one is 4317.",
)


@click.command()
@port_option
@host_option
@grpc_option
def serve(host: str, port: int, grpc_port: int | None) -> None:
    """Start the database, the web server and the workers. Ctrl-C stops them all."""
    _serve(host, port, grpc_port, whole=True)


@click.command()
@port_option
@host_option
@grpc_option
def web(host: str, port: int, grpc_port: int | None) -> None:
    """Start only the web server. Any number can share one database."""
    _serve(host, port, grpc_port, whole=False)


@click.command()
def worker() -> None:
    """Start only the workers. Any number can share one database."""
    supervisor.interrupt_on_signals()
    with contextlib.suppress(KeyboardInterrupt), open_hub() as postgres:
        _prepare_embedding_models()
        supervisor.supervise(None, postgres, lambda: click.echo("The workers are running."))
    click.echo("Stopped.", err=True)


@click.command()
def migrate() -> None:
    """Bring the database up to this release and its embedding model. Run it once before `web` and `worker`."""
    with open_hub():
        if link := _adopt(hub_url()):
            click.echo(link)
    click.echo("The database is up to date.", err=True)


def _serve(host: str, port: int, grpc_port: int | None, whole: bool) -> None:
    supervisor.interrupt_on_signals()
    with contextlib.suppress(KeyboardInterrupt), supervisor.listen(host, port) as listener, _opened() as postgres:
        url = settings.PUBLIC_URL or f"http://{supervisor.local_address(listener)}"
        grpc = None if grpc_port is None else supervisor.free_address(host, grpc_port, "--grpc-port")
        link = _adopt(url) if whole else None
        _prepare_embedding_models()

        def announce() -> None:
            if grpc:
                click.echo(f"OTLP over gRPC is taken at {grpc.local}")
            click.echo(f"Error Hub is running at {url} with its data in {settings.DATA_DIR}")
            if link:
                click.echo(link)

        click.echo(f"Starting the web server{' and the workers' if whole else ''}...", err=True)
        supervisor.supervise(listener, postgres, announce, workers=whole, grpc=grpc)
    click.echo("Stopped.", err=True)


@contextlib.contextmanager
def _opened() -> Iterator[EmbeddedPostgres | None]:
    """At a first start, the model is fetched and exported while the database is made."""
    paths.prepare_data_dir(with_key=False)
    meanwhile = Child("model's set-up", "model_setup")
    try:
        with open_hub() as postgres:
            meanwhile.process.join()
            yield postgres
    finally:
        if meanwhile.process.exitcode != 0:
            Child.stop_all([meanwhile])


def _adopt(url: str) -> str | None:
    """Returns what to say while the hub has no administrator."""
    prepare_embedding_model(settings.EMBEDDING_MODEL)
    spaces.adopt_configured_model()
    Installation.objects.update(last_url=url)
    code = members.invite_first_administrator()
    return code and f"Create the first administrator at {url}/join/{code}"


def _prepare_embedding_models() -> None:
    """While the hub moves from one to another, it needs both."""
    for name in dict.fromkeys([settings.EMBEDDING_MODEL, *Space.objects.values_list("model", flat=True)]):
        prepare_embedding_model(name)


@click.command()
@click.option("--strict", is_flag=True, help="Also the model of the strict redaction profile (430 MB).")
def download(strict: bool) -> None:
    """Fetch Postgres and the models now, so that nothing later needs the network."""
    with open_hub():
        prepare_embedding_model(settings.EMBEDDING_MODEL)
        if strict:
            fetch_model(settings.NAME_TRANSFORMER)


@click.command()
@click.argument("team", default="demo")
def demo(team: str) -> None:
    """Load synthetic incidents and runs into a team, by default one named demo."""
    with open_hub():
        prepare_embedding_model(settings.EMBEDDING_MODEL)
        loaded = loading.load(ensure_team(team))
    click.echo(
        f"The team {team} has {loaded} synthetic incidents, and two weeks of runs in its project synthetic-shop. "
        "The administrator owns it; switch to it in the menu."
    )


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run a Django command, such as `changepassword EMAIL`."""
    command = arguments[0] if arguments else "help"
    only_informs = command in ("help", "version") or {"-h", "--help", "--version"} & set(arguments)
    # Migrations that are still being written, or that conflict, must not be applied first.
    with contextlib.nullcontext() if only_informs else open_hub(migrate=command != "makemigrations"):
        execute_from_command_line(["errorhub manage", *arguments])
