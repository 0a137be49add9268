"""What is kept of a run that is too long for its prompt."""

import json
import random

import pytest

from apps.incidents import truncation
from apps.incidents.shapes import Event


def prose(seed, words=600):
    """Sentences that repeat nothing, and hold no value."""
    rng = random.Random(seed)
    made = ("".join(rng.choices("bcdghklmnpstvwaiu", k=rng.randint(3, 8))) for _ in range(words))
    return "".join(word + (". " if n % 12 == 11 else " ") for n, word in enumerate(made))


def buried(text, seed):
    return f"{prose(seed)}{text} {prose(-seed - 1)}"


def call(tool, **arguments):
    return Event(event_type="tool.call", input={"tool": tool, "arguments": arguments})


def result(output):
    return Event(event_type="tool.result", agent_name="tool", output=output)


def shown(events, room, focus=(), sought=""):
    window = truncation.fit(events, range(len(events)), focus, room, sought)
    assert len(window.text.encode()) <= room
    return {row["step"]: row["text"] for row in map(json.loads, window.text.split("\n")) if "step" in row}


def test_a_value_that_a_later_call_uses_is_kept_where_it_came_from_and_an_unused_one_is_not():
    pages = [result(buried("parcel PX-4417 weighs little.", 1)), result(buried("parcel PX-9921 weighs little.", 2))]
    texts = shown([*pages, call("ship", parcel="PX-4417"), result("Sent.")], 2500)
    assert ("PX-4417" in texts[0], "PX-9921" in texts[1], "PX-4417" in texts[2]) == (True, False, True)


def test_a_number_is_known_however_it_is_written():
    assert "1,250.00" in shown([result(buried("it costs 1,250.00 now.", 1)), call("pay", amount=1250)], 1500)[0]


def test_a_value_that_was_expected_is_kept_though_no_step_used_it():
    events = [result(buried("the span is 731 metres.", 1)), Event(output="I do not know.")]
    assert ["731" in shown(events, 1500, sought=sought)[0] for sought in ("731", "")] == [True, False]


def test_arguments_and_errors_outlast_output():
    failed = Event(event_type="tool.result", error=prose(3, 120))
    events = [result(prose(1, 3000)), call("write", text=prose(2, 150)), failed, result(prose(4, 3000))]
    texts = shown(events, 4500)
    assert (texts[1], texts[2]) == (events[1].text, failed.text)


def test_an_error_in_the_middle_of_a_log_is_kept():
    assert "disk is full" in shown([result(buried("\nOSError: the disk is full\n", 1))], 1500)[0]


def test_a_repeated_system_prompt_is_shown_once():
    rules = prose(1, 300)
    events = [Event(event_type="llm.call", input=f"{rules}\nturn {n}", output=f"Reply {n}.") for n in range(12)]
    texts = shown(events, 5000)
    assert texts[0] == events[0].text
    assert texts[7] == "[as in step 0]\nturn 7\nReply 7."


def test_of_output_that_hardly_changed_the_change_is_shown():
    before, after = prose(1, 200), prose(2, 200)
    texts = shown([result(f"{before}\nstate: {state}\n{after}") for state in ("open", "open", "shut")], 4000)
    assert (texts[1], texts[2]) == ("[as in step 0]", "[as in step 0]state: shut\n[as in step 0]")


def test_a_short_call_that_is_repeated_stays_as_it_was():
    events = [result(prose(1, 2000)), *[call("poll", job="nightly")] * 4]
    assert [shown(events, 2000)[n] for n in range(1, 5)] == [events[1].text] * 4


def test_a_step_in_focus_gets_its_repeats_back_so_that_it_can_be_quoted():
    said = Event(output=prose(1, 40))
    events = [said, result(prose(2, 3000)), said, said]
    texts = shown(events, 3000, focus=[2])
    assert (texts[2], texts[3]) == (said.text, "[as in step 0]")


def test_menus_and_links_go_before_prose():
    menu = "".join(f"{word}\n" for word in prose(1, 150).split())
    links = "".join(f'<a href="https://shop.example/{word}/index">\n' for word in prose(2, 40).split())
    text = shown([result(f"{prose(3, 24)}\n{menu}{prose(4, 96)}\n{links}")], 1400)[0]
    assert prose(4, 96)[100:-100] in text
    assert menu[400:500] not in text
    assert links[600:700] not in text


def test_a_step_with_no_text_is_shown_too():
    assert shown([Event(event_type="run.start"), result(prose(1, 2000))], 1500)[0] == ""


def test_the_focus_and_both_ends_of_a_huge_run_are_shown():
    events = [Event(output=f"Step {n} of the work. {prose(n % 50, 30)}") for n in range(20_000)]
    events[9000] = Event(output=f"The start. {'x y. ' * 1_000_000}The end.")
    texts = shown(events, 20_000, focus=[9000, 15_000])
    assert {0, 8999, 9000, 9001, 15_000, 19_999} <= set(texts)
    assert (texts[9000].startswith("The start."), texts[9000].endswith("The end.")) == (True, True)


@pytest.mark.parametrize("seed", range(30))
def test_any_run_keeps_to_its_room_and_every_gap_is_marked(seed):
    rng = random.Random(seed)
    bits = [prose(seed, 60), "橋は長い。" * 50, '<b>"\\\n' * 40, "\u2028\x00" * 30, "z" * 900, "id_77 ", "\n" * 50]
    kinds = ["agent.step", "tool.call", "tool.result", "llm.call", "error"]

    def text():
        return "".join(rng.choices(bits, k=rng.randint(0, 6))) or None

    events = [Event(event_type=rng.choice(kinds), input=text(), output=text()) for _ in range(rng.randint(1, 60))]
    focus = rng.randrange(len(events))
    texts = shown(events, rng.choice([1500, 4000, 20_000]), [focus])
    assert focus in texts
    for position, kept in texts.items():
        whole, parts = events[position].text, truncation.MARKS.split(kept)
        assert (whole.startswith(parts[0]), whole.endswith(parts[-1])) == (True, True)
        assert all(part in whole for part in parts)
        assert len(parts) > 1 or kept == whole
