"""Secrets that errors repeat, that commands and functions take, and the details that go with a card."""

import json

import pytest

from apps.redaction.policy import Profile
from tests.redaction.helpers import fake, redacted, shown

PYDANTIC = (
    "1 validation error for Settings\n{}\n  Value error, too short [type=value_error, input_value={}, input_type=str]"
)
FASTAPI = {"type": "string_too_short", "loc": ["body", "password"], "msg": "String is too short", "input": "§"}

PASSWORDS = [
    PYDANTIC.format("db_password", "'§'"),
    PYDANTIC.format("db_password", "'§'").replace("short", "short.  Try again"),
    PYDANTIC.format("services.0.api_key.str", '"§"'),
    PYDANTIC.format("db_password", "'§'").replace("\n", " "),
    PYDANTIC.format("db_password", "'§'").replace("\n", "\\n"),
    PYDANTIC.format("port", "'eighty'") + "\n    For further information visit x\n" + PYDANTIC.format("secret", "'§'"),
    PYDANTIC.format("region", "{'host': 'db.internal', '...sword': '§'}"),
    json.dumps({"detail": [FASTAPI]}),
    json.dumps({"detail": [FASTAPI]})[:-2],
    repr([{**FASTAPI, "loc": ("body", "age"), "input": "ten"}, {**FASTAPI, "loc": ("body", "password")}]),
    repr(dict(sorted(FASTAPI.items()))),
    json.dumps({"errors": [{"value": "§", "msg": "Invalid value", "path": "password"}]}),
    json.dumps({"field": "user.password", "rejectedValue": "§"}),
    "Field error in object 'user' on field 'password': rejected value [§]; codes [Size]",
    "On instance['db']['password']:\n    '§'",
    '"password" with value "§" fails to match the required pattern',
    "Path `password` (`§`) is shorter than the minimum allowed length (12).",
    'Variable "$password" got invalid value "§"',
    'invalid value "§" for flag -password: too short',
    "gh secret set DEPLOY --body §",
    'gh secret set DEPLOY --repo acme/app -b"§"',
    "gh secret set DEPLOY \\\n  --body='§'",
    "gh secret set DEPLOY <<< '§'",
    "['gh', 'secret', 'set', 'DEPLOY', '--body', '§']",
    "echo -n '§' | gh secret set DEPLOY",
    "printf '%s' '§' | docker secret create db -",
    "az keyvault secret set --vault-name v --name db --value '§'",
    'dotnet user-secrets set "Db:Main" "§"',
    "pulumi config set --secret db §",
    "aws configure set aws_secret_access_key §",
    "security add-generic-password -s db -w '§'",
    "openssl passwd -6 §",
    "UPDATE users SET pw = crypt('§', gen_salt('bf'));",
    "UPDATE users SET password = md5('§');",
    "bcrypt.hashpw(b'§', bcrypt.gensalt())",
    'await bcrypt.hash("§", 10)',
    "password_hash('§', PASSWORD_DEFAULT)",
    "generate_password_hash('§')",
    "hashlib.pbkdf2_hmac('sha256', b'§', salt, 1000)",
    "SELECT pgp_sym_encrypt(note, '§')",
    "jwt.sign({ id: 1, role: 2 }, '§')",
    "crypto.createHmac('sha256', '§')",
]
KEYS = [
    "AuthError: the gateway wants a virtual key. Received=§, but keys begin with 'sk-'.",
    "Invalid API key. Expected one that starts with 'sk-', got '§'.",
    "401: the token is malformed (provided: §)",
    "Bad credentials\nYou sent §.",
    "'§' is not a valid API key",
    "Unauthorized: §",
    "The key you supplied, §, was revoked",
    "API key not valid. Please pass a valid one. (§)",
    PYDANTIC.format("db_password", "§"),
    "Authentication failed for §",
    PYDANTIC.format("region", "{'host': 'db', 'api_k...§'}"),
    "kubectl create secret generic app --from-literal=stripe=§",
]


