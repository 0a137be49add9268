"""`errorhub serve` from its first start to its last stop."""

import contextlib
import os
import signal
import socket
import stat

import psycopg
import pytest

from tests.support.hub import Hub, eventually, is_running
from tests.support.runs import run

pytestmark = pytest.mark.usefixtures("postgres")


def one_sentence(done):
    assert (done.returncode, done.stdout) == (1, "")
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


@pytest.fixture
def external(postgres, request):
    """The URL of an empty database on a server that the hub did not start."""
    name = f"external_{abs(hash(request.node.name))}"
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield postgres.url.removesuffix("postgres") + name
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_an_accepted_upload_survives_dead_children_and_a_restart_and_ctrl_c_stops_everything():
    with Hub() as hub:
        token = hub.output("token", "acme/runs")
        assert not (hub.data_dir / "postgres/data/postmaster.pid").exists()
        assert stat.S_IMODE((hub.data_dir / "secret.key").stat().st_mode) == 0o600

        processes = hub.start().descendants()
        for pid in [pid for pid, command in processes.items() if "postgres" not in command]:
            with contextlib.suppress(ProcessLookupError):  # the supervisor may have ended its group already
                os.kill(pid, signal.SIGKILL)
        status, upload = hub.send(token, "POST", "uploads", run("sent while no worker was alive"))
        assert status == 202
        eventually(lambda: "starting it again" in hub.log.read_text())
        processes |= hub.descendants()
        assert hub.stop() == 0
        assert [command for pid, command in processes.items() if is_running(pid)] == []

        assert hub.start().finish(token, upload)["status"] == "ready"


def test_with_database_url_the_hub_uses_that_server_and_its_children_die_with_it(external):
    with Hub(DATABASE_URL=external) as hub:
        hub.start().upload(hub.output("token", "acme/runs"), run())
        assert not (hub.data_dir / "postgres").exists()
        with psycopg.connect(external) as connection:
            assert connection.execute("SELECT count(*) FROM incidents_incident").fetchone() == (1,)
        children = hub.descendants()
        hub.process.kill()
        hub.process.wait()
        eventually(lambda: not any(map(is_running, children)))

    with Hub(DATABASE_URL=external) as with_another_key:
        assert "set up with another key" in one_sentence(with_another_key.command("token", "acme/runs"))


def test_a_busy_port_gets_one_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken, Hub() as hub:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in one_sentence(hub.command("serve", "--port", str(port)))


def test_a_server_without_pgvector_gets_one_sentence(external):
    with Hub(DATABASE_URL=f"{external}?options=-c%20extension_control_path%3D/nowhere") as hub:
        assert "has no pgvector" in one_sentence(hub.command("serve", "--port", "0"))


def test_a_database_where_pgvector_cannot_be_enabled_gets_one_sentence(external):
    with psycopg.connect(external, autocommit=True) as connection:
        connection.execute("CREATE ROLE modest LOGIN")
    with Hub(DATABASE_URL=external.replace("//errorhub@", "//modest@")) as hub:
        assert "CREATE EXTENSION vector" in one_sentence(hub.command("serve", "--port", "0"))


def test_a_path_that_postgres_cannot_be_installed_in_gets_one_sentence():
    with Hub() as hub:
        hub.environment["ERRORHUB_DOWNLOADS_DIR"] = str(hub.root / "$HOME")
        assert "set ERRORHUB_DOWNLOADS_DIR to" in one_sentence(hub.command("token", "acme/runs"))


def test_a_failed_download_gets_one_sentence(external):
    with Hub() as hub:
        hub.environment["ERRORHUB_DOWNLOADS_DIR"] = str(hub.root / "downloads")
        assert "Could not download Postgres" in one_sentence(hub.command("serve", "--port", "0"))
        hub.environment["DATABASE_URL"] = external
        assert "Could not download the model" in one_sentence(hub.command("serve", "--port", "0"))


@pytest.mark.parametrize(
    ("environment", "sentence"),
    [
        ({"ERRORHUB_ALERT_HOSTS": "10.0.0.0/8, chat.internal:8065"}, "ERRORHUB_ALERT_HOSTS takes host names"),
        ({"ERRORHUB_SMTP_URL": "smtps://hub:hunter2@127.0.0.1"}, "ERRORHUB_SMTP_URL must start with"),
        ({"DATABASE_URL": "postgresql://app:hunter2@127.0.0.1:9/hub"}, "Could not connect to the database"),
        ({"DATABASE_URL": "sqlite:///hub.db"}, "runs on Postgres only"),
        ({"ERRORHUB_MAX_STEPS": "many"}, "ERRORHUB_MAX_STEPS must be a whole number"),
        ({"ERRORHUB_URL": "hub.example.com"}, "must look like https://"),
        ({"ERRORHUB_DATA_DIR": "/dev/null/hub"}, "Cannot use the data folder"),
    ],
)
def test_a_bad_setting_gets_one_sentence(environment, sentence):
    with Hub(**environment) as hub:
        done = hub.command("token", "acme/runs")
        assert sentence in one_sentence(done)
        assert "hunter2" not in done.stderr
