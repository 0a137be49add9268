import re

from apps.retrieval import search
from apps.retrieval.models import SavedSearch
from tests.support.pages import link, said
from tests.support.people import join, signed_in
from tests.support.problems import crash
from tests.support.runs import fake_key, finding, report, run


def test_an_empty_hub_shows_how_to_upload(member):
    assert "HF_ENDPOINT=http://testserver/hf" in member.get("/").text


def test_without_a_query_the_newest_incidents_that_the_team_may_see_are_listed(member, ours, theirs):
    own, shared, _ = ours.upload(run("a")), theirs.upload(run("b"), "?visibility=hub"), theirs.upload(run("c"))
    assert [result.incident.uid for result in member.get("/").context["results"]] == [shared, own]


def test_a_few_words_become_a_link_that_shows_the_cause(member, ours):
    ours.upload(run("the total is in yen", report=report()))
    response = member.post("/", {"q": "guessed currency"}, follow=True)
    assert response.redirect_chain == [("/?q=guessed+currency", 302)]
    assert "It <mark>guessed</mark> the <mark>currency</mark>." in response.text


def test_pasted_text_stays_out_of_the_address(member, ours):
    incident = ours.upload(run({"error": "KeyError: 'reservation_id'"}))
    pasted = f"Traceback (most recent call last): {'File tools.py ' * 5}KeyError: 'reservation_id'"
    response = member.post("/", {"q": pasted, "scope": "own"}, follow=True)
    assert response.redirect_chain == [("/?pasted=1&scope=own", 307)]
    assert incident in response.text


def test_a_search_says_when_nothing_is_similar(member, ours, theirs):
    ours.upload(run("the total is in yen"))
    theirs.upload(run("ripe bananas make good bread"))
    assert "Nothing similar" in member.get("/", {"q": "ripe bananas make good bread\0"}).text


def test_a_short_query_with_anything_but_plain_words_stays_out_of_the_address(member):
    assert member.post("/", {"q": f"401 for {fake_key()}"})["Location"] == "/?pasted=1"


def test_an_undiagnosed_result_shows_the_step_that_matched(member, ours):
    incident = ours.upload(run("start", {"error": "quota exhausted"}, "done", goal="Translate it."))
    page = member.get("/", {"q": "quota exhausted"}).text
    assert f'href="/incidents/{incident}#step-1">Step 1</a>:' in page


def test_facets_count_what_the_team_may_see_and_make_a_link(member, ours, theirs):
    ours.ingest([run("a", framework="crewai"), run("b", framework="crewai"), run("c", framework="autogen")])
    theirs.upload(run("d", framework="crewai"))
    facets = {facet.name: [(c.value, c.count) for c in facet.choices] for facet in member.get("/").context["facets"]}
    assert facets["framework"] == [("crewai", 2), ("autogen", 1)]
    filtered = member.post("/", {"framework": "autogen", "since": ""}, follow=True)
    assert (filtered.redirect_chain, len(filtered.context["results"])) == ([("/?framework=autogen", 302)], 1)


def test_an_http_status_may_be_in_a_link_and_other_numbers_may_not(member):
    assert [member.post("/", {"q": q}).status_code for q in ("HTTP 429", "call 415 555 401")] == [302, 307]


def test_a_refused_search_keeps_what_was_pasted(member):
    reply = member.post("/", {"q": "KeyError: 'q3'", "since": "soon"})
    assert (reply.status_code, "“Since” must be" in reply.text, "q3&#x27;</textarea>" in reply.text) == (
        422,
        True,
        True,
    )


def test_every_filter_of_a_link_is_shown_and_counts_agree_with_filters(member, ours):
    ours.ingest([run("a", framework="CrewAI"), run("b", framework="crewai")])
    page = member.get("/?confirmed=false&before=2999-01-01")
    assert all(words in page.text for words in ("Not confirmed", "1 Jan 2999"))
    assert [choice.count for choice in page.context["facets"][-1].choices] == [2]


def results_of(page):
    return [result.incident.uid for result in page.context["results"]]


def many_matches(api):
    """Some recur as problems, and one has two diagnoses in different categories."""
    looped = report(findings=[finding("planning.inefficient_plan", step_index=0)])
    alone = [
        run(
            f"The pump stalled at {name}.", framework="CrewAI" if n % 3 else "autogen", report=None if n % 4 else looped
        )
        | {"tags": {"release": f"1.{n % 2}"}}
        for n, name in enumerate(f"{a}{b}ford" for a in "ABCDEF" for b in "aeiou")
    ]
    incidents = api.ingest([*alone, *(crash("PumpError: the pump stalled", {"release": "1.0"}) for _ in range(4))])
    second = {"explanation": "It made it up.", "failure_mode": "memory.hallucination", "state": "confirmed"}
    api.post(f"incidents/{incidents['incidents'][0]}/diagnoses", second)


