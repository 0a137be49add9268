"""The diagnosis of a whole problem, as its incidents are diagnosed, merged and split."""

from tests.support.problems import crash, false_refund, problem_of, tracking


def write(api, problem, explanation="It never reads the status."):
    return api.call("PUT", f"problems/{problem}/diagnosis", {"explanation": explanation})


def whole(api, problem):
    diagnosis = api.get(f"problems/{problem}/details")["diagnosis"]
    return diagnosis and diagnosis["explanation"]


def confirm(api, incident, position):
    said = {"explanation": "The prompt says to reassure.", "position": position, "state": "confirmed"}
    return api.post(f"incidents/{incident}/diagnoses", said)["id"]


def test_it_displaces_no_diagnosis_that_a_person_confirmed(ours):
    [problem] = {problem_of(ours, false_refund()) for _ in range(2)}
    typical, other = (example["incident"] for example in ours.get(f"problems/{problem}/details")["examples"])
    own = confirm(ours, typical, 1)
    assert write(ours, problem)["incident"] == other
    assert write(ours, problem, "Or rather, it guesses.")["incident"] == other
    assert ours.get(f"diagnoses/{own}")["state"] == "confirmed"


def test_it_keeps_the_step_that_a_person_blamed(ours):
    confirm(ours, ours.upload(false_refund()), 1)
    assert write(ours, ours.listed("problems")[0]["id"])["position"] == 1


def test_it_confirms_no_step_that_the_hub_only_guessed(ours):
    problem = problem_of(ours, tracking("cancel_order"))
    assert (ours.get(f"problems/{problem}")["kind"], write(ours, problem)["position"]) == ("first_change", None)


def test_it_follows_a_correction_and_a_move_to_another_step_and_back(ours, member):
    written = write(ours, problem := problem_of(ours, false_refund()))
    for position in (1, written["position"]):
        member.post(
            f"/incidents/{written['incident']}/blame", {"position": position, "explanation": written["explanation"]}
        )
        now = ours.get(f"problems/{problem}/details")["diagnosis"]
        assert (now["position"], now["explanation"]) == (position, written["explanation"])


def test_it_goes_with_its_incident_in_a_split_and_comes_back(ours):
    [problem] = {problem_of(ours, false_refund()) for _ in range(2)}
    written = write(ours, problem)
    part = ours.post(f"problems/{problem}/split", {"incidents": [written["incident"]]})["id"]
    assert (whole(ours, problem), whole(ours, part)) == (None, written["explanation"])
    write(ours, part, "It guesses.")
    ours.call("DELETE", f"problems/{part}/split")
    assert whole(ours, problem) == "It guesses."


def test_a_merge_takes_a_parts_in_place_of_one_that_was_rejected(ours):
    kept, part = problem_of(ours, false_refund()), problem_of(ours, crash())
    ours.call("PATCH", f"diagnoses/{write(ours, kept)['id']}", {"state": "rejected"})
    write(ours, part, "The row has no total.")
    ours.post(f"problems/{kept}/merge", {"problems": [part]})
    assert whole(ours, kept) == "The row has no total."
