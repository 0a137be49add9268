from tests.support.runs import fake_key, report, run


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
    response = member.post(
        "/", {"q": f"Traceback (most recent call last): {'File tools.py ' * 5}KeyError: 'reservation_id'"}
    )
    assert response.status_code == 200
    assert incident in response.text


def test_a_search_says_when_nothing_is_similar(member, ours, theirs):
    ours.upload(run("the total is in yen"))
    theirs.upload(run("ripe bananas make good bread"))
    assert "Nothing similar" in member.get("/", {"q": "ripe bananas make good bread\0"}).text


def test_a_short_query_with_anything_but_plain_words_stays_out_of_the_address(member):
    assert member.post("/", {"q": f"401 for {fake_key()}"}).status_code == 200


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
    assert [member.post("/", {"q": q}).status_code for q in ("HTTP 429", "call 415 555 401")] == [302, 200]


def test_a_refused_search_keeps_what_was_pasted(member):
    reply = member.post("/", {"q": "KeyError: 'q3'", "since": "soon"})
    assert (reply.status_code, "since must be" in reply.text, "q3&#x27;</textarea>" in reply.text) == (422, True, True)


def test_every_filter_of_a_link_is_shown_and_counts_agree_with_filters(member, ours):
    ours.ingest([run("a", framework="CrewAI"), run("b", framework="crewai")])
    page = member.get("/?confirmed=false&before=2999-01-01")
    assert all(words in page.text for words in ("Not confirmed", "1 Jan 2999"))
    assert [choice.count for choice in page.context["facets"][-1].choices] == [2]
