import re

import pytest

from tests.support.people import join
from tests.support.runs import run
from tests.support.trials import CERTIFICATE, FIXED, REVERTED

COUNTS = {"control_trials": "15", "control_recurred": "10", "treatment_trials": "15", "treatment_recurred": "0"}
SCRIPTED = {"X-Requested-With": "XMLHttpRequest"}


@pytest.fixture
def incident(ours):
    return ours.upload(run("a", "b"), "?visibility=hub")


@pytest.fixture
def fix(ours, incident):
    return f"fixes/{ours.post(f'incidents/{incident}/fixes', {'summary': 'Read the currency.'})['id']}"


def test_counts_become_trials_and_a_form_that_is_sent_twice_counts_once(member, ours, incident, fix):
    [key] = re.findall(r'name="key" value="(\w+)"', member.get(f"/incidents/{incident}").text)
    form = COUNTS | {"key": key, "release": "1.4", "anchor": "1", "treatment_crashed": "2", "control_passed": "7"}
    for _ in range(2):
        assert member.post(f"/{fix}/experiments", form).status_code == 302
    found = ours.get(fix)["assessment"]
    assert (found["verdict"], found["experiments"], found["treatment"]["trials"]) == ("verified", 1, 13)
    assert [found["control"][name] for name in ("recurred", "tasks_passed", "detours")] == [10, 7, 2]
    member.post(f"/{fix}/experiments", form | {"control_recurred": "9", "step_only": "true"})
    assert [e["step_only"] for e in ours.listed(f"{fix}/experiments")] == [True, False]


def test_counts_that_cannot_be_are_refused_with_their_cause(member, ours, fix):
    for changed, cause in [
        (dict.fromkeys(COUNTS, ""), "Enter how many trials"),
        ({"control_recurred": "16"}, "Unchanged: the failure came back in 16 trials, but only 15"),
        ({"control_trials": ""}, "but only 0 ran"),
        ({"treatment_recurred": ""}, "With the fix: enter how often"),
        ({"treatment_passed": "15", "treatment_crashed": "1"}, "the task passed in 15 trials, but only 14"),
        ({"control_crashed": "16"}, "16 crashed, but there were only 15"),
        ({"control_trials": "-3"}, "must be a whole number"),
        ({"control_trials": "999999999"}, "limit of 1,000"),
        ({"anchor": "2"}, "steps are 0 to 1"),
    ]:
        reply = member.post(f"/{fix}/experiments", COUNTS | changed, headers=SCRIPTED)
        assert (reply.status_code in (413, 422), cause in reply.text) == (True, True), reply.text
    assert ours.listed(f"{fix}/experiments") == []


def test_the_page_lists_experiments_as_text_and_names_people_only_to_their_team(member, ours, incident, fix, client):
    ours.post(f"{fix}/experiments", FIXED | {"anchor": 1, "certificate": CERTIFICATE})
    lost = ours.post(f"{fix}/experiments", REVERTED | {"release": "<i>1.5", "commit": '"><i>'})["id"]
    for reason in ("The <i>wrong</i> branch.", "From an old tab."):
        page = member.post(f"/experiments/{lost}/withdrawal", {"reason": reason}, follow=True).text
    for words in ("13 of 15", "verdict lost here", "release &lt;i&gt;1.5", "exact certificate", "withdrawn already"):
        assert words in page
    assert "by ana@example.com: The &lt;i&gt;wrong" in page
    assert ("<i>" in page, page.count("Withdraw the experiment")) == (False, 1)

    client.force_login(join("globex", "bo@example.com"))
    page = client.get(f"/incidents/{incident}").text
    assert ("wrong" in page, "ana@example.com" in page, "Withdraw the experiment" in page) == (True, False, False)
    assert client.post(f"/experiments/{lost}/withdrawal", {"reason": "Ours now."}).status_code == 403


def test_a_viewer_only_reads_and_a_private_replication_is_not_listed(ours, theirs, incident, fix, client):
    own = ours.post(f"{fix}/experiments", FIXED)["id"]
    private = theirs.post(f"{fix}/experiments", REVERTED)["id"]
    client.force_login(join("acme", "vi@example.com", "viewer"))
    page = client.get(f"/incidents/{incident}").text
    assert [words in page for words in (own, private, "Enter an experiment", "Withdraw…")] == [True] + [False] * 3
    assert client.post(f"/{fix}/experiments", COUNTS).status_code == 403
    assert client.post(f"/experiments/{own}/withdrawal", {"reason": "No."}).status_code == 403
    assert client.post(f"/experiments/{private}/withdrawal", {"reason": "No."}).status_code == 404


def test_earlier_experiments_are_a_link_away(member, ours, incident, fix):
    first, *_ = [ours.post(f"{fix}/experiments", FIXED)["id"] for _ in range(6)]
    page = member.get(f"/incidents/{incident}").text
    assert (first in page, "Show the earlier experiments" in page) == (False, True)
    assert first in member.get(f"/incidents/{incident}?whole=1").text
