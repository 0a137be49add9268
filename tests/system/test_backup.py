from errorhub_client import Client
from tests.support import exports
from tests.support.hub import Hub
from tests.support.runs import report, run
from tests.support.scripted import Reply
from tests.support.trials import WORKS


def test_a_restored_backup_gives_equal_exports_and_equal_search_results(hub, token, project, tmp_path):
    def answers(url):
        client = Client(url, token)
        bundles = [client.bundle(incident["id"]) for incident in client.incidents(project=project)]
        queries = [{"text": "guessed currency"}, {"text": exports.ERROR}, {"trajectory": bundles[0]["trajectory"]}]
        return str([bundles, *(client.retrieve(**query, min_score=0) for query in queries)]).replace(url, "")

    client, file, key = Client(hub.url, token), str(tmp_path / "hub.dump"), str(hub.data_dir / "secret.key")
    sent = [run("Mailed ana@example.com.", report=report()), exports.atif(), exports.who_and_when()]
    incidents = client.push(sent, confirmed=True)["incidents"]
    client.add_experiment(client.add_fix(incidents[0], "Ask first.")["id"], **WORKS)
    assert key in hub.output("backup", file)

    with Hub() as other:
        (tmp_path / "wrong.key").write_text("k" * 40)
        assert "made with another key" in other.command("restore", file, "--key", tmp_path / "wrong.key").stderr
        other.output("restore", file, "--key", key)
        assert "not empty" in other.command("restore", file).stderr
        assert answers(other.start().url) == answers(hub.url)
        assert Client(other.url, token).push(sent)["incidents"] == incidents


def test_the_doctor_reports_each_part_and_fails_on_one_that_is_unwell(hub, hubs_model):
    hubs_model.script = [Reply({"error": {"message": "No."}}, 401)]
    done = hub.command("doctor")
    verdicts = [line.split()[:2] for line in done.stdout.splitlines()]
    assert verdicts[0][1] == "disk:"  # whose state is this machine's
    assert verdicts[1:] == [["ok", "database:"], ["ok", "key:"], ["ok", "models:"], ["ok", "queue:"], ["FAULT", "LLM:"]]
    assert (done.returncode, "ERRORHUB_LLM_API_KEY" in done.stdout) == (1, True)
