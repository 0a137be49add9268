import secrets
import shutil

from errorhub_client import Client
from tests.support.hub import Hub
from tests.support.receivers import Receiver
from tests.support.runs import run


def test_after_a_rotation_all_still_matches_and_each_backup_takes_its_own_key(postgres, tmp_path):
    sent = run("Mailed pat@example.com about the heron.", trace_id="t1") | {"tags": {"release": "1.0"}}
    with Receiver() as hook, Hub(ERRORHUB_ALERT_HOSTS="127.0.0.1") as hub:
        token, key = hub.output("token", "acme/runs"), hub.data_dir / "secret.key"
        client = Client(hub.start().url, token)
        client.request("PATCH", "redaction/policy", {"deny": ["heron"]})
        [incident] = client.push(sent)["incidents"]
        channel = client.add_channel("webhook", hook.url, rules=[])
        placeholder = next(client.steps(incident))["output"].split()[1]
        hub.output("backup", tmp_path / "before.dump")
        assert "stop every process" in hub.command("rotate-key").stderr
        hub.stop()
        waiting = Client(hub.start("web").url, token).upload(run("The heron waits."))
        hub.stop()

        first = key.read_text()
        assert "Earlier backups need the old key" in hub.output("rotate-key")
        [old] = hub.data_dir.glob("secret.key.*")
        assert (old.read_text(), key.read_text() != first, key.stat().st_mode & 0o077) == (first, True, 0)
        shutil.move(old, tmp_path / "first.key")

        # Again, as if it had been cut off between the database and the key's file.
        (tmp_path / "third.key").write_text(secrets.token_hex(32))
        second, hub.environment["ERRORHUB_SECRET_KEY"] = key.read_text(), key.read_text()
        assert "--new-key" in hub.command("rotate-key").stderr
        hub.output("rotate-key", "--new-key", tmp_path / "third.key")
        assert "another key" in hub.command("teams").stderr
        del hub.environment["ERRORHUB_SECRET_KEY"]
        shutil.copy(tmp_path / "third.key", hub.data_dir / "secret.key.new")

        client = Client(hub.start().url, token)
        assert key.read_text() not in (first, second)
        [waited] = client.wait_for(waiting["id"])["incidents"]
        assert "heron" not in str(client.bundle(waited))
        assert (client.push(sent)["incidents"], client.incident(incident)["occurrences"]) == ([incident], 1)
        assert client.request("POST", f"incidents/{incident}/notes", {"text": "pat@example.com"})["text"] == placeholder
        assert client.test_channel(channel["id"])["status"] == "sent"
        hub.output("backup", tmp_path / "after.dump")
        hub.stop()

        for backup, right, wrong in (("before", tmp_path / "first.key", key), ("after", key, tmp_path / "first.key")):
            with Hub() as other:
                assert "another key" in other.command("restore", tmp_path / f"{backup}.dump", "--key", wrong).stderr
                other.output("restore", tmp_path / f"{backup}.dump", "--key", right)
                assert "acme/runs" in other.output("redaction", "acme/runs")  # which opens the sealed terms
