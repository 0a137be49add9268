import pytest

from apps.lessons.models import Mark
from tests.lessons.support import diagnosed, lessons_for
from tests.support.api import Api
from tests.support.problems import REQUESTS, false_refund


def mark(api, lesson, helpful):
    return api.call("PUT", f"lessons/{lesson}/mark", {"helpful": helpful})["marks"]


def given(api):
    return [lesson["id"] for lesson in lessons_for(api, trajectory=false_refund(REQUESTS[3])["trajectory"])]


def test_a_reader_has_one_mark_on_a_merged_lesson_and_can_take_it_back(ours):
    first, second = (diagnosed(ours, false_refund(request), "It lied.") for request in REQUESTS[:2])
    assert mark(ours, first, True) == {"helpful": 1, "not_helpful": 0, "yours": True}
    assert mark(ours, second, False) == {"helpful": 0, "not_helpful": 1, "yours": False}
    assert mark(Api("acme/runs"), first, True) == {"helpful": 1, "not_helpful": 1, "yours": True}
    ours.call("DELETE", f"lessons/{first}/mark")
    assert ours.get(f"lessons/{second}")["marks"] == {"helpful": 1, "not_helpful": 0, "yours": None}
    ours.call("DELETE", f"incidents/{first}")
    assert not Mark.objects.exists()


def test_marks_reorder_lessons_and_set_one_aside_for_their_own_team_only(ours, theirs):
    for name in ("initech/runs", "hooli/runs"):
        diagnosed(Api(name), false_refund(), f"As {name} sees it.", query="?visibility=hub")
    first, second = given(ours)
    mark(ours, second, True)
    assert given(ours) == [second, first]
    for reader in [Api("acme/runs") for _ in range(3)]:
        mark(reader, first, False)
    assert (given(ours), given(theirs)) == ([second], [first, second])


def test_praise_does_not_make_a_lesson_fit_another_fault(ours):
    lesson = diagnosed(ours, false_refund(), "It lied.")
    for reader in [Api("acme/runs") for _ in range(4)]:
        mark(reader, lesson, True)
    assert lessons_for(ours, text="the printer is out of toner") == []


@pytest.mark.parametrize("body", [{}, {"helpful": "yes"}, {"helpful": None}])
def test_a_mark_is_true_or_false(ours, body):
    reply = ours.send("PUT", f"lessons/{diagnosed(ours, false_refund(), 'It lied.')}/mark", body)
    assert (reply.status_code, "helpful" in reply.json()["detail"]) == (422, True)


def test_the_incident_page_shows_a_lesson_and_keeps_one_that_was_set_aside_within_reach(ours, member):
    lesson, incident = diagnosed(ours, false_refund(), "It <b>lied</b>.", "Check first."), ours.upload(false_refund())
    address = f"/incidents/{incident}/lessons"
    assert address in member.get(f"/incidents/{incident}").text
    page = member.get(address).text
    assert ("It &lt;b&gt;lied" in page, "Check first." in page, 'aria-pressed="true"' in page) == (True, True, False)
    for reader in [Api("acme/runs") for _ in range(3)]:
        mark(reader, lesson, False)
    back = member.post(f"/lessons/{lesson}/mark", {"mark": "not_helpful", "next": f"/incidents/{incident}"})
    page = member.get(address).text
    assert (back.url, "1 set aside" in page, 'value="none" aria-pressed="true"' in page) == (
        f"/incidents/{incident}",
        True,
        True,
    )
    member.post(f"/lessons/{lesson}/mark", {"mark": "none"})
    assert ours.get(f"lessons/{lesson}")["marks"]["not_helpful"] == 3
