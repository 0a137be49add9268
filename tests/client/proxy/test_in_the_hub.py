"""What the hub makes of a tape that the proxy recorded."""

from pathlib import Path

from apps.runs.models import Run
from errorhub_client import sources
from tests.client.proxy.conftest import DONE

SHOWN = ("agent_name", "event_type", "input", "output", "error", "parent_event_id")


def test_a_tape_is_the_run_that_the_hub_reads_from_the_same_conversation(deck, model, ours, theirs):
    deck.play("chat")
    messages = [*model.asked[-1].body["messages"], {"role": "assistant", "content": DONE}]
    expected = theirs.bundle(theirs.upload({"messages": messages}))["trajectory"]
    deck.play("responses", "stream")

    upload = ours.ingest(sources.read(Path(deck.path)), "?outcome=unknown")
    [incident] = upload["incidents"]  # the hub saw the failed refund by itself
    run = ours.bundle(incident)["trajectory"]
    shown = [[[step.get(field) for field in SHOWN] for step in one["events"]] for one in (run, expected)]
    assert (upload["warnings"], run["goal"], shown[0]) == ([], expected["goal"], shown[1])
    [listed] = ours.listed("runs")
    assert (listed["tags"]["model"], Run.objects.get(project=ours.project).output_tokens) == ("scripted-1", 30)
    suspects = [
        [s["position"] for s in ours.post("locate", {"trajectory": one})["suspects"]] for one in (run, expected)
    ]
    assert suspects[0] == suspects[1]
