import json
import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from apps.incidents import seeds
from apps.incidents.groups import Category
from apps.taxonomy import clustering
from apps.taxonomy.models import Induction
from apps.usecases import inductions
from apps.usecases.categories import Review, review_category
from tests.support.api import Api, run_all_jobs
from tests.support.causes import KINDS, case, upload_kinds
from tests.support.pages import press, said
from tests.support.runs import fake_key, report, run
from tests.support.scripted import Reply


def induce(api, **options):
    asked = api.post("inductions", options)
    run_all_jobs()
    return api.get(f"inductions/{asked['id']}")


def by_kind(induction, kinds):
    """The category of each kind, having checked that it holds exactly that kind's incidents."""
    found = {frozenset(category["incidents"]): category for category in induction["categories"]}
    return {kind: found[frozenset(incidents)] for kind, incidents in kinds.items()}


def category_of(api, incident):
    return (api.get(f"incidents/{incident}")["category"] or {}).get("id")


def test_the_seeds_are_there_in_two_levels(ours):
    listed = {category["id"]: category for category in ours.listed("categories")}
    assert (len(seeds.MODES), listed.keys()) == (23, {*seeds.MODES, *seeds.FAMILIES})
    assert (listed["memory.hallucination"]["parent"], listed["memory"]["parent"]) == ("memory", None)


@pytest.mark.parametrize(
    ("diagnosis", "expected"),
    [
        ({"explanation": "It invented a citation that does not exist."}, "memory.hallucination"),
        ({"explanation": "The prompt overflowed the context window."}, "system.llm_limit"),
        ({"explanation": "It invented a citation.", "failure_mode": "action.wrong_tool"}, "action.wrong_tool"),
        ({"explanation": "Tuesday was purple."}, None),
    ],
)
def test_a_new_diagnosis_is_classified_or_left_uncategorised(ours, diagnosis, expected):
    incident = ours.upload(run() | {"diagnoses": [diagnosis]})
    assert category_of(ours, incident) == expected
    if expected:
        assert ours.found(incident=ours.upload(run("other")), min_score=0, filters={"category": expected}) == [incident]


def test_a_correction_sticks_and_teaches_its_team_only(ours, theirs):
    def upload(api, word, query=""):
        return api.upload(run(word, report=report(f"It invented a discount code for the {word}.")), query)

    first = upload(ours, "shoes", "?visibility=hub")
    ours.call("PUT", f"incidents/{first}/category", {"category": "planning.constraint_ignorance"})
    ours.post(f"incidents/{first}/diagnoses", {"explanation": "A rate limit stopped it.", "state": "confirmed"})
    upload_kinds(ours)
    induce(ours)
    assert category_of(ours, first) == category_of(ours, upload(ours, "boots")) == "planning.constraint_ignorance"
    assert (category_of(theirs, first), category_of(theirs, upload(theirs, "boots"))) == (
        "system.llm_limit",
        "memory.hallucination",
    )


def test_too_few_incidents_get_a_plain_message(ours):
    ours.upload(case("looped", 0))
    induction = induce(ours)
    assert (induction["status"], induction["categories"]) == ("ready", [])
    assert "takes 8 diagnosed incidents, and there are 1" in induction["message"]


def test_induction_groups_by_cause_and_not_by_topic(ours):
    kinds = upload_kinds(ours)
    found = by_kind(induce(ours), kinds)
    for kind, words, parent in [
        ("invented", "Made things up", "memory"),
        ("throttled", "rate limit", "system"),
        ("looped", "Repeated itself", "planning"),
    ]:
        assert (bool(re.search(words, found[kind]["name"], re.IGNORECASE)), found[kind]["parent"]) == (True, parent)
    portrait = ours.get(f"categories/{found['looped']['id']}")
    assert {incident["id"] for incident in portrait["typical"]} < set(kinds["looped"])
    assert [fix["summary"] for fix in portrait["fixes"]] == ["Mend looped."]
    [framework], [project] = portrait["shares"]["framework"], portrait["shares"]["project"]
    assert (framework["share"], framework["base_rate"], framework["stands_out"]) == (1, pytest.approx(1 / 3), True)
    assert (project["share"], project["base_rate"], project["stands_out"]) == (1, 1, False)


