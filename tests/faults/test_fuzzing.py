import subprocess

from errorhub_client import Client
from tests.support.hub import BIN, Hub
from tests.support.runs import report, run


def test_schemathesis_finds_no_server_error(postgres, tmp_path, pytestconfig):
    examples = "40" if pytestconfig.getoption("long") else "8"
    # So that no address that it makes up for a channel is looked up or dialled.
    with Hub(ERRORHUB_MAX_WAIT_SECONDS="1", ERRORHUB_ALERT_PUBLIC="off") as hub:
        token = hub.output("token", "acme/runs")
        client = Client(hub.start().url, token)
        upload = client.push(run("a", "b", report=report(suggestions=["Ask."])))
        incident = client.incident(upload["incidents"][0])
        ids = {
            "incidents": incident["id"],
            "fixes": incident["fixes"][0]["id"],
            "diagnoses": incident["diagnosis"]["id"],
        }
        ids |= {"problems": incident["problem"], "uploads": upload["id"], "categories": "memory.hallucination"}
        # With real ids, or nearly every request would end at a 404.
        rules = (
            f'[[operations]]\ninclude-path-regex = "/{kind}/"\nparameters = {{ id = "{uid}" }}\n'
            for kind, uid in ids.items()
        )
        (tmp_path / "schemathesis.toml").write_text("".join(rules))
        command = [BIN / "schemathesis", "run", f"{hub.url}/api/schema", "--header", f"Authorization: Bearer {token}"]
        command += ["--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", examples, "--seed", "1"]
        command += ["--exclude-method", "DELETE", "--suppress-health-check", "all", "--continue-on-failure"]
        done = subprocess.run(command, cwd=tmp_path, env=hub.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout.partition("= WARNINGS =")[0][-6000:]
        assert "Traceback" not in hub.log.read_text()
