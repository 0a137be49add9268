from apps.incidents.models import Incident
from apps.lessons import choosing, context, making
from apps.lessons.models import Signature
from apps.retrieval import search
from apps.retrieval.candidates import shortlist, vector_scan
from apps.usecases.upgrades import catch_up
from tests.lessons.support import causes, diagnosed, lessons_for, looping
from tests.support.api import Api, run_all_jobs
from tests.support.problems import REQUESTS, crash, false_refund, serial, talk, tracking
from tests.support.refunds import call
from tests.support.runs import run, trajectory
from tests.support.trials import USELESS, WORKS

IGNORED, POLLED = "It never read the refund's result.", "It polled without waiting."
OTHER_REQUEST = "Mon colis est perdu, que faire ?"


def row(uid):
    return Incident.objects.get(uid=uid)


def test_the_same_fault_in_another_task_beats_the_same_task_with_another_fault(ours):
    teacher = diagnosed(ours, false_refund(OTHER_REQUEST), IGNORED, position=3)
    diagnosed(ours, looping(), POLLED)
    new = false_refund()
    [of_a_query] = lessons_for(ours, trajectory=new["trajectory"])
    [lesson] = lessons_for(ours, incident=(incident := ours.upload(new)))
    assert (lesson["id"], of_a_query["id"]) == (teacher, teacher)
    assert lesson["score"] == of_a_query["score"] > 0.85
    assert "same fault" in lesson["reasons"][0]
    assert lesson["sign"] == "Says it succeeded after `issue_refund` failed"
    assert "503 Service Unavailable" in lesson["observed"]
    assert lesson["step"] == {"position": 3, "agent": "agent", "quote": "Your refund is done.", "is_diagnosed": True}
    assert (lesson["seen"], lesson["problem"]) == (2, ours.get(f"incidents/{incident}")["problem"])


def test_none_is_given_rather_than_a_loose_one_unless_asked_for(ours):
    diagnosed(ours, looping(), POLLED)
    incident = ours.upload(false_refund())
    reply = ours.post("retrieve", {"incident": incident})
    assert (len(reply["results"]), reply["lessons"], reply["context"]) == (1, [], "")
    [loose] = lessons_for(ours, incident=incident, min_lesson_score=0)
    assert loose["score"] < 0.3
    assert loose["step"]["quote"].startswith('get_order({"order": "A')
    assert lessons_for(ours, incident=incident, min_lesson_score=0, lessons=False) == []


def test_a_text_finds_a_lesson_by_its_cause_or_its_error_and_not_by_its_task(ours):
    diagnosed(ours, false_refund(), IGNORED)
    diagnosed(ours, crash(), "The column was renamed.")
    assert causes(lessons_for(ours, text="the agent did not read the result of the refund")) == [IGNORED]
    assert causes(lessons_for(ours, text="KeyError: 'total' in row 7")) == ["The column was renamed."]
    reply = ours.post("retrieve", {"text": REQUESTS[0]})
    assert (bool(reply["results"]), reply["lessons"]) == (True, [])


def test_a_text_finds_a_lesson_that_incidents_which_teach_nothing_crowd_out(ours, monkeypatch):
    monkeypatch.setattr(shortlist, "FEW", 0)
    monkeypatch.setattr(vector_scan, "TEXT_CANDIDATES", 2)
    error = "KeyError: 'total' in row 7"
    teacher = diagnosed(ours, run(*[f"Read sheet {name}." for name in "abcdefgh"], error), "The column was renamed.")
    ours.ingest([run(error, goal=f"{error}, {number}") for number in range(45)])
    assert row(teacher).pk not in {s.incident for s in search.begin(row(teacher).team, error).nearest}
    assert causes(lessons_for(ours, text=error)) == ["The column was renamed."]


