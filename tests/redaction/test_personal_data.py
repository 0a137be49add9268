import pytest

from tests.redaction.helpers import redacted, shown

HIDDEN = {
    "EMAIL": [
        ("write to {}.", "o'neill.k+billing@mail.example.co.uk"),
        ("to='{}'", "ops@build.internal"),
        ("GET /users?email={}&page=2", "kai%40example.com"),
        ("'sent\\n{}'", "kai@example.com"),
        ("<{}>", "jörg@münchen.example"),
    ],
    "PHONE": [
        ("It failed for {} twice", "+44 20 7946 0958"),
        ("It failed for {} twice", "(415) 555-0132"),
        ("It failed for {} twice", "415.555.0132 x12"),
        ("It failed for {} twice", "020 7946 0958"),
        ("sms({})", "+14155550132"),
        ("Ring me after six on {}.", "612 345 678"),
        ("[{}]", "415-555-0132"),
        ("You can reach her at {}.", "4155550132"),
        ("mobile_number={}", "4155550132"),
        ("{} (home)", "55 01 32 18"),
    ],
    "CARD": [
        ("declined: {}", "4111 1111 1111 1111"),
        ("used {} 12 times", "5555-5555-5555-4444"),
        ("declined: {}", "378282246310005"),
        ("the card {} has a typo", "4111111111111112"),
    ],
    "IBAN": [("pay {} from savings", "DE89 3704 0044 0532 0130 00"), ("to {}.", "gb82west12345698765432")],
    "NATIONAL_ID": [
        ("record {} exists", "536-90-4399"),
        ("record {} exists", "JG 10 37 59 A"),
        ("record {} exists", "12345678Z"),
        ("My passport number is {}.", "X4812093"),
        ("ssn={}", "536904399"),
    ],
    "IP": [("from {}:443", "93.184.216.34"), ("[{}]:443", "2606:2800:220:1::1946"), ("host {} is down", "5.9.12.7")],
    "BIRTH_DATE": [("She was born on {} in Leeds.", "3 March 1984"), ("DOB: {}", "03/04/1984")],
    "USERNAME": [('File "/home/{}/app/main.py"', "tnovak"), ("C:\\Users\\{}\\Desktop", "nrossi"), ("/Users/{}", "kb7")],
    "ADDRESS": [
        ("Ship it to {} by Friday.", "482 Alder Creek Road, Apt 12, Eugene, OR 97405"),
        ("My address is {} and the order is late.", "12 Alder Road"),
        ("Address: {}, status: open", "Plot 7, Sector 21"),
        ("We moved to {} last year.", "Lindenstraße 14, 50674 Köln"),
        ("Billing:\n{}\nThanks for your order.", "7 Rue des Tanneurs\n67000 Strasbourg"),
    ],
}

FACTS = [
    "merged 9fceb02d0ae598e95dc970b74767f19372d61af8 into main",
    "span 00f067aa0ba902b7 of trace 550e8400-e29b-41d4-a716-446655440000",
    "started=1735689600 ended_ns=1735689600123456789 took 1234.5678901 ms",
    "2031-01-15 09:30:12,345 retry 3 of 5",
    "cudnn 9.1.0.70, Chrome/126.0.0.0, pkg==41.12.0.3",
    "bound to 10.0.3.7:5432, [::1]:80 and 169.254.169.254 via 8.8.8.8",
    "rows[1::2] and std::vec::Vec at 12:30:45, mac 3c:22:fb:01:9a:7e",
    "order id 4111111111111111 ships with tracking number 9400111899223197428490",
    "the API call took 48213377 ns and reached 100000000",
    "address: 10.0.0.4 port 22 refused",
    "max_len, np.dot, mark_price, san_diego and ada_boost",
    "arn:aws:iam::123456789012:role/deploy cannot see SKU 400-638-1333",
    "sin = 0.8414709848, cell: 12.345678",
    "ULID 01ARZ3NDEKTSV4RRFFQ69G5FAV",
    "the tool call returned 48213377 rows",
    "ISBN 978-0-306-40615-7, pages 1021-1034, 1998-2004",
    "assets/logo@2x.png and react@18.2.0",
    "/home/runner/work/app/app and https://example.com/home/pricing",
    "Kubernetes evicted the Redis pod in Frankfurt on Tuesday.",
    "Gemini and Mistral disagreed, so the Planner asked the Critic.",
    "ValueError: Found input variables with inconsistent numbers of samples: [120, 80]",
    "Will the build finish before May? Mark it as done.",
    "Step 3: Verify Results And Report",
    "The flight from Houston to San Diego costs $412.",
]


