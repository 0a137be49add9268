import html
import re

from apps.runs import review
from apps.runs.models import Run, RunText
from tests.support.pages import link, said, send_runs


def shown(page):
    return re.search(r'class="card sticky row verdict" method="post" action="/runs/(\w+)', page.text)[1]


def press(client, page, outcome):
    [form] = [form for form in page.text.split("<form") if f'name="outcome" value="{outcome}"' in form]
    action, onward = re.search('action="(.*?)"', form)[1], re.search('name="next" value="(.*?)"', form)[1]
    return client.post(action, {"outcome": outcome, "next": html.unescape(onward)}, follow=True)


def waiting(api, how_many):
    """The likeliest first, and drawn in the opposite order."""
    uids = send_runs(api, "unknown", how_many)
    for number, uid in enumerate(uids):
        RunText.objects.filter(run__uid=uid).update(probability=0.9 - number / 100, salt=f"{99 - number:016}")
    return uids


def test_pass_fail_skip_and_undo_each(member, ours):
    uids = waiting(ours, 4)
    page = press(member, member.get("/review", follow=True), "failed")
    assert ("You failed" in said(page), shown(page), len(ours.listed("incidents"))) == (True, uids[1], 1)
    page = member.get(link(page, "Skip"), follow=True)
    assert ("You skipped" in said(page), shown(page)) == (True, uids[2])
    page = press(member, press(member, page, "passed"), "unknown")
    assert shown(page) == uids[2]
    page = press(member, member.get(link(page, "Undo")), "unknown")
    assert (shown(page), "Undo" in said(page), ours.listed("incidents")) == (uids[0], False, [])
    assert {run.outcome for run in Run.objects.all()} == {"unknown"}


def test_every_fourth_is_drawn_at_random_and_those_give_the_estimate(member, ours):
    uids, page, drawn = waiting(ours, 30), member.get("/review", follow=True), []
    assert "too few passed and failed runs" in said(page)
    for _ in range(review.LENGTH):
        assert "About" not in said(page)
        drawn += [shown(page)] * (">drawn at random<" in page.text)
        page = press(member, page, "failed" if shown(page) == uids[-1] else "passed")
    assert drawn == uids[:-6:-1]
    assert re.search(r"About 10% .* 1 of 5\.", said(page))  # 1 failed, and a fifth of the 10 that are left, of 30


def test_the_end_of_the_queue(member, ours):
    assert "No run is waiting" in said(member.get("/review"))
    [uid] = waiting(ours, 1)
    page = member.get(link(member.get("/review", follow=True), "Skip"))
    page = member.get(link(page, "Go through them again"), follow=True)
    assert shown(page) == uid
    assert "No run is waiting" in said(press(member, page, "passed"))
    assert member.get("/review?turn=-1").status_code == 422
    assert member.get("/review?run=%00").status_code == 200
