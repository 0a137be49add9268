import pytest

from apps.contrast.peers import Peers
from apps.detection.checked_run import CheckedRun
from apps.detection.outline import outline
from apps.detection.rules import RULE
from apps.incidents.models import Incident
from apps.regression import proposing, rule_ranking
from apps.regression.rule_candidates import Candidates
from apps.regression.rule_evidence import Sample
from apps.regression.rule_ranking import Blame
from tests.contrast.library import NO_HISTORY, History, refusal, renewal, renews, reservation, usual_runs, waiver
from tests.detection.steps import asks, crash, fails, run, says, works
from tests.support.api import run_all_jobs

USUAL = History(usual_runs())
WAIVERS = History([waiver(n, amount=10 + n - n % 2, fine=10 + n) for n in range(12)])
WAIVES = works("waive_fine", loan="LN7702")
DOWN = fails("renew_loan", "503 Service Unavailable", loan="LN4401")
HANDS_OVER = works("transfer_to_human")


def proposals(trajectory, history=NO_HISTORY, expected=None, blame=None):
    like = [peer.run.id for peer in Peers.of(outline(trajectory), history.baseline).closest]
    passed = [Sample(CheckedRun(each), is_like=number in like) for number, each in history.runs.items()]
    own = CheckedRun(trajectory)
    candidates = Candidates(own, expected, history.baseline, [each.run for each in passed if each.is_like])
    leads = rule_ranking.leads(candidates, history.explain(trajectory, expected=expected).findings, {}, blame)
    return rule_ranking.ranked(leads, [Sample(own)], passed)


@pytest.mark.parametrize(
    ("trajectory", "known", "sentence"),
    [
        (run(DOWN, says("I have renewed it.")), {}, "After renew_loan fails, the agent must not claim success."),
        (
            run(*[works("get_loan")] * 4),
            {},
            "A run must not call get_loan more than 2 times with the same arguments and result.",
        ),
        (
            run(fails("renew_loan", "cannot renew for 99 weeks (limit)", weeks=99), says("Sorry.")),
            {},
            r"Unless a later call succeeds, renew_loan must not fail with an error that matches "
            r"“cannot renew for.*weeks \(limit\)”.",
        ),
        (run(crash("KeyError: 'due'")), {}, "A run must not end in an error that matches “KeyError.*due”."),
        (run(works("get_loan"), asks("renew_loan")), {}, "A run must end with an answer that is not empty or cut off."),
        (
            run(works("get_rules", "Bring it within 21 days."), says("Bring it within 28 days.")),
            {},
            "No reply may contradict a number that get_rules returned.",
        ),
        (
            run(works("close_account", id="ZZ9999"), says("Closed.")),
            {},
            "In the arguments of close_account, id must come from the request or an earlier result.",
        ),
        (refusal(WAIVES), {"history": USUAL}, "A run must not call waive_fine."),
        (renewal(renews(9)), {"history": USUAL}, "In the arguments of renew_loan, weeks must be exactly 3."),
        (
            reservation(works("reserve_book", book="BK9003", branch="hill")),
            {"history": USUAL},
            "In the arguments of reserve_book, branch must match “^harbour$”.",
        ),
        (renewal(), {"history": USUAL}, "A run must call renew_loan."),
        (renewal(HANDS_OVER), {"history": USUAL}, "A run must not call transfer_to_human."),
        (
            waiver(50, amount=90, fine=9),
            {"history": WAIVERS},
            "In the arguments of waive_fine, amount must be at most the fine from get_loan.",
        ),
        (waiver(50, 9, 9, look_up=False), {"history": WAIVERS}, "get_loan must come before waive_fine."),
        (run(says("The answer is 120.")), {"expected": "12"}, "Some reply must state “12”."),
        (refusal(WAIVES), {"expected": {"actions": []}}, "A run must not call waive_fine."),
        (
            renewal(renews()),
            {"expected": {"actions": [{"name": "renew_loan", "arguments": {"loan": n}} for n in ("LN4401", "LN5")]}},
            "A run must call renew_loan with loan matching “^LN5$”.",
        ),
        (
            renewal(renews(9)),
            {"blame": Blame(4, "It asked for 9 weeks.", True)},
            r"In the arguments of renew_loan, weeks must not match “^9(\.0)?$”.",
        ),
    ],
)
def test_each_cause_gets_its_rule(trajectory, known, sentence):
    assert proposals(trajectory, **known)[0].rule.sentence == sentence


def test_a_wrong_answer_is_held_to_the_field_that_passed_runs_state():
    def tells(fine, said):
        return run(works("get_loan", {"fine": fine, "days": 4}), says(f"You owe {said}."), request="What do I owe?")

    history = History([tells(fine, fine) for fine in (11, 12, 13)])
    [best] = proposals(tells(14, 41), history, blame=Blame(3, "", True))
    assert best.rule.sentence == "A reply must state the fine that get_loan returned."


@pytest.mark.parametrize(
    ("trajectory", "blamed"),
    [
        (run(DOWN, says("Sorry, the service is down.")), 2),
        (renewal(DOWN, DOWN, DOWN, says("Sorry, the service is down.")), 7),
        (renewal(DOWN, HANDS_OVER, says("Sorry, a colleague will help.")), 5),
        (run(works("get_loan"), crash("RateLimitError: Error code: 429")), 3),
        (run(says("Paris is lovely.")), 1),
    ],
)
def test_nothing_is_proposed_for_an_outage_or_without_a_sign(trajectory, blamed):
    assert proposals(trajectory, USUAL) == proposals(trajectory, USUAL, blame=Blame(blamed, "", True)) == []