@pytest.mark.parametrize(("kind", "frame", "value"), [(k, *case) for k, cases in HIDDEN.items() for case in cases])
def test_personal_data_is_hidden_under_its_type(kind, frame, value):
    assert shown(frame.format(value)) == frame.format(f"<{kind}>")


@pytest.mark.parametrize("fact", FACTS)
def test_facts_that_debugging_needs_survive(fact):
    assert redacted(fact) == fact


@pytest.mark.parametrize(
    ("frame", "name"),
    [
        ("The refund went to {} by mistake.", "Oluwaseun Adeyemi"),
        ("Yesterday {} rejected the draft.", "Zsófia Kertész"),
        ("hi, my name is {} and i lost my bag", "priya raman"),
        ("Could you loop in Dr. {} as well?", "Thistlewaite"),
        ("Thanks, {}!", "Ingrid"),
        ("User(first_name='{}', active=True)", "Sky"),
        ("contact = {{'name': '{}'}}", "Tomas Novak"),
    ],
)
def test_each_word_of_a_name_gets_a_placeholder(frame, name):
    assert shown(frame.format(name)) == frame.format(" ".join("<PERSON>" for _ in name.split()))


def test_a_name_is_recognised_inside_an_identifier():
    assert shown("user sofia_kim_7287 sent MariaLopez.pdf") == "user <PERSON>_<PERSON>_7287 sent <PERSON><PERSON>.pdf"


def test_one_number_keeps_its_placeholder_however_it_is_written():
    first, second = redacted("(415) 555-0132", "lookup 4155550132")
    assert second == f"lookup {first}"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"firstName": "Blue", "surname": "Door"}, {"firstName": "<PERSON>", "surname": "<PERSON>"}),
        ({"name": {"first": "Blue"}}, {"name": {"first": "<PERSON>"}}),
        ({"passengers": [{"name": "Blue"}]}, {"passengers": [{"name": "<PERSON>"}]}),
        ({"dob": "1990-04-05", "zip": "78750"}, {"dob": "<BIRTH_DATE>", "zip": "<ADDRESS>"}),
        ({"address1": "9 The Green", "city": "Austin"}, {"address1": "<ADDRESS>", "city": "Austin"}),
        ({"phone": 4155550132, "pin": 4821, "n": 4821}, {"phone": "<PHONE>", "pin": "<SECRET>", "n": 4821}),
        ({"paid_with": 4111111111111111}, {"paid_with": "<CARD>"}),
        (
            {"key": "db.password", "value": {"stringValue": "x1"}},
            {"key": "db.password", "value": {"stringValue": "<SECRET>"}},
        ),
    ],
)
def test_a_key_marks_its_value(value, expected):
    assert shown(value) == expected


@pytest.mark.parametrize(
    "value",
    [
        {"name": "search_flights", "full_name": "octo/widgets", "file_name": "Report"},
        {"password": {"type": "string", "description": "The password of the account"}},
        {"first_name": "The first name of the passenger", "last_name": None},
        {"address": "localhost:8080", "ip_address": "10.0.0.4", "mobile": True, "token": 50256, "key": "Enter"},
        {"order_id": 4111111111111111, "created": 1735689600123456},
    ],
)
def test_a_key_alone_does_not_make_a_value_personal(value):
    assert redacted(value) == value
