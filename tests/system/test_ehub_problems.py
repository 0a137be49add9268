"""Problems through `ehub`, the Python client and the real MCP client."""

import asyncio

import mcp
import pytest

from errorhub_client import Client
from errorhub_client.errors import Refused
from tests.support.hub import BIN, eventually
from tests.support.problems import crash, false_refund, talk, tracking
from tests.support.refunds import call

FALSE_REFUND = "Says it succeeded after `issue_refund` failed"


@pytest.fixture
def client(hub, token):
    with Client(hub.url, token) as client:
        yield client


@pytest.fixture
def two(client):
    """The ids of a problem with three runs, and of a later one with one."""
    client.push([false_refund() for _ in range(3)], tags={"release": "1.0"})
    client.push(crash(), tags={"release": "1.1"})
    return [problem["id"] for problem in client.problems(order="occurrences")]


def cancelled_for_no_reason(client):
    """Release 2 cancels orders that it should only look up."""
    client.push([tracking() for _ in range(12)], outcome="passed", tags={"release": "1"})
    client.push([tracking("cancel_order") for _ in range(4)], tags={"release": "2"})
    client.push(crash(), tags={"release": "1"})
    eventually(lambda: not client.status()["pending_jobs"])


def words(text):
    return " ".join(text.split())


def test_the_list_has_the_projects_unresolved_problems_the_biggest_first(hub, project, ehub, client, two):
    def listed(*options, **expected):
        return [problem["id"] for problem in ehub.json("problems", *options, **expected)]

    big, small = two
    with Client(hub.url, hub.output("token", f"{project}-other")) as other:
        other.push(crash())
    assert f"{big} 3 ·············█ {FALSE_REFUND} open · release 1.0" in words(ehub("problems").stdout)
    assert (listed(), listed("--order", "last_seen"), len(listed("--all-projects"))) == (two, [small, big], 3)
    assert (listed("-q", "keyerror"), listed("--tag", "release=1.0")) == ([small], [big])
    assert (listed("--kind", "error"), listed("--new-since", "2999-01-01", code=3)) == ([small], [])
    assert "There are more" in ehub("problems", "-k", "1").stderr
    client.resolve_problems(big)
    assert (listed(), listed("--state", "resolved"), listed("--state", "all")) == ([small], [big], two)
    assert "are for the list" in ehub("problems", "--json", "show", code=2).stderr


def test_show_gives_the_cause_and_commands_that_work(ehub, client):
    assert "no unresolved problem" in ehub("problems", "show", code=3).stderr
    cancelled_for_no_reason(client)
    shown, details = ehub("problems", "show").stdout, ehub.json("problems", "show")
    example = details["examples"][0]
    assert ("`cancel_order`" in shown.splitlines()[0], "Seen 4 times" in shown) == (True, True)
    assert f"Step 3: {example['cause']}" in shown
    assert "Tied to release=2: 100% of its runs, and 24% of all." in shown
    assert '3 ◀ agent {"tool": "cancel_order"' in words(shown)
    assert f"ehub runs {example['nearest_passed_run']}" in shown
    commands = [line.split() for line in shown.partition("\nNext\n")[2].splitlines()]
    assert f"ehub problems show {details['problem']['id']}" in ehub(*commands[0][1:]).stdout
    for command in commands[1:]:
        ehub(*command[1:])
    after = ehub("problems", "show", f"{client.url}/problems/{details['problem']['id']}").stdout
    assert all(said in after for said in ("resolved in RELEASE", "whole problem: EXPLANATION", "SUMMARY"))


def test_diagnose_gives_the_cause_and_the_nearest_passed_run(ehub, client):
    cancelled_for_no_reason(client)
    sent = tracking("cancel_order")
    located = client.locate(sent["trajectory"])
    shown = ehub("diagnose", ehub.write("a.json", sent), "--method", "memory").stdout
    assert f"Likely cause: {located['cause']['title']}\nStep 3: {located['cause']['text']}" in shown
    assert f"ehub runs {located['nearest_passed_run']}" in shown
    wrong = talk("What is six times seven?", answer="The answer is 41.") | {"expected": "42"}
    assert "“42” was expected" in ehub("diagnose", ehub.write("b.json", wrong), "--method", "memory").stdout