@pytest.mark.parametrize(("text", "value"), [(t, "hunter2x") for t in PASSWORDS] + [(t, fake(24)) for t in KEYS])
def test_only_the_secret_is_hidden(text, value):
    assert shown(text.replace("§", value), profile=Profile.SECRETS) == text.replace("§", "<SECRET>")


def test_personal_data_beside_a_location_is_hidden_by_its_field():
    error = {"loc": ["body", "phones", 0], "msg": "not a number", "input": "5550132"}
    assert shown(error) == {**error, "input": "<PHONE>"}
    assert shown(PYDANTIC.format("pin", 4821)) == PYDANTIC.format("pin", "<SECRET>")


@pytest.mark.parametrize(
    "text",
    [
        PYDANTIC.format("db_password", "None") + "\n" + PYDANTIC.format("region", "'eu-west-9'"),
        PYDANTIC.format("max_tokens", "'lots'"),
        json.dumps({**FASTAPI, "type": "missing", "input": {"user": "app"}}),
        f"Received={fake(24)} from the queue",
        f"Invalid API key (request id: {fake(24)}) for org-{fake(24, seed=1)}",
        "The token is fine, but the lookup failed for Antidisestablishmentarianism",
        f"Cache key mismatch: got {fake(24)}",
        f"The key is fine. Checksum mismatch, got {fake(40, '0123456789abcdef')}",
        "The token has expired: received 2024-05-01T10:00:00Z",
        "gh secret set DEPLOY --body \"$DEPLOY\" && gh issue create --body 'It broke'",
        "encrypt('hello'), crypt(password, salt), require('crypto'), bcrypt.gensalt('2b')",
    ],
)
def test_other_inputs_stay(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My card ends in 4242, exp 04/28, cvv 737.", "My card ends in 4242, exp <CARD>, cvv <SECRET>."),
        ("The card expires April 2028 (CVC2 #7371)", "The card expires <CARD> (CVC2 #<SECRET>)"),
        ("card valid thru 4/2028, code 737", "card valid thru <CARD>, code <SECRET>"),
        ("the 3 digits on the back are: 737", "the 3 digits on the back are: <SECRET>"),
        ("security code 737, expiry date: 04-28", "security code <SECRET>, expiry date: <CARD>"),
        ("4111 1111 1111 1111 04/28 737", "<CARD> <CARD> <SECRET>"),
        ("4111111111111111|04|2028|737", "<CARD>|<CARD>|<SECRET>"),
        ("信用卡有效期04/28，安全码737", "信用卡有效期<CARD>，安全码<SECRET>"),
        ("Card(exp_month=4, exp_year=2028)", "Card(exp_month=<CARD>, exp_year=<CARD>)"),
        ("card exp 04/28, bought on 2024/04/28", "card exp <CARD>, bought on 2024/04/28"),
        ({"cvv": 737, "expiry": "04/28"}, {"cvv": "<SECRET>", "expiry": "<CARD>"}),
        ({"card": {"exp_month": 4, "brand": "visa"}}, {"card": {"exp_month": "<CARD>", "brand": "visa"}}),
    ],
)
def test_a_cards_code_and_expiry(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    "value", ["The coupon expires 04/28.", "The card was declined with code 402", {"coupon": "x", "expiry": "04/28"}]
)
def test_other_dates_and_codes_stay(value):
    assert redacted(value) == value


@pytest.mark.parametrize("rest", [".json", ".csv", ".tar.gz", "_2024.json", "-export.txt"])
def test_an_address_in_a_file_name_has_the_placeholder_of_the_address(rest):
    address, file = redacted("jane.roe@corpmail.com", f"out/jane.roe@corpmail.com{rest}")
    assert file == f"out/{address}{rest}"
    assert shown(f"out/jane.roe@corpmail.com{rest}") == f"out/<EMAIL>{rest}"


@pytest.mark.parametrize("name", ["logo@2x.png", "vue@next.min.js", "getty@tty1.service", "types@node.d.ts"])
def test_other_file_names_stay(name):
    assert redacted(name) == name
