"""The whole loop, as docs/keeping-fixed.md tells it, with an unmodified agent on OpenAI's SDK."""

import socket

from errorhub_client import Client
from tests.support.typed_pages import steps_of, type_in


def test_a_reverted_fix_fails_its_case_and_loses_its_verdict(hub, project, token, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    steps = steps_of("keeping-fixed.md", hub)
    type_in(
        [(typed.replace("8099", port).replace("acme/support", project), shown) for typed, shown in steps], hub, tmp_path
    )

    client = Client(hub.url, token)
    [case] = client.cases()
    assert [result["status"] for result in case["history"]] == ["regressed", "passed"]
    [fix] = client.request("GET", f"incidents/{case['incident']}/fixes")["results"]
    assert (fix["verdict"] != "verified", bool(fix["assessment"]["lost_since"])) == (True, True)
    assert len(list(client.runs())) == 1  # no trial counts as a run
