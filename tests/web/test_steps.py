import json
import re

import pytest

from apps.web import blocks
from tests.support.pages import link, said
from tests.support.runs import run

FENCED = "\n```bash\nls -la\n```"
PROMPT = {"agent_name": "system", "output": "Be exact, and be brief. " * 8}


def used(tool, n, **result):
    call = {"event_type": "tool.call", "input": {"tool": tool, "arguments": {"n": n}}}
    return [call, {"agent_name": tool, "event_type": "tool.result", **(result or {"output": "ok"})}]


def positions(page):
    return [int(n) for n in re.findall(r'<li id="step-(\d+)"', page.text)]


@pytest.fixture
def long_run(ours):
    steps = [PROMPT, *(step for n in range(140) for step in used("read", n))]
    steps += [PROMPT, *used("write", 0, error="Disk full."), *used("read", 0, output=json.dumps("ящик: KeyError: 'a'"))]
    return ours.ingest(run(*steps))


def test_find_and_filters_reach_every_page_of_an_incident_and_of_a_run(member, ours, long_run):
    for path in (f"/incidents/{long_run['incidents'][0]}", f"/runs/{long_run['run_ids'][0]}"):
        assert positions(found := member.get(path, {"find": "DISK  full"})) == [282, 283]
        assert ("<mark>Disk full</mark>" in found.text, "1 of 286 steps matches" in said(found)) == (True, True)
        assert re.search(r'href="[^"]*\?page=3#step-283"', found.text)
        assert positions(member.get(path, {"find": "ящик"})) == [284, 285]
        assert positions(member.get(path, {"only": "errors"})) == [282, 283, 284, 285]
        assert positions(member.get(path, {"by": "write"})) == [282, 283]
        assert len(positions(member.get(link(member.get(path, {"only": "tools"}), "Last").partition("#")[0]))) == 84
        assert positions(member.get(path, {"step": 250}))[0] == 200
        assert "Find in all steps" in member.get(path, {"find": "zeppelin"}).text
    steps = ours.listed(f"incidents/{long_run['incidents'][0]}/steps?only=errors&by=write")
    assert [step["position"] for step in steps] == [283]


def test_a_repeated_prompt_is_folded_and_a_result_names_a_call_on_another_page(member, long_run):
    path = f"/incidents/{long_run['incidents'][0]}"
    third = said(member.get(path, {"page": 3}))
    assert ("The same prompt as in step 0" in third, "Be exact" in third.partition("Steps j")[2]) == (True, False)
    assert "result of read at step 199" in third
    assert "Be exact" in said(member.get(path, {"page": 3, "whole": 1})).partition("Steps j")[2]


def test_each_of_several_calls_at_once_is_followed_by_its_own_result(member, ours):
    (ask_a, get_a), (ask_b, get_b) = used("a", 1), used("b", 2)
    assert positions(member.get(f"/incidents/{ours.upload(run(ask_a, ask_b, get_b, get_a))}")) == [0, 3, 1, 2]


def test_a_prompt_in_the_input_of_each_model_call_is_shown_once(member, ours):
    calls = [{"input": [{"role": "system", "content": PROMPT["output"]}, {"role": "user", "content": n}]} for n in "ab"]
    page = said(member.get(f"/incidents/{ours.upload(run(*calls, goal='Go.'))}")).partition("Steps j")[2]
    assert (page.count(PROMPT["output"].strip()), "the same as in step 0" in page) == (1, True)


def test_code_diffs_and_text_inside_json_are_laid_out(member, ours):
    patch = "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-old <b>\n+new\n"
    assert blocks.kinds_of(f"- a list\n```py\n-1\n```\n{patch}Done.") == [
        *("", "source", "source", "source"),
        *("hunk", "hunk", "hunk", "removed", "added", ""),
    ]
    page = member.get(f"/incidents/{ours.upload(run({'output': {'patch': patch}}))}").text
    assert '<span class="block removed">-old &lt;b&gt;\n</span>' in page
    assert '<span class="json-key">&quot;patch&quot;</span>' in page


def test_a_command_that_was_cut_out_of_a_reply_is_shown_once(member, ours):
    call = {"event_type": "tool.call", "input": {"tool": "bash", "arguments": "ls -la"}}
    page = said(member.get(f"/incidents/{ours.upload(run(call | {'output': 'Look.' + FENCED}, goal='Go.'))}"))
    assert page.partition("Steps j")[2].count("ls -la") == 1


def test_a_refusal_names_the_field_in_words_and_tells_the_script_which(member, ours):
    path = f"/incidents/{ours.upload(run())}/diagnoses"
    reply = member.post(path, {"explanation": "x", "position": "soon"}, headers={"X-Requested-With": "x"})
    assert (reply.text, reply["X-Fields"]) == ("“Position” must be a whole number.", "position")