def test_one_cause_in_many_words_is_one_category(ours):
    upload_kinds(ours, numbers=range(12), wordings={"throttled": KINDS["throttled"][:1]})
    assert [category["count"] for category in induce(ours)["categories"]] == [12]


def test_decisions_and_ids_survive_and_a_new_kind_is_proposed(ours):
    kinds = upload_kinds(ours)
    first = by_kind(induce(ours), kinds)
    ours.call("PATCH", f"categories/{first['invented']['id']}", {"state": "accepted", "name": f"Fibs {fake_key()}"})
    ours.call("PATCH", f"categories/{first['throttled']['id']}", {"state": "rejected"})
    assert category_of(ours, ours.upload(case("invented", 7))) == first["invented"]["id"]

    upload_kinds(ours, numbers=range(7, 13))
    stale = {"stale": ["It quoted an outdated price from a stale cache for the {}."]}
    new = upload_kinds(ours, wordings=stale)["stale"]
    later = {category["id"]: category for category in induce(ours)["categories"]}
    assert Induction.objects.latest("pk").was_afresh
    fibs, loops = later.pop(first["invented"]["id"]), later.pop(first["looped"]["id"])
    assert (fibs["state"], fibs["count"], loops["count"]) == ("accepted", 12, 12)
    assert (fibs["name"][:6], fake_key() in fibs["name"]) == ("Fibs <", False)
    assert [set(category["incidents"]) for category in later.values()] == [set(new)]


def test_a_merged_category_gives_its_incidents_to_the_other_for_good(ours):
    kinds = upload_kinds(ours)
    looped = f"categories/{by_kind(induce(ours), kinds)['looped']['id']}"
    assert ours.call("PATCH", looped, {"merge_into": "action.wrong_tool"})["merged_into"] == "action.wrong_tool"
    assert ours.send("PATCH", looped, {"state": "accepted"}).status_code == 409
    assert by_kind(induce(ours), kinds)["looped"]["id"] == category_of(ours, kinds["looped"][0]) == "action.wrong_tool"
    assert ours.send("PATCH", "categories/action.wrong_tool", {"name": "Mine"}).status_code == 403


def test_nothing_comes_from_an_incident_that_the_reader_cannot_see(ours, theirs):
    zebra = {"zebra": ["The zebra valve jammed again in the {}."]}
    private, shared = upload_kinds(ours, wordings=zebra), upload_kinds(ours, "?visibility=hub")
    own = by_kind(induce(ours), private | shared)
    assert "zebra" in own["zebra"]["name"].lower()
    assert theirs.send("GET", f"categories/{own['zebra']['id']}").status_code == 404

    for_hub = by_kind(induce(ours, scope="hub"), shared)
    assert ours.send("PATCH", f"categories/{for_hub['looped']['id']}", {"state": "accepted"}).status_code == 403
    review_category(ours.actor, Category.objects.get(key=for_hub["looped"]["id"]), Review(state="accepted"))
    assert category_of(theirs, shared["looped"][0]) == for_hub["looped"]["id"]
    induce(theirs)
    for incident in shared["invented"][:3]:
        ours.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
    for incident in shared["invented"][3:]:
        ours.call("DELETE", f"incidents/{incident}")
    seen = json.dumps([theirs.get("categories"), theirs.get("trends")]).lower()
    assert ("zebra" in seen, "figures" in seen, sum(trend["total"] for trend in theirs.listed("trends"))) == (
        False,
        False,
        12,
    )


def test_text_that_is_hidden_later_leaves_names_and_descriptions(ours):
    kinds = upload_kinds(ours)
    induce(ours)
    assert "provider" in json.dumps(ours.get("categories"))
    ours.post(f"incidents/{kinds['throttled'][0]}/hide", {"text": "provider", "everywhere": True})
    run_all_jobs()
    assert "provider" not in json.dumps(ours.get("categories")).lower()