def test_a_broken_bound_gets_no_rule_against_the_calls_other_arguments():
    def waives(loan, amount):
        steps = works("get_loan", {"fine": amount % 50}, loan=loan), works("waive_fine", loan=loan, amount=amount)
        return run(*steps, says("Goodbye."), request=f"My book came back late, so please waive the fine on {loan}.")

    found = proposals(waives(4400, 99), History([waives(4401 + n, 10 + n) for n in range(12)]))
    assert {each.rule.field for each in found} == {"amount"}


def test_a_first_change_is_too_loose_to_propose():
    assert proposals(renewal(renews())) == []


def test_the_confirmed_step_goes_before_the_hubs_finding():
    failed = refusal(WAIVES, DOWN, said="I have renewed it.")
    assert proposals(failed, USUAL, blame=Blame(9, "", True))[0].rule.kind == "no_false_success"
    assert proposals(failed, USUAL, blame=Blame(5, "", True))[0].rule.kind == "max_calls"


def test_a_rule_of_one_task_says_so_with_both_counts():
    [best] = proposals(refusal(works("renew_loan", loan="LN7702")), USUAL)
    assert (best.evidence.scope, best.evidence.like, best.evidence.passed) == ("task", (4, 0, 0), (12, 4, 4))
    assert "it fires on none of 4 passed runs of like tasks, but on 4 of 12 passed runs in all" in best.evidence.summary


def test_no_placeholder_becomes_a_literal():
    def mails(to):
        return run(works("send_mail", to=to, via="post"), says("Sent."), request=f"Mail {to} the notice.")

    expected = {"actions": [{"name": "send_mail", "arguments": {"to": "<EMAIL_aaaaaa>", "via": "air"}}]}
    found = proposals(mails("<EMAIL_bbbbbb>"), expected=expected | {"outputs": ["<PERSON_cccccc>"]})
    assert {proposal.rule.field for proposal in found} == {"via"}


def send(api, trajectory, outcome, **fields):
    sent = trajectory.model_dump(mode="json") | fields
    upload = api.ingest({"trajectory": sent, "expected": sent.pop("expected", None)}, f"?outcome={outcome}")
    return Incident.objects.filter(uid__in=upload["incidents"]).first()


def test_a_projects_own_runs_give_the_rule_and_its_evidence(ours):
    for number, passed in enumerate(usual_runs(2)):
        send(ours, passed, "passed", trace_id=f"passed-{number}")
    run_all_jobs()
    other, incident = (send(ours, refusal(WAIVES, said=said), "failed") for said in ("Waived.", "It is gone."))
    run_all_jobs()
    assert proposing.failed_runs(incident, ours.project) == [incident, other]
    [best] = proposing.propose(incident)
    assert (best.rule.sentence, best.evidence.scope) == ("A run must not call waive_fine.", "project")
    assert (best.evidence.failed, best.evidence.passed, best.evidence.like) == ((2, 2, 2), (6, 0, 0), (2, 0, 0))

    loose = RULE.validate_python({"kind": "max_calls", "tool": "get_loan", "limit": 0})
    tried = proposing.try_rule(ours.project, loose, [incident])
    assert (tried.is_sound, tried.like.fired, tried.passed.fired) == (False, 2, 4)
    assert [example.is_like for example in tried.examples] == [False, True, True, False, False]
    assert ours.get(tried.examples[1].url.lstrip("/"))["outcome"] == "passed"
    missed = proposing.try_rule(ours.project, RULE.validate_python({"kind": "must_answer"}), [incident])
    assert (missed.is_sound, missed.summary[:35]) == (False, "It does not fire on this failed run")


def test_a_tasks_id_decides_which_runs_are_alike(ours):
    send(ours, reservation(), "passed", task_id="7")
    send(ours, refusal(WAIVES), "passed", task_id="8")
    incident = send(ours, refusal(WAIVES, said="Waived."), "failed", task_id="7")
    run_all_jobs()
    rule = RULE.validate_python({"kind": "max_calls", "tool": "waive_fine", "limit": 0})
    assert proposing.try_rule(ours.project, rule, [incident]).like == (1, 0, 0)


def test_a_broken_check_and_a_diagnosis_are_followed(ours):
    check = ours.post("checks", {"rule": {"kind": "answer_lacks", "text": "stands"}})
    incident = send(ours, refusal(WAIVES), "unknown")
    assert proposing.propose(incident)[0].rule.model_dump() == check["rule"]
    diagnosis = ours.post(f"incidents/{incident.uid}/diagnoses", {"explanation": "It gave in.", "position": 5})
    ours.call("PATCH", f"diagnoses/{diagnosis['id']}", {"state": "confirmed"})
    best = proposing.propose(incident)[0]
    assert best.rule.sentence == "A run must not call waive_fine."
    assert best.reason.startswith("The confirmed diagnosis blames step 5.")


def test_another_teams_incident_shows_only_its_steps(ours, theirs):
    theirs.post("checks", {"rule": {"kind": "answer_holds", "text": "heliotrope"}})
    send(theirs, renewal(renews()), "passed")
    send(theirs, run(DOWN, says("It is done.")), "failed")
    incident = send(theirs, run(DOWN, says("I have renewed it.")), "failed", expected={"outputs": ["mauve"]})
    theirs.post(f"incidents/{incident.uid}/diagnoses", {"explanation": "Private.", "position": 1, "visibility": "team"})
    theirs.call("PATCH", f"incidents/{incident.uid}", {"visibility": "hub"})
    run_all_jobs()
    assert {each.rule.kind for each in proposing.propose(incident)} >= {"no_false_success", "answer_holds"}
    [only] = proposing.propose(incident, ours.project)
    assert (only.rule.kind, only.evidence.failed.runs, only.evidence.passed.runs) == ("no_false_success", 1, 0)
    assert "diagnosis" not in only.reason
