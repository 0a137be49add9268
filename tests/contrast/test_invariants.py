from apps.contrast.findings import Kind
from apps.detection.outline import outline
from tests.contrast.library import History, waiver
from tests.detection.steps import run, says, works

# Some waive the whole fine, and some a part.
WAIVERS = [waiver(number, amount=number + 20 - number % 2 * 5, fine=number + 20) for number in range(12)]


def test_an_argument_above_the_field_that_bounds_it():
    cause = History(WAIVERS).cause(waiver(50, amount=90, fine=9))
    assert cause.title == "`waive_fine` is called with `amount` above the `fine` from `get_loan`"
    assert cause.text == (
        "Called `waive_fine` with `amount` “90”, and `get_loan` gave `fine` “9”. "
        "In 12 passed runs, `amount` is always at most `fine`."
    )


def test_new_records_and_amounts_within_the_bound_are_no_fault():
    assert History(WAIVERS).cause(waiver(50, amount=4, fine=9)).kind == Kind.FIRST_CHANGE


def test_a_rule_needs_many_runs_and_no_exception():
    for passed in (WAIVERS[:4], [*WAIVERS, waiver(40, amount=30, fine=3)]):
        assert History(passed).cause(waiver(50, amount=90, fine=9)).kind == Kind.FIRST_CHANGE


def test_cents_passed_as_whole_units():
    history = History([waiver(number, amount=number + 1.5, fine=100 * number + 150) for number in range(10)])
    assert history.cause(waiver(50, amount=450, fine=450)).text.endswith("divided by 100.")


def test_a_step_that_always_comes_first():
    cause = History(WAIVERS).cause(waiver(50, amount=4, fine=9, look_up=False))
    assert (cause.title, cause.is_omission) == ("Calls `waive_fine` without calling `get_loan` first", True)


def changes(history, trajectory):
    return [call.tool for call in history.baseline.changes(outline(trajectory))]


def test_what_a_tool_does_outweighs_its_name():
    def visit(number):
        book = f"BK{number + 1000}"
        steps = works("katalog", {"book": book, "state": "on shelf"}, title=f"T{number}"), works("check_out", book=book)
        return run(*steps, works("katalog", {"book": book, "state": "lent"}, title=f"T{number}"), says("Enjoy."))

    assert changes(History(), visit(0)) == ["katalog", "katalog"]
    assert changes(History([visit(number) for number in range(6)]), visit(9)) == ["check_out"]


def test_the_read_only_hint_outweighs_both():
    trajectory = run(works("katalog", title="Atlas"), works("get_stamp", book="BK1000"))
    trajectory.events[1].metadata = {"annotations": {"readOnlyHint": True}}
    trajectory.events[3].metadata = {"readOnlyHint": False}
    assert changes(History(), trajectory) == ["get_stamp"]