def test_an_llm_abstracts_and_names_and_its_failure_is_survived(ours, theirs, model):
    def answer(prompt):
        lines = prompt.partition("<causes>\n")[2].partition("\n</causes>")[0].splitlines()
        telling = {"figures": "invented", "limit": "throttled", "loop": "looped"}
        kinds = [kind for line in lines for word, kind in telling.items() if word in line]
        return {"abstracts": kinds, "name": f"Mostly {kinds[0]}", "description": f"Uses {fake_key()}."}

    model.script = answer
    kinds = upload_kinds(ours)
    found = by_kind(induce(ours), kinds)
    assert [category["name"] for category in found.values()] == [f"Mostly {kind}" for kind in KINDS]
    assert (len(model.requests), fake_key() in str(found)) == (5, False)

    model.script = [Reply({"error": {"message": "No."}}, 401)]
    kinds, induction = upload_kinds(theirs), induce(theirs)
    assert ("went on without the LLM" in induction["message"], len(by_kind(induction, kinds))) == (True, 3)


def test_the_schedule_induces_where_there_is_news_and_not_too_often(ours, theirs):
    upload_kinds(ours, "?visibility=hub")
    for expected in (2, 2):
        inductions.start_due()
        run_all_jobs()
        assert Induction.objects.count() == expected
    assert set(Induction.objects.values_list("team__slug", "for_hub")) == {("acme", False), ("acme", True)}
    Induction.objects.update(created_at=F("created_at") - timedelta(8))
    inductions.start_due()
    assert Induction.objects.count() == 4


def test_trends_count_by_the_week_of_the_run_and_say_what_grows(ours):
    def cases(kind, count, days_ago):
        bodies = [case(kind, days_ago * 100 + number) for number in range(count)]
        for body in bodies:
            body["trajectory"]["started_at"] = (timezone.now() - timedelta(days_ago)).isoformat()
        return bodies

    ours.ingest(cases("looped", 9, 35) + cases("throttled", 1, 35) + cases("looped", 1, 0) + cases("throttled", 10, 0))
    throttled, looped = ours.listed("trends?weeks=6")
    assert (throttled["category"]["id"], throttled["weekly"], throttled["is_growing"]) == (
        "system.llm_limit",
        [1, 0, 0, 0, 0, 10],
        True,
    )
    assert (looped["is_growing"], looped["interval"][1] < 0) == (False, True)
    assert Api("acme/other").listed("trends?project=acme/other") == []


def test_a_correction_teaches_by_the_best_diagnosis_only_and_can_teach_uncategorised(ours):
    def upload(text, word):
        return ours.upload(run(word, report=report(text.format(word))))

    throttled, invented = "A rate limit of the provider stopped the {}.", "It invented a discount code for the {}."
    incident = upload(throttled, "order")
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": invented.format("shoes"), "state": "confirmed"})
    ours.call("PUT", f"incidents/{incident}/category", {"category": "planning.constraint_ignorance"})
    assert category_of(ours, upload(throttled, "orders")) == "system.llm_limit"
    ours.call("PUT", f"incidents/{incident}/category", {"category": None})
    assert category_of(ours, upload(invented, "boots")) is None


def test_an_induction_over_nothing_but_uncategorised_corrections_ends_plainly(ours):
    for incident in upload_kinds(ours, numbers=range(8), wordings={"looped": KINDS["looped"]})["looped"]:
        ours.call("PUT", f"incidents/{incident}/category", {"category": None})
    induction = induce(ours)
    assert (induction["status"], induction["categories"]) == ("ready", [])


def test_a_proposal_that_was_only_moved_stays_in_its_family(ours):
    kinds = upload_kinds(ours)
    looped = f"categories/{by_kind(induce(ours), kinds)['looped']['id']}"
    ours.call("PATCH", looped, {"parent": "multimodal"})
    Induction.objects.all().delete()  # so that the next clusters afresh
    induce(ours)
    assert ours.get(looped)["parent"] == "multimodal"