def test_every_result_is_on_one_page_and_each_facet_gives_what_it_counts(member, ours):
    many_matches(ours)
    for query in ({"q": "the pump stalled"}, {"q": '"pump stalled"'}, {"q": "the pump stalled", "every": "true"}, {}):
        first = member.get("/", query)
        both = results_of(first) + results_of(member.get(link(first, "Next")))
        assert len(set(both)) == len(both) == (34 if query.get("every") or not query else 31), query
        counted = {(f.name, c.value): c.count for f in first.context["facets"] for c in f.choices}
        clicked = {key: member.get("/", query | dict([key])).context["page"].paginator.count for key in counted}
        assert counted == clicked
        assert {("category", "planning.inefficient_plan"), ("release", "1.0"), ("confirmed", "true")} <= counted.keys()


def test_counts_say_when_they_are_only_the_least(member, ours, monkeypatch):
    ours.ingest([run(f"The pump stalled at {name}.") for name in ("Ely", "Ayr", "Rye")])
    assert "+" not in said(member.get("/?q=the+pump+stalled"))
    monkeypatch.setattr(search, "DEPTH", 3)
    assert "Closest incidents 3+" in said(member.get("/?q=the+pump+stalled"))


def test_typed_filters_join_the_address_and_a_phrase_narrows_the_results(member, ours):
    wanted = ours.upload(run("The connection was reset.", framework="Crew AI"))
    ours.ingest([run("Reset was the connection.", framework="Crew AI"), run("The connection was reset!")])
    page = member.post("/", {"q": 'framework:"crew ai" “connection was reset” project:runs'}, follow=True)
    assert (page.redirect_chain[0][0].endswith("project=acme%2Fruns&framework=crew+ai"), results_of(page)) == (
        True,
        [wanted],
    )
    assert "since must be" in member.post("/", {"q": "reset since:soon"}).text


def test_a_pasted_error_is_not_read_as_phrases_or_filters(member, ours):
    incident = ours.upload(
        run({"error": 'ValueError: no value "maple" for scope:admin'}, {"error": 'Unknown flag "maple" given'})
    )
    for pasted in ('ValueError: no value "birch" for scope:admin', 'Unknown flag "birch" given'):
        page = member.post("/", {"q": pasted}, follow=True)
        assert results_of(page) == [incident]
    assert "No incident holds “birch”" in said(page)
    assert results_of(member.post("/", {"q": pasted, "read": "typed"}, follow=True)) == []


def test_a_link_to_a_paste_is_stored_redacted_and_opens_for_the_team_alone(member, ours, theirs):
    incident, secret = ours.upload(run({"error": "KeyError: 'q3'"})), fake_key()
    sent = {"q": f"key={secret}\nKeyError: 'q3'", "scope": "own", "link": "1"}
    address = member.post("/searches/new", sent)["Location"]
    assert re.fullmatch(r"/\?saved=\w+&scope=own", address)
    assert secret not in repr(list(SavedSearch.objects.values()))
    viewer = signed_in(join("acme", "vi@example.com", "viewer"))
    page = viewer.get(address)
    assert (results_of(page), "Saved searches" in page.text, "Delete" in said(page)) == ([incident], False, False)
    assert signed_in(join("globex", "bo@example.com")).get(address).status_code == 404
    assert "Copy link" not in viewer.post("/", {"q": "KeyError: 'q3'"}, follow=True).text.partition("Closest")[2]
    assert "not its pasted text" in said(member.get("/?pasted=1&scope=own"))


def test_a_saved_search_is_listed_and_is_left_by_typing_another(member, ours):
    ours.upload(run("The pump stalled."))
    assert "Give the search a name" in member.post("/searches/new", {"q": "pump"}).text
    member.post("/searches/new", {"q": "pump stalled", "name": "Pumps", "scope": "own"})
    assert member.post("/searches/new", {"q": "valve", "name": "pumps"}).status_code == 409
    page = member.get(link(member.get("/"), "Pumps"))
    saved = page.context["state"].saved.uid
    assert (page.context["query"], page.context["state"].filters.scope) == ("pump stalled", "own")
    assert member.post("/", {"q": "valve", "was_q": "pump stalled", "saved": saved})["Location"] == "/?q=valve"
    assert "Pumps" not in member.post(f"/searches/{saved}/delete", follow=True).text
