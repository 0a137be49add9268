"""An evaluation on a real hub's workers, from `ehub` and from the page."""

from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, fits_a_phone, joined
from tests.support.evaluations import GOODS, answer, payment


def test_ehub_starts_it_and_the_page_resumes_it(hub, hubs_model, ehub, page, token, project):
    hubs_model.script = lambda prompt: answer(2 if "took yen for dollars" in prompt else 3)
    Client(hub.url, token).push([payment(goods) for goods in GOODS[:3]], confirmed=True)
    asked = ["evaluate", "--method", "all_at_once", "--lessons", "none", "--lessons", "random"]
    assert ehub.json(*asked, "--dry-run")["calls"] == 6
    assert "ehub evaluations resume" in ehub(*asked, "--max-tokens", "9", stdin="y\n", code=1).stderr
    [stopped] = ehub.json("evaluations")

    joined(page, hub, project)
    page.goto("/evaluations")
    page.get_by_label("Method").select_option("deep")
    page.get_by_role("button", name="See the cost").click()
    expect(page.get_by_text("It will judge deep on 3 confirmed incidents")).to_be_visible()
    accessible(page)
    fits_a_phone(page)
    page.get_by_role("link", name="All at once").click()
    page.get_by_label("Tokens, at most").fill("90000")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("heading", name="All cases 3")).to_be_visible(timeout=120_000)
    accessible(page)
    fits_a_phone(page)

    shown = " ".join(ehub("evaluations", "show", stopped["id"]).stdout.split())
    assert "the model with random lessons vs. the model with no lessons 3 0 +100" in shown
