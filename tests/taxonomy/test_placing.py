from apps.retrieval.features.run_views import without_agents
from tests.support.api import run_all_jobs
from tests.support.causes import KINDS, upload_kinds
from tests.support.pages import press, said
from tests.support.runs import report, run
from tests.taxonomy.test_categories import by_kind, category_of, induce

BOT = "OrderFulfilmentCoordinator"


def diagnosed(api, text, query=""):
    return api.upload(run({"agent_name": BOT, "output": text[::-1]}, report=report(text)), query)


def accepted(api, wordings=KINDS):
    kinds = upload_kinds(api, wordings=wordings)
    found = {kind: category["id"] for kind, category in by_kind(induce(api), kinds).items()}
    for category in found.values():
        api.call("PATCH", f"categories/{category}", {"state": "accepted"})
    return found


def test_an_agents_name_is_taken_out_however_it_is_spelled():
    names = {"Web_Expert", "PDFReader2", "user", "检索员"}
    said = "At step 3, the web expert told PDF-Reader2, 检索员 and the user to search the web."
    assert without_agents(said, names) == "the agent told the agent, the agent and the user to search the web."


def test_a_correction_teaches_the_cause_and_not_the_agents_name(ours):
    first = diagnosed(ours, f"The {BOT} agent skipped the discount.")
    ours.call("PUT", f"incidents/{first}/category", {"category": "multiagent.role_drift"})
    same_agent = diagnosed(ours, f"The {BOT} agent crashed.")
    same_cause = ours.upload(run({"agent_name": "Clerk", "output": "a"}, report=report("Clerk skipped the discount.")))
    assert [category_of(ours, each) == "multiagent.role_drift" for each in (same_agent, same_cause)] == [False, True]
    assert "skipped the discount.”, which is there" in ours.get(f"incidents/{same_cause}/category")["reason"]


def test_accepting_takes_in_plain_matches_and_leaves_the_unrelated_alone(ours):
    kinds = upload_kinds(ours)
    invented = by_kind(induce(ours), kinds)["invented"]["id"]
    meanwhile = diagnosed(ours, "It hallucinated numbers that are in no document.")
    ours.call("PATCH", f"categories/{invented}", {"state": "accepted"})
    run_all_jobs()
    unrelated = diagnosed(ours, "It timed out while it loaded the figures for the tax return from the source.")
    induce(ours)
    assert [category_of(ours, each) == invented for each in (meanwhile, unrelated)] == [True, False]


def test_a_doubtful_incident_counts_only_once_someone_says_so(member, ours, theirs):
    zebra = accepted(ours, {"zebra": ["The zebra valve jammed again in the {}."], "looped": KINDS["looped"]})["zebra"]
    yes, no = (
        diagnosed(ours, text, "?visibility=hub") for text in ("A valve was leaking.", "The valve was painted blue.")
    )
    assert {each["incident"]["id"]: each["may_be_in"]["id"] for each in ours.listed("doubts")} == {
        yes: zebra,
        no: zebra,
    }
    assert (ours.get(f"categories/{zebra}")["count"], theirs.listed("doubts")) == (6, [])
    assert "somewhat like" in said(member.get("/taxonomy/doubts"))
    ours.call("PUT", f"incidents/{yes}/category", {"category": zebra})
    assert "None is in doubt" in said(press(member, member.get("/taxonomy/doubts"), "No"))
    induce(ours)
    assert (category_of(ours, yes), category_of(ours, no) == zebra, ours.listed("doubts")) == (zebra, False, [])
