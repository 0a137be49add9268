import base64
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apps.redaction.redactor import Field, redact
from tests.redaction.helpers import KEY, OTHER_KEY, fake, redacted

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)

SECRET = "ghp_" + fake(36)
FRAGMENTS = [
    *(SECRET, "ana@example.com", "Maria Lopez", "maria_lopez_7", "Will", "Dr. ", "+44 20 7946 0958", "93.184.216.34"),
    *("4111 1111 1111 1111", "12 Alder Road", "/home/tnovak", "password=", "token: ", "Bearer ", "first_name", "born "),
    *("1984-03-03", "hunter2", "my name is ", "call ", "https://u:", "<PERSON_0a1b2c>", "<redacted:email>", "data:,"),
    *"\"'\\\n {}[]<>:,@=_-%İ😀",
    *("\\n", "%40", '{"', '":'),
    *("curl -u ", "mysql", "-p", "--token", "id,password\n", "kind: Secret\ndata:\n a: ", "echo $TOKEN\n"),
    *(
        "密码",
        "电话",
        "请用",
        "13800138000",
        "４１１１",
        "e\u0301",
        "\xa0",
        "card exp 04/28",
        "Received=",
        "\\ud83e\\udda9",
    ),
]
any_text = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=6)
plain = st.lists(st.sampled_from(FRAGMENTS) | any_text, max_size=8).map("".join)
texts = plain | plain.map(lambda text: "data:text/plain;base64," + base64.b64encode(text.encode()).decode())
keys = (
    st.sampled_from(["password", "first_name", "phone", "address", "name", "value", "dob", "cookies", "args"]) | plain
)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3) | inner.map(json.dumps),
    max_leaves=8,
)
containers = st.lists(values, max_size=3) | st.dictionaries(keys, values, max_size=3)


def assert_same_shape(before, after):
    if isinstance(before, dict | list):
        assert type(after) is type(before)
        pairs = zip(*(side.values() if isinstance(side, dict) else side for side in (before, after)), strict=True)
        for pair in pairs:
            assert_same_shape(*pair)
    elif isinstance(before, str):
        assert isinstance(after, str)
    elif repr(after) != repr(before):
        assert type(before) in (int, float)
        assert "<" in after


@seeded
@given(st.lists(values, max_size=3))
def test_redacting_twice_changes_nothing(items):
    first = redact([Field("output", item) for item in items], key=KEY)
    again = [Field("output", item) for item in first.values]
    assert redact(again, key=KEY).values == first.values
    assert redact(again, key=KEY, known=first.known) == first
    assert redact(again, key=OTHER_KEY).values == first.values


@seeded
@given(values)
def test_structure_survives(value):
    assert_same_shape(value, redacted(value))


@seeded
@given(containers, st.booleans(), st.sampled_from([None, 2]))
def test_json_in_a_string_stays_valid(value, ensure_ascii, indent):
    assert_same_shape(value, json.loads(redacted(json.dumps(value, ensure_ascii=ensure_ascii, indent=indent))))


@seeded
@given(plain, plain, st.integers(0, 3))
def test_a_key_is_hidden_whatever_surrounds_it(left, right, encodings):
    text = f"{left} {SECRET} {right}"
    for _ in range(encodings):
        text = json.dumps({"body": text})
    assert SECRET[4:] not in redacted(text)
