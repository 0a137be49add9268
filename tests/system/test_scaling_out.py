"""A hub on a primary with a streaming replica, and one behind PgBouncer."""

import httpx
import pytest

from errorhub_client import Client
from tests.support import exports, servers
from tests.support.hub import Hub, eventually, kill
from tests.support.runs import report, run
from tests.support.servers import ask

pytestmark = pytest.mark.usefixtures("postgres")

READS_OF = "SELECT coalesce(seq_scan + idx_scan, 0) FROM pg_stat_user_tables WHERE relname = '{}'"


def found(client, text):
    return [result["incident"] for result in client.retrieve(text)["results"]]


def test_a_replica_answers_only_when_it_is_current_and_can_take_over():
    with servers.server() as primary, servers.server(following=primary) as replica:
        both = {"DATABASE_URL": servers.either(primary, replica), "ERRORHUB_REPLICA_URLS": replica.url}
        with Hub(**both) as hub:
            hub.start()
            ours, theirs = (
                Client(hub.url, hub.output("token", f"{team}/runs"), retries=8) for team in ("acme", "globex")
            )
            [ferry] = ours.push(run("The ferry to Arran was overbooked."), visibility="hub")["incidents"]
            [vault] = ours.push(run("The codeword bluebittern opened the vault."))["incidents"]

            def replica_has_read(table, asking):
                return asking() and ask(replica.url, READS_OF.format(table))

            eventually(
                lambda: replica_has_read("retrieval_entry", lambda: found(theirs, "ferry overbooked") == [ferry])
            )
            eventually(lambda: replica_has_read("runs_tally", lambda: ours.rates()["total"]["failed"] == 2))
            assert "ok    replica 1" in hub.output("doctor")

            ask(replica.url, "SELECT pg_wal_replay_pause()")
            eventually(lambda: ask(replica.url, "SELECT pg_get_wal_replay_pause_state()") == "paused")
            ours.request("PATCH", f"incidents/{ferry}", {"visibility": "team"})
            ours.hide(vault, "bluebittern")
            assert ask(replica.url, "SELECT count(*) FROM incidents_incident WHERE visibility = 'hub'") == 1
            assert found(theirs, "ferry overbooked") == []
            assert "bluebittern" not in str(answer := ours.retrieve("the codeword opened the vault"))
            assert answer["results"][0]["incident"] == vault
            assert "The replica 1 is behind" in hub.log.read_text()
            assert "FAULT replica 1" in hub.command("doctor").stdout

            ask(replica.url, "SELECT pg_wal_replay_resume()")
            written = ask(primary.url, "SELECT pg_current_wal_lsn()")
            eventually(lambda: ask(replica.url, f"SELECT pg_last_wal_replay_lsn() >= '{written}'"))
            kill(servers.processes(primary))
            assert ask(replica.url, "SELECT pg_promote()")
            [later] = ours.push(run("The tram depot was flooded."))["incidents"]
            assert (found(ours, "tram depot flooded"), found(theirs, "ferry overbooked")) == ([later], [])
            assert ours.rates()["total"]["failed"] == 3


def test_the_primary_answers_for_a_replica_that_is_down(postgres):
    with Hub(ERRORHUB_REPLICA_URLS="postgresql://errorhub@%2Fnowhere/postgres") as hub:
        client = Client(hub.start().url, hub.output("token", "acme/runs"), retries=0)
        [ferry] = client.push(run("The ferry was overbooked."))["incidents"]
        assert found(client, "ferry overbooked") == [ferry]
        assert "The replica 1 is behind or does not answer" in hub.log.read_text()


def test_the_hub_works_behind_a_pooler_in_transaction_mode(tmp_path):
    with servers.server() as database, servers.pooler(database) as url, Hub(DATABASE_URL=url) as hub:
        hub.environment["ERRORHUB_TRACE_IDLE_SECONDS"] = "1"
        client = Client(hub.start().url, token := hub.output("token", "acme/runs"), retries=0)
        bundles = [
            run(f"The ferry at pier {n} was overbooked.", report=report("It ignored the count.")) for n in range(12)
        ]
        incidents = client.push(bundles)["incidents"]
        client.push([run(f"Ticket {n} is booked.", trace_id=f"p{n}") for n in range(12)], outcome="passed")
        spans, bearer = exports.otlp(exports.otlp_spans(exports.gen_ai())), {"Authorization": f"Bearer {token}"}
        httpx.post(f"{hub.url}/otlp/v1/traces", json=spans, headers=bearer, trust_env=False).raise_for_status()
        for _ in range(10):
            assert found(client, "ferry overbooked")[0] in incidents
        assert client.request("POST", "retrieve", {"query": '"pier 7 was"'})["results"][0]["incident"] == incidents[7]
        client.hide(incidents[0], "ferry", everywhere=True)
        eventually(lambda: not client.status()["pending_jobs"])
        assert (client.rates()["total"]["passed"], client.rates()["total"]["failed"]) == (12, 13)
        assert "ERROR" not in hub.log.read_text()
        assert ask(database.url, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == 0
        assert "behind a pooler" in hub.output("doctor")
        assert "cannot go through a pooler" in hub.command("backup", tmp_path / "hub.dump").stderr
