"""`ehub diagnose`."""

import click
from rich.text import Text

from errorhub_client import sources
from errorhub_client.cli import lesson_views, output, views
from errorhub_client.cli.finding import as_source, trace_id_option
from errorhub_client.cli.output import text
from errorhub_client.client import Client
from errorhub_client.errors import HubError
from errorhub_client.shapes import DetailedDiagnosis, Json, Located, Result

METHODS = ("memory", "deep", "all_at_once", "step_by_step", "binary_search")
SIMILAR = 3


@click.command()
@click.argument("run", metavar="FILE_OR_INCIDENT")
@trace_id_option
@click.option(
    "--method",
    type=click.Choice(METHODS),
    help="By default deep, if the hub has an LLM. Only memory works without uploading the file.",
)
@click.option("--no-lessons", is_flag=True, help="Show the LLM no similar incidents.")
@click.option("--no-suspects", is_flag=True, help="Do not tell it the locator's suspects.")
@click.option("--no-runs", is_flag=True, help="Do not tell it what was expected, the outcome's reason or passed runs.")
@output.json_option
def diagnose(
    run: str,
    trace_id: str | None,
    method: str | None,
    no_lessons: bool,
    no_suspects: bool,
    no_runs: bool,
    as_json: bool,
) -> None:
    """Print a run's likely cause, the evidence, similar incidents and a fix."""
    with Client() as hub:
        status, source = hub.status(), as_source(run)
        method = method or ("deep" if status["llm"] and not status["read_only"] else "memory")
        if method != "memory" and not status["llm"]:
            raise HubError("This hub has no LLM; its operator can set ERRORHUB_LLM_MODEL. --method memory needs none.")
        incident = None if source else hub.incident(run)["id"]
        bundle = sources.one_run(hub, source, trace_id) if source else hub.bundle(run)
        trajectory, diagnosis = bundle["trajectory"], None
        if method != "memory":
            incident = incident or _uploaded(hub, bundle)
            output.note(f"Asking the hub's LLM about {hub.url}/incidents/{incident}", "dim")
            diagnosis = hub.diagnose(
                incident, method, suspects=not no_suspects, lessons=not no_lessons, runs=not no_runs
            )
        located = hub.suspects(incident) if incident else sources.locate(hub, bundle)
        query: Json = {"incident": incident} if incident else {"trajectory": trajectory}
        found = hub.retrieve(**query, k=SIMILAR)
    similar, lessons = found["results"], found.get("lessons", [])
    if as_json:
        output.show_json(
            {"incident": incident, "diagnosis": diagnosis, **located, "similar": similar, "lessons": lessons}
        )
    else:
        _print(diagnosis, located, trajectory["events"], similar)
        for lesson in lessons:
            output.show("", *lesson_views.lesson(lesson))


def _uploaded(hub: Client, bundle: Json) -> str:
    upload = hub.push(bundle)
    if not upload["incidents"]:
        raise HubError(" ".join(upload["warnings"]))
    return upload["incidents"][0]


def _beside_the_locator(diagnosis: DetailedDiagnosis) -> list[Text]:
    combined = diagnosis.get("combined")
    return [text(combined["sentence"], "green" if combined["agreement"] == "agree" else "yellow")] if combined else []


def _print(diagnosis: DetailedDiagnosis | None, located: Located, events: Json, similar: list[Result]) -> None:
    if diagnosis:
        output.show(*views.cause(diagnosis), *_beside_the_locator(diagnosis), "", views.fixes(diagnosis["fixes"]), "")
    if finding := views.finding(located):
        output.show(*finding, "")
    output.show(text("Suspects", "bold"), text(located["basis"], "dim"), views.suspects(located["suspects"], events))
    if located["symptoms"]:
        lines = [
            text(f"step {s['position']}, {s['failure_mode']}: {s['quote']}", length=160) for s in located["symptoms"]
        ]
        output.show("", text("Symptoms", "bold"), *lines[:5])
    output.show("", text("Similar incidents", "bold"), views.results(similar) if similar else text("None.", "dim"))