def test_runs_with_no_sign_of_why_are_matched_by_their_steps_and_do_not_merge(ours):
    steps = ["Convert the invoice total.", "Assume that the amount is in dollars.", "The total is 40."]
    diagnosed(ours, run(*steps, goal="Pay the invoice."), "It guessed the currency.", position=1)
    diagnosed(
        ours, run("List the planets.", "Pluto is the ninth.", "Done.", goal="Astronomy."), "Outdated.", position=1
    )
    [lesson] = lessons_for(ours, trajectory=trajectory(*steps[:2], "The total is 41.", goal="Pay the invoice."))
    assert (causes([lesson]), lesson["other_causes"]) == (["It guessed the currency."], [])
    assert (lesson["sign"], lesson["problem"], lesson["seen"]) == (None, None, 1)
    assert lessons_for(ours, trajectory=trajectory("Write a haiku.", "Leaves fall.", goal="Poetry.")) == []


def test_a_difference_from_passed_runs_is_a_fault_too(ours):
    ours.ingest([tracking() for _ in range(6)], "?outcome=passed")
    diagnosed(ours, tracking("cancel_order"), "It took a question for a cancellation.")
    diagnosed(ours, tracking("send_voucher"), "It gave money away.")
    run_all_jobs()
    [lesson] = lessons_for(ours, trajectory=tracking("cancel_order")["trajectory"])
    assert lesson["sign"] == "Calls `cancel_order` when it should not"
    assert "passed runs" in lesson["observed"]


def test_the_lessons_of_a_problem_merge_and_a_fix_that_failed_anywhere_is_not_offered(ours):
    first = diagnosed(ours, false_refund(), "The outage went unnoticed.", "Retry at once.", state="proposed")
    lead = diagnosed(ours, false_refund(REQUESTS[1]), IGNORED, "retry at once")
    last = diagnosed(ours, false_refund(REQUESTS[2]), IGNORED.lower(), state="proposed")
    ours.post(f"fixes/{ours.get(f'incidents/{first}')['fixes'][0]['id']}/experiments", USELESS)
    query = {"trajectory": false_refund(REQUESTS[3])["trajectory"]}
    [lesson] = lessons_for(ours, **query)
    assert (lesson["id"], lesson["seen"], lesson["fix"]) == (lead, 3, None)
    assert [other["incident"] for other in lesson["other_causes"]] == [first]
    assert [(fix["summary"], fix["verdict"]) for fix in lesson["do_not_try"]] == [("Retry at once.", "ineffective")]

    fix = ours.post(f"incidents/{last}/fixes", {"summary": "Check the status."})["id"]
    ours.post(f"fixes/{fix}/experiments", WORKS)
    assert lessons_for(ours, **query)[0]["fix"]["id"] == fix
    assert ours.get(f"lessons/{first}")["fix"]["id"] == fix
    assert causes(lessons_for(ours, **query, filters={"confirmed": False}))[0] != IGNORED


def test_a_rejected_diagnosis_teaches_nothing_and_takes_its_untested_fix_along(ours):
    layers = {"diagnoses": [{"id": "a", "explanation": IGNORED}], "fixes": [{"summary": "Read it.", "diagnosis": "a"}]}
    incident = ours.upload(false_refund() | layers)
    diagnosis = ours.get(f"incidents/{incident}")["diagnosis"]["id"]
    query = {"trajectory": false_refund()["trajectory"]}
    assert len(lessons_for(ours, **query)) == 1
    ours.call("PATCH", f"diagnoses/{diagnosis}", {"state": "rejected"})
    assert (lessons_for(ours, **query), ours.send("GET", f"lessons/{incident}").status_code) == ([], 404)


def test_problems_that_a_person_merged_teach_each_other_and_so_do_projects(ours):
    teacher = diagnosed(ours, crash("KeyError: 'total' in row {}"), "The export changed its columns.")
    incident = ours.upload(looping())
    assert lessons_for(ours, incident=incident) == []
    into, part = (ours.get(f"incidents/{uid}")["problem"] for uid in (teacher, incident))
    ours.post(f"problems/{into}/merge", {"problems": [part]})
    [lesson] = lessons_for(ours, incident=incident)
    assert (lesson["id"], "same problem" in lesson["reasons"][0]) == (teacher, True)
    assert lessons_for(ours, trajectory=looping(REQUESTS[1])["trajectory"])[0]["id"] == teacher
    assert lessons_for(Api("acme/other"), trajectory=crash()["trajectory"])[0]["id"] == teacher