def test_a_small_category_merged_into_a_large_one_is_not_proposed_again(ours):
    kinds = upload_kinds(ours, numbers=range(3))
    kinds["invented"] += ours.ingest([case("invented", n) for n in range(3, 27)])["incidents"]
    found = by_kind(induce(ours), kinds)
    ours.call("PATCH", f"categories/{found['looped']['id']}", {"merge_into": found["invented"]["id"]})
    induce(ours)
    later = ours.ingest([case("looped", n) for n in range(3, 6)])["incidents"]
    assert {category_of(ours, incident) for incident in later} == {found["invented"]["id"]}
    assert [(c["id"], c["count"]) for c in induce(ours)["categories"]] == [
        (found["invented"]["id"], 33),
        (found["throttled"]["id"], 3),
    ]


@pytest.mark.parametrize("change", ["unshare", "hide"])
def test_no_name_comes_from_what_was_withdrawn_while_the_induction_ran(ours, theirs, monkeypatch, change):
    zebra = upload_kinds(ours, "?visibility=hub", wordings={"zebra": ["The zebra valve jammed in the {}."]})["zebra"]
    upload_kinds(ours, "?visibility=hub", numbers=range(3))
    cluster = clustering.cluster

    def withdraw_meanwhile(*arguments):
        for incident in zebra:
            if change == "unshare":
                ours.call("PATCH", f"incidents/{incident}", {"visibility": "team"})
            else:
                ours.post(f"incidents/{incident}/hide", {"text": "zebra"})
        return cluster(*arguments)

    monkeypatch.setattr(clustering, "cluster", withdraw_meanwhile)
    assert len(induce(theirs)["categories"]) >= 3
    assert "zebra" not in json.dumps(theirs.get("categories")).lower()


def test_names_say_the_kind_of_mistake_and_are_unique(ours):
    kinds = upload_kinds(ours, wordings=KINDS | {"zebra": ["The zebra valve jammed again in the {}."]})
    found = by_kind(induce(ours), kinds)
    assert [category["name"].partition(":")[0] for category in found.values()] == [
        *("Made things up", "Hit a rate limit or a quota", "Repeated itself without progress"),
        "Mishandled the zebra valve",
    ]
    path = f"categories/{found['zebra']['id']}"
    assert ours.call("PATCH", path, {"name": "wrong TOOL", "description": "Ours."})["name"] == "wrong TOOL (2)"
    assert ours.call("PATCH", path, {"description": ""})["description"] == found["zebra"]["description"]


def test_a_category_shows_every_cause_and_what_sets_it_apart(member, ours, monkeypatch):
    kinds = upload_kinds(ours)
    category = by_kind(induce(ours), kinds)["invented"]["id"]
    first = ours.get(f"categories/{category}/members?limit=4")
    members = first["results"] + ours.listed(first["next"])
    assert {each["incident"]["id"] for each in members} == set(kinds["invented"])
    assert all("figures" in each["cause"] and "grouped" in each["reason"] for each in members)
    for neighbour in ours.get(f"categories/{category}")["neighbours"]:
        assert {"words": "figures", "share": 1, "other_share": 0} in neighbour["ours"]
        assert neighbour["theirs"]
    monkeypatch.setattr("apps.web.views.taxonomy.PER_PAGE", 4)
    assert said(member.get(f"/categories/{category}?page=2")).count("acme/runs Its cause was grouped") == 1
    assert "It fabricated figures" in said(member.get("/taxonomy"))
    for typed in ("Ours.", ""):
        press(member, member.get(f"/categories/{category}"), "Save and accept" if typed else "Save", description=typed)
        assert Category.objects.get(key=category).given_description == typed


@pytest.mark.parametrize("route", ["categories", "trends", "rates", "review", "tools", "strategies"])
def test_every_list_takes_a_limit(ours, route):
    upload_kinds(ours, numbers=range(1))
    whole, page = ours.get(route), ours.get(f"{route}?limit=1")
    assert (page["results"], whole["next"]) == (whole["results"][:1], None)
    assert (ours.listed(page["next"]) if page["next"] else []) == whole["results"][1:2]
    assert ours.send("GET", f"{route}?limit=0").status_code == 422
