"""The real OpenTelemetry SDK, the real MCP client and AgentDebugX's real analyser."""

import asyncio
import json

import mcp
from agentdebug.diagnose.profiles.deepdebug import DeepDebugAnalyzer
from agentdebug.runtime import OpenAICompatClient
from agentdebug.schema import AgentTrajectory
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import StatusCode

from errorhub_client import Client
from errorhub_client.memory import HubMemoryStore
from tests.support import exports
from tests.support.hub import BIN, eventually
from tests.support.runs import report, run, trajectory
from tests.support.scripted import Model
from tests.support.trials import WORKS


def test_the_opentelemetry_exporter_delivers_the_failed_trace_only(hub, token, project):
    headers = {"Authorization": f"Bearer {token}"}
    exporter = OTLPSpanExporter(f"{hub.url}/otlp/v1/traces", headers=headers, compression=Compression.Gzip)
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("clerks")
    for fails in (False, True):
        with tracer.start_as_current_span("agent"):
            for number, attributes in enumerate(exports.gen_ai()):
                with tracer.start_as_current_span("step", attributes=attributes) as span:
                    if fails and number == 1:
                        span.set_status(StatusCode.ERROR, exports.ERROR)
    provider.shutdown()

    client = Client(hub.url, token)
    eventually(lambda: not client.status()["pending_jobs"])
    [incident] = client.incidents(project=project)
    assert [step["error"] for step in client.steps(incident["id"])] == [None, None, None, exports.ERROR, None]


def test_an_mcp_client_reports_a_failure_finds_it_and_reads_it(ehub):
    async def session():
        command = mcp.StdioServerParameters(command=str(BIN / "ehub"), args=["mcp"], env=ehub.environment)
        async with mcp.Client(command) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            reported = await call(
                "report_failure", run=exports.openai(), cause="It guessed the id.", position=2, fix="Ask."
            )
            [found] = (await call("search_failures", text=exports.ERROR))["results"]
            assert (found["incident"], found["fixes"][0]["verdict"]) == (reported["incident"], "untested")
            [lesson] = (await call("get_lessons", run=exports.openai()))["lessons"]
            assert (lesson["lesson"], lesson["fix"]["summary"]) == (found["incident"], "Ask.")
            assert (await call("mark_lesson", lesson=lesson["lesson"], helpful=True))["helpful"] == 1
            assert "1 found it helpful" in ehub("lesson", lesson["lesson"]).stdout
            assert (await call("mark_lesson", lesson=lesson["lesson"], helpful=None))["helpful"] == 0
            [pitfall] = (await call("get_pitfalls", tools=[exports.TOOL]))["pitfalls"]
            assert (pitfall["title"], pitfall["fix"]) == (lesson["sign"], lesson["fix"])
            assert '"text": "Ask."' in ehub("pitfalls", "--tool", exports.TOOL, "--context").stdout
            read = await call("get_incident", incident=found["incident"], start=3, steps=1)
            assert (read["cause"]["position"], [step["error"] for step in read["steps"]]) == (2, [exports.ERROR])
            located = await call("locate", run=exports.openai())
            did = {suspect["position"]: suspect["did"] for suspect in located["suspects"]}
            assert (did[2]["tool"], did[3]) == (exports.TOOL, exports.ERROR)
            assert exports.TOOL in located["cause"]["title"]
            tried = await call("record_experiment", fix=found["fixes"][0]["fix"], idempotency_key="a", **WORKS)
            assert tried["verdict"] == "verified"
            assert "nothing with this id" in await call("get_incident", incident="missing")

            said = {"trace_id": "live", "outcome": "failed", "reason": "Wrong sum."}
            assert (await call("record_outcome", **said))["status"] == "waiting"
            for release, trace_id in {"1": "fine", "2": "live"}.items():
                ehub(
                    "push",
                    "-",
                    "--outcome=unknown",
                    f"--tag=release={release}",
                    stdin=json.dumps(trajectory(trace_id, trace_id=trace_id)),
                )
            rates = (await call("failure_rates"))["results"]
            assert [(rate["value"], rate["failed"]) for rate in rates] == [("2", 1), ("1", 0), (None, 1)]
            assert (await call("failure_rates", baseline="1", candidate="2"))["difference"] == 1
            assert "needs both" in await call("failure_rates", baseline="1")
            taken_back = await call("record_outcome", trace_id="live", outcome="passed")
            assert (taken_back["outcome"], taken_back["incident"]) == ("passed", None)
            assert 0 < (await call("detect_failure", run=[exports.tau_bench(reward=1.0)]))["probability"] < 1

    asyncio.run(session())


def test_the_deep_analyser_is_conditioned_on_the_hub_and_uploads_only_when_asked(hub, token, project):
    client = Client(hub.url, token)
    steps = ["Convert the invoice total.", "Assume it is in dollars.", {"error": "ValueError: currency mismatch"}]
    client.push(run(*steps, "No diagnosis here."))
    client.push(run(*steps, report=report("It guessed\nthe currency.", 1, suggestions=["Read it from the invoice."])))
    new = AgentTrajectory(**trajectory(*steps, "Giving up.", trace_id="new"))

    def analyse(**options):
        with Model(
            [{"step_index": 1, "agent_name": "agent", "summary": "It assumed.", "suggestion": "Check."}]
        ) as model:
            llm = OpenAICompatClient(base_url=model.url, api_key="none", model="scripted")
            DeepDebugAnalyzer(llm, memory_store=HubMemoryStore(client, **options), use_memory=True).analyze(new)
        eventually(lambda: not client.status()["pending_jobs"])
        return model.requests[0], len(list(client.incidents(project=project)))

    prompt, incidents = analyse()
    assert "Prior root cause: It guessed the currency." in prompt
    assert "Prior fix pattern: (untested) Read it from the invoice." in prompt
    assert (incidents, analyse(upload=True)[1]) == (2, 3)