def test_a_part_that_was_split_off_learns_nothing_from_the_rest(ours):
    diagnosed(ours, false_refund(), IGNORED, position=1)
    incident = ours.upload(false_refund(OTHER_REQUEST, currency="CHF"))
    assert len(lessons_for(ours, incident=incident)) == 1
    ours.post(f"problems/{ours.get(f'incidents/{incident}')['problem']}/split", {"incidents": [incident]})
    assert lessons_for(ours, incident=incident) == []


def test_what_is_left_out_reaches_no_lesson_even_as_a_whole_problems_diagnosis(ours):
    kept = diagnosed(ours, false_refund(), IGNORED)
    twin = diagnosed(ours, false_refund(REQUESTS[1]), "Zebra one.", "Zebra two.")
    asker = diagnosed(ours, false_refund(REQUESTS[2]), "Zebra three.", "Zebra four.")
    seen = ours.get(f"incidents/{twin}")
    ours.call("PUT", f"problems/{seen['problem']}/diagnosis", {"diagnosis": seen["diagnosis"]["id"]})
    [whole] = choosing.for_incident(ours.team, row(asker))
    assert (whole.incident.uid, whole.fix.summary) == (twin, "Zebra two.")
    assert "Zebra three" not in context.block([whole])

    [lesson] = choosing.for_incident(ours.team, row(asker), leaving_out=[row(twin).pk])
    again = making.from_incidents(ours.team, lesson.sources, {lesson.incident.pk: lesson.score})
    assert (lesson.sources, context.block(again)) == ([row(kept).pk], context.block([lesson]))
    assert "Zebra" not in context.block(again)


def test_another_teams_shared_fault_is_found_among_closer_tasks_also_after_an_upgrade(ours, theirs, monkeypatch):
    monkeypatch.setattr(choosing, "NEAREST", 1)
    teacher = diagnosed(theirs, false_refund(OTHER_REQUEST), IGNORED, query="?visibility=hub")
    diagnosed(ours, talk(f"{REQUESTS[0]} It is order A1.", answer="Your refund is done."), "It made no call.")
    query = {"trajectory": false_refund()["trajectory"]}
    assert [lesson["id"] for lesson in lessons_for(ours, **query)] == [teacher]
    Signature.objects.all().delete()
    catch_up()
    run_all_jobs()
    assert [lesson["id"] for lesson in lessons_for(ours, **query)] == [teacher]


def test_a_clear_fault_gets_no_lesson_from_a_like_call_that_does_not_show_it(ours):
    def refund(total, amount):
        order = f"A{next(serial)}"
        looked = call("get_order", {"order": order, "total": total}, order=order)
        return talk(f"Refund order {order}.", looked, call("issue_refund", "refunded", order=order, amount=amount))

    ours.ingest([refund(total, total) for total in range(20, 32)], "?outcome=passed")
    diagnosed(ours, refund(40, 40), "It refunded after the 30 days of the policy.", position=3)
    run_all_jobs()
    assert len(lessons_for(ours, trajectory=refund(41, 41)["trajectory"])) == 1
    assert lessons_for(ours, trajectory=refund(41, 410)["trajectory"]) == []


def test_incidents_of_no_clear_fault_give_the_same_fix_only_once(ours):
    steps = ["Convert the invoice total.", "Assume that the amount is in dollars."]
    for total, fix in [(40, "Ask for the currency."), (41, "Ask for the currency."), (42, "Read the invoice's head.")]:
        sent = run(*steps, f"The total is {total}.", goal="Pay the invoice.", trace_id=f"t{total}")
        diagnosed(ours, sent, f"It took {total} for dollars.", fix, position=1)
    lessons = lessons_for(ours, trajectory=trajectory(*steps, "The total is 43.", goal="Pay the invoice."))
    assert sorted(lesson["fix"]["summary"] for lesson in lessons) == [
        "Ask for the currency.",
        "Read the invoice's head.",
    ]
