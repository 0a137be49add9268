"""Cases go from a real hub to `ehub test`, and their results come back."""

import json

from tests.support.model_server import ModelServer
from tests.support.refunds import call, chat
from tests.support.regression import OBEDIENT, RULE, clerks_model

JSON = {"Content-Type": "application/json"}


def test_a_case_is_run_pulled_and_run_again_with_no_hub(hub, token, ehub):
    incident = ehub.push(chat(call("refund", amount=400)))
    new = {"incident": incident, "rule": RULE, "input": "Please refund 400 to ana@example.com"}
    status, case = hub.send(token, "POST", "cases", new, JSON)
    assert status == 201, case
    (placeholder,), route = case["redacted"], f"cases/{case['id']}"
    removal = {"stand_ins": {placeholder: None}}  # the hub has made one up
    assert hub.send(token, "PATCH", route, removal, JSON)[1]["stand_ins"] == {}
    values = ehub.write("stand-ins.json", {placeholder: "me@example.com"})
    file = ehub.folder / f"cases/case-{case['id']}.json"

    with ModelServer(clerks_model) as model:
        ehub.environment |= model.env
        ehub("cases", "pull", "cases")
        assert f"no stand-in for {placeholder}" in ehub("test", "--agent", OBEDIENT, code=1).stdout
        testing = ("test", "--agent", OBEDIENT, "--stand-ins", values)
        assert case["url"] in ehub(*testing, "--release", "1.5", "--commit", "abc123", code=6).stdout
        latest, first = hub.send(token, "GET", route)[1]["history"]
        assert (first["status"], latest["status"], latest["recurred"]) == ("crashed", "regressed", 2)
        assert (latest["test_run"]["release"], latest["test_run"]["commit"]) == ("1.5", "abc123")
        assert ehub.json("cases", "pull", "cases")["unchanged"] == [f"cases/{file.name}"]

        file.write_text(json.dumps(json.loads(file.read_text()) | {"input": "refund 40"}))
        assert hub.send(token, "DELETE", route)[0] == 204
        del ehub.environment["ERRORHUB_TOKEN"]
        ehub(*testing, "--cases", "cases")
        ehub(*testing, code=4)

        ehub.environment["ERRORHUB_TOKEN"] = token
        ehub(*testing, code=3)
        assert "Removed" in ehub("cases", "pull", "cases").stdout
        assert not file.exists()
