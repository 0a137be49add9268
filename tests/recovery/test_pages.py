from apps.recovery.models import Recovery
from tests.recovery.cases import SAID, invoice
from tests.support.api import run_all_jobs


def test_one_of_each_is_written_from_the_incidents_page(ours, member, model):
    page = f"/incidents/{ours.upload(invoice(diagnosed=False))}"
    assert "own strategy needs a diagnosis" in member.get(page).text
    assert member.post(f"{page}/recoveries", {"strategy": ""}, follow=True).text.count(": waiting for the model") == 3
    run_all_jobs()
    shown = member.get(page).text
    assert all(f"<span>{name}</span>" in shown for name in ("Reflexion", "CRITIC", "AutoManual"))
    assert member.get(f"/recoveries/{Recovery.objects.first().uid}")["HX-Refresh"] == "true"


def test_a_failure_shows_until_the_strategy_is_asked_for_again(ours, member, model):
    page = f"/incidents/{ours.upload(invoice())}"
    for said, is_shown in [("I can't help with that.", True), (SAID, False)]:
        model.script = [said]
        member.post(f"{page}/recoveries", {"strategy": "diagnosis"})
        run_all_jobs()
        assert ("declined to answer" in member.get(page).text) == is_shown