def test_a_problem_is_resolved_regresses_and_is_ignored_reopened_and_renamed(ehub, client, two):
    big, small = two
    assert ehub("problems", "resolve", big, "--release", "1.1").stdout == f"{big}  resolved in 1.1  {FALSE_REFUND}\n"
    client.push(false_refund(), tags={"release": "1.1"})
    assert "regressed after its fix in 1.1" in ehub("problems").stdout
    assert f"in 1.1: ehub show {next(client.incidents(problem=big))['id']}" in ehub("problems", big).stdout
    assert "already happened" in ehub("problems", "resolve", small, big, "--release", "1.0", code=1).stderr
    assert "is empty" in ehub("problems", "resolve", big, "--release", "", code=2).stderr
    assert ehub("problems", "ignore", *two, "--until", "2999-01-01").stdout.count("ignored until 2999-01-01") == 2
    assert "ignored until a week has 14 runs" in ehub("problems", "ignore", big, "--until-it-grows").stdout
    assert [problem["state"] for problem in ehub.json("problems", "reopen", *two)] == ["open", "open"]
    assert "ignored until 2999-01-01" in ehub("problems", "undo", small, "--decision").stdout
    fix = client.add_fix(client.problem(big)["incident"], "Read the result.")["id"]
    assert ehub.json("problems", "resolve", big, "--fix", fix)[0]["fix"] == fix
    assert "[red]Ours\ufffd[2J" in ehub("problems", "rename", big, "[red]Ours\x1b[2J").stdout
    assert ehub.json("problems", "rename", big, "")["title"] == FALSE_REFUND
    assert "not an id" in ehub("problems", "reopen", "../status", code=1).stderr


def test_a_diagnosis_is_confirmed_for_a_problem_and_taken_back(ehub, client, two):
    first, second, _ = (incident["id"] for incident in client.incidents(problem=two[0]))
    diagnosis = client.add_diagnosis(first, "It never reads the result.", 3)["id"]
    assert f"{diagnosis}  " in ehub("problems", "show", two[0]).stdout
    assert ehub.json("problems", "diagnose", two[0], "--confirm", diagnosis)["state"] == "confirmed"
    client.add_fix(first, "Read it.")
    shown = ehub("show", second).stdout
    assert "Cause of its whole problem: It never reads the result." in shown
    assert "another incident of its problem (untested): Read it." in shown
    ehub("problems", "diagnose", two[0], "--clear")
    assert client.incident(second)["problem_diagnosis"] is None
    assert "Give one of" in ehub("problems", "diagnose", two[0], code=2).stderr


def test_a_merge_and_a_split_are_undone(ehub, client, two):
    def sizes():
        return {problem["id"]: problem["occurrences"] for problem in client.problems()}

    (big, small), before = two, sizes()
    assert "nothing to undo" in ehub("problems", "undo", big, code=1).stderr
    assert "with itself" in ehub("problems", "merge", big, big, code=2).stderr
    assert ehub.json("problems", "merge", big, small)["occurrences"] == 4
    assert "took in: Crashes with `KeyError`" in ehub("problems", "show", small).stdout
    with pytest.raises(Refused, match="part of another"):
        client.resolve_problems(small)
    assert [problem["id"] for problem in ehub.json("problems", "undo", big)] == two
    part = ehub.json("problems", "split", big, client.problem(big)["incident"])["id"]
    assert sizes() == {big: 2, small: 1, part: 1}
    assert ehub("problems", "undo", part).stdout.startswith(big)
    assert sizes() == before
    assert "nothing to regroup" in ehub("problems", "regroup").stderr


def test_an_mcp_client_gets_from_the_biggest_problem_to_its_steps(ehub, client):
    cancelled_for_no_reason(client)
    client.push(talk("Send it.", call("send", None, "503 Service Unavailable", body="word " * 2000), answer="Done."))

    async def session():
        command = mcp.StdioServerParameters(command=str(BIN / "ehub"), args=["mcp"], env=ehub.environment)
        async with mcp.Client(command) as agent:

            async def use(tool, **arguments):
                result = await agent.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            listed = await use("list_problems", k=1)
            [biggest] = listed["results"]
            assert (biggest["occurrences"], listed["has_more"]) == (4, True)
            problem = await use("get_problem", problem=biggest["problem"])
            example = problem["examples"][0]
            assert ("`cancel_order`" in example["cause"], example["step"]["input"]["tool"]) == (True, "cancel_order")
            assert [(tag["name"], tag["value"]) for tag in problem["tied_tags"]] == [("release", "2")]
            passed = await use("get_run", run_id=example["nearest_passed_run"], start=1, steps=1)
            assert (passed["outcome"], [step["input"]["tool"] for step in passed["steps"]]) == ("passed", ["get_order"])
            client.diagnose_problem(biggest["problem"], "It is eager.")
            assert (await use("get_incident", incident=example["incident"]))["problem_cause"] == "It is eager."
            incident = await use("get_incident", incident=problem["examples"][1]["incident"])
            assert (incident["problem"], incident["suspects"][0]["position"]) == (biggest["problem"], 3)

            [long] = (await use("list_problems", search="`send`"))["results"]
            read = await use("get_incident", incident=client.problem(long["problem"])["incident"])
            assert read["steps"][1]["input"].endswith("more characters]")
            assert (await use("list_problems", state="resolved"))["results"] == []
            assert "nothing with this id" in await use("get_problem", problem="missing")

    asyncio.run(session())
