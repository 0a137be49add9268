from apps.teams.models import Role
from tests.support.people import join
from tests.support.runs import finding, heuristic_report, report, run, zipped


def test_the_page_shows_the_cause_its_step_and_the_fix(member, ours):
    incident = ours.upload(run("a", "the total is in yen", report=report(step=1, suggestions=["Ask first."])))
    page = member.get(f"/incidents/{incident}").text
    assert "It guessed the currency." in page
    assert "Ask first." in page
    assert page.index('id="step-1"') < page.index("guilty step") < page.index("the total is in yen")


def test_leads_are_shown_as_symptoms_of_an_undiagnosed_incident(member, ours):
    page = member.get(f"/incidents/{ours.upload(run(report=heuristic_report()))}").text
    assert "Not diagnosed yet" in page
    assert "lead: planning.inefficient_plan" in page
    assert "guilty step" not in page


def test_a_long_run_is_paged_and_its_cause_links_to_the_right_page(member, ours):
    incident = ours.upload(run(*(f"line {n}" for n in range(150)), report=report(step=120)))
    first, second = (member.get(f"/incidents/{incident}?page={n}").text for n in (1, 2))
    assert f'href="/incidents/{incident}?page=2#step-120"' in first
    assert 'id="step-120"' not in first
    assert 'id="step-120"' in second


def test_a_huge_step_is_cut_and_the_page_says_so(member, ours):
    page = member.get(f"/incidents/{ours.upload(run('some words here ' * 5000))}").text
    assert "Another 50,000 characters" in page
    assert len(page) < 40_000


def test_another_teams_private_incident_is_not_found_unless_one_is_in_that_team_too(member, theirs, client):
    link = f"/incidents/{theirs.upload(run())}"
    assert client.get(link).status_code == 302
    assert member.get(link).status_code == 404
    member.force_login(join("globex", "ana@example.com"))
    assert member.get(link, follow=True).context["team"].slug == "globex"


def test_a_private_diagnosis_of_a_shared_incident_is_not_shown(member, theirs):
    incident = theirs.upload(run(), "?visibility=hub")
    theirs.post(f"incidents/{incident}/diagnoses", {"explanation": "Only for us.", "visibility": "team"})
    assert "Only for us." not in member.get(f"/incidents/{incident}").text


def test_markup_in_any_field_stays_text(member, ours):
    text = '"><script>alert(1)</script>{{ 7|add:"7" }}'
    findings = [finding(step_index=0, evidence=[text]) | {"failure_mode": {"mode_id": text}}]
    event = dict.fromkeys(["agent_name", "module", "input", "output", "error"], text)
    sent = run(event, goal=text, framework=text, report=report(text, suggestions=[text], findings=findings))
    files = {f"{part}.json": content for part, content in sent.items()} | {"artifacts/<script>": text.encode()}
    incident = ours.upload(zipped(files))
    for page in (member.get(f"/incidents/{incident}"), member.get("/"), member.get("/", {"q": text})):
        assert "<script" not in page.text
        assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7|add:" in page.text
        assert "default-src 'self'" in page["Content-Security-Policy"]


def test_a_member_hides_text_from_the_page_and_a_viewer_cannot(member, ours, client):
    link = f"/incidents/{ours.upload(run('the quillfeather build'))}"
    client.force_login(join("acme", "ben@example.com", Role.VIEWER))
    assert "Hide this text" not in client.get(link).text
    assert client.post(f"{link}/hide", {"text": "quillfeather"}).status_code == 403

    page = member.post(f"{link}/hide", {"text": "quillfeather"}, follow=True).text
    assert "The text is hidden." in page
    assert "1 × HIDDEN" in page
    assert "quillfeather" not in page
