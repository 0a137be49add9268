"""A fix ships, with a real hub, the real `ehub`, the real OpenTelemetry exporter and a browser."""

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from playwright.sync_api import expect

from errorhub_client import Client
from tests.support import exports
from tests.support.browser import accessible, as_file, fits_a_phone, joined
from tests.support.hub import eventually
from tests.support.pages import traffic
from tests.support.problems import crash
from tests.support.refunds import call, chat
from tests.support.trials import WORKS


def test_a_shipped_fix_is_observed_and_its_problem_resolved(hub, project, token, ehub, page, monkeypatch):
    client = Client(hub.url, token)
    before = [*(crash(tags={"release": "1.0"}) for _ in range(8)), *traffic("passed", 2, release="1.0")]
    fix = client.add_fix(client.push(before)["incidents"][0], "Check the row first.")["id"]
    shipment = ehub.json("ship", fix, "app@1.0")["id"]
    assert "Did you mean 1.0?" in ehub("shipments", "show", shipment, code=3).stdout
    shipment = ehub.json("ship", fix, "1.1")["id"]
    assert "does not offer" in ehub("shipments", "resolve", shipment, code=1).stderr

    client.push(traffic("passed", 15, release="1.1"))
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "service.version=1.1,errorhub.trial=control")
    provider, headers = TracerProvider(), {"Authorization": f"Bearer {token}"}
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{hub.url}/otlp/v1/traces", headers=headers)))
    provider.get_tracer("clerks").start_span("agent", attributes=exports.gen_ai()[0] | {"errorhub.failed": True}).end()
    provider.shutdown()
    eventually(lambda: not client.status()["pending_jobs"])
    assert "0 of 15 runs (0%), against 8 of 10 runs (80%) before" in ehub("shipments", "show", shipment).stdout

    joined(page, hub, project)
    page.goto(ehub.json("shipments", "list", "--fix", fix)[0]["url"])
    accessible(page)
    fits_a_phone(page)
    page.get_by_role("button", name="Resolve it in 1.1").click()
    expect(page.get_by_label("State")).to_contain_text("Resolved in 1.1")
    ehub("shipments", "delete", shipment)
    ehub("shipments", "list", code=3)


def test_a_trials_trace_is_kept_and_compared(hub, project, token, ehub, page):
    client, mended = Client(hub.url, token), chat(call("read_manual"), call("refund"))
    [incident] = client.push(chat(call("refund", None, "LedgerError")))["incidents"]
    experiment = client.add_experiment(client.add_fix(incident, "Read the manual first.")["id"], **WORKS)["id"]
    kept = ehub("branches", "keep", experiment, "treatment", "3", ehub.write("trial.json", mended)).stdout
    assert ("at step 1" in kept, "only in the trial" in kept) == (True, True)
    [branch] = ehub.json("branches", "list", "--incident", incident)
    assert "read_manual" in ehub("branches", "steps", branch["id"]).stdout
    ehub("branches", "delete", branch["id"])

    joined(page, hub, project)
    page.goto(f"/incidents/{incident}")
    page.get_by_text("Keep a trial's trace").click()
    for content, shown in (
        ([mended, chat()], "A trial's trace is one run"),
        (mended, "first differs from the incident"),
    ):
        page.get_by_label("The trial's trace").set_input_files(as_file("trial.json", content))
        page.get_by_role("button", name="Keep it").click()
        expect(page.get_by_text(shown)).to_be_visible(timeout=60_000)
    accessible(page)
    fits_a_phone(page)
