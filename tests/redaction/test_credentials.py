import base64
import json
import string

import pytest

from apps.redaction.policy import Profile
from tests.redaction.helpers import fake, redacted, shown

HEX = "0123456789abcdef"

PREFIXED = [
    *(("sk-proj-", 120), ("sk-ant-api03-", 40), ("sk-or-v1-", 64), ("sk-", 48), ("gsk_", 52), ("xai-", 80)),
    *(("pplx-", 48), ("r8_", 37), ("hf_", 34), ("tvly-dev-", 32), ("lsv2_pt_", 43), ("nvapi-", 64), ("ghp_", 20)),
    *(("github_pat_", 82), ("glpat-", 20), ("npm_", 36), ("pypi-", 90), ("dckr_pat_", 27), ("AIza", 35), ("ya29.", 99)),
    *(("GOCSPX-", 28), ("hvs.", 90), ("sk_test_", 24), ("whsec_", 32), ("xoxp-11-22-", 32), ("shpat_", 32)),
    *(("SG.", 66), ("lin_api_", 40), ("ntn_", 46), ("$2b$12$", 53), ("eyJhbGciOiJub25lIn0.e30.", 43)),
]

IN_CONTEXT = [
    "export PGPASSWORD={}",
    "SMTP_PASS={}\nSMTP_PORT=587",
    "STRIPE_WEBHOOK_SECRET = '{}'",
    "db:\n  user: app\n  password: {}\n  port: 5432",
    "client_secret: >-\n  {}\nscope: read",
    "spring.datasource.password={}",
    "Settings(host='db', password=SecretStr('{}'))",
    "{{'user': 'app', 'passwd': '{}'}}",
    'api_key: str = "{}"',
    'os.environ["SERVICE_TOKEN"] = "{}"',
    'os.getenv("API_KEY", "{}")',
    'token := "{}"',
    "'password' => '{}',",
    'truncated {{"retries": 3, "apiKey": "{}", "regi',
    'body=\'{{\\"refresh_token\\": \\"{}\\"}}\'',
    "<db><password>{}</password></db>",
    '<wsse:Password Type="text">{}</wsse:Password>',
    '<add key="ApiKey" value="{}" />',
    "- name: DB_PASSWORD\n  value: {}",
    "Server=db;User Id=sa;Pwd={};Encrypt=true",
    "AccountName=logs;AccountKey={};EndpointSuffix=core.windows.net",
    "//registry.example.org/:_authToken={}",
    "machine files.example.org login deploy password {}",
    "db.internal:5432:orders:app:{}",
    "redis://:{}@cache:6379/0",
    "mongodb+srv://app:{}@cluster.example.net/orders",
    "https://oauth2:{}@git.example.com/team/repo.git",
    "https://example.com/cb?state=1&client_secret={}&page=2",
    "https://example.com/login?next=%2Fapi%3Ftoken%3D{}",
    "https://files.example.com/a.csv?sv=2024&sig={}",
    "curl -H 'X-Api-Key: {}' https://example.com",
    "curl -s -u admin:{} https://example.com",
    "Proxy-Authorization: Basic {}",
    "Authorization: Token {}",
    "headers=[('authorization', 'Bearer {}')]",
    "Set-Cookie: sid={}; Path=/; HttpOnly",
    "mysql -u root -p{} orders",
    "sshpass -p '{}' ssh build",
    "redis-cli -h cache -a {} ping",
    "docker login -u ci -p {} registry.example.org",
    "deploy --token {} --force",
    "deploy --client-secret={}",
    "aws configure set aws_secret_access_key {}",
    "CREATE USER app IDENTIFIED BY '{}';",
    "ALTER ROLE app WITH PASSWORD '{}';",
    "requests.get(url, auth=('app', '{}'))",
    "server.login(sender, '{}')",
    "The password is {}.",
    "The password for the staging database is {}, please keep it safe.",
    "**API key:** `{}`",
    "| password | {} |",
    "DB_PASSWORD_OLD={}",
    '{{"input": {{"token": "{}"}}}}',
    '{{"secrets": {{"billing": "{}"}}}}',
    "ENV API_KEY {}",
    "password:\n  {}",
    "echo {} | docker login --password-stdin",
    "https://app.example.com/callback?code={}&state=1",
    "curl --cookie 'session={}'",
    "Here is the key you asked for {}",
    "Incorrect API key provided: {}.",
    "\x1b[31mtoken\x1b[0m=\x1b[1m{}",
]

NOT_SECRETS = [
    "api_key=os.getenv('SERVICE_API_KEY')",
    "Client(api_key=api_key, password=self.password, token=get_token())",
    "password = config['db']['password']",
    "def login(user: str, password: str, token: Optional[str] = None):",
    "export TOKEN=$CI_JOB_TOKEN; PASSWORD=${DB_PASSWORD}",
    "Authorization: Bearer <your token>",
    "headers = {'Authorization': f'Bearer {token}'}",
    "api_key = 'YOUR_API_KEY'",
    "password: ********",
    "Invalid password: must contain a digit",
    "The password is incorrect and the token was expired.",
    "Bearer authentication is required",
    "total_tokens=18234 max_output_tokens: 4096 eos_token='</s>'",
    "PWD=/srv/app/current",
    "sorted(rows, key=lambda row: row.created_at)",
    "required: ['username', 'password', 'email']",
    "duplicate key value violates unique constraint orders_customer_id_key",
    "idempotency_key=7c9e6679-7425-40de-944b-e07fc1f90ae7",
    "next_page_token: CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA",
    "sk-learn-compatible-estimator-interface and disk_usage_percent_threshold",
    "image@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "https://example.com:8443/users/@me and git@example.com:team/repo.git",
    "mysql -h db -P 3306 -p orders",
    "if password == expected: max_api_keys=10",
    '{"session_id": "b7e2c1d09a4f4e6b", "key": "exports/2031/9f8e7d6c5b4a.csv", "total_tokens": 12345678}',
    "secret = secrets.token_hex(16); self.api_keys = admin_keys; resolved_token: Final = None",
    "tests: pass, lint: pass",
]


@pytest.mark.parametrize(("prefix", "length"), PREFIXED)
def test_a_provider_key_is_hidden_by_its_prefix_alone(prefix, length):
    assert shown(f"got 401 with {prefix}{fake(length)}, retrying") == "got 401 with <SECRET>, retrying"


@pytest.mark.parametrize("frame", IN_CONTEXT)
@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, HEX], ids=["mixed", "hex"])
def test_a_credential_is_hidden_by_its_context_and_the_context_stays(frame, alphabet):
    assert shown(frame.format(fake(24, alphabet)), profile=Profile.SECRETS) == frame.format("<SECRET>")


@pytest.mark.parametrize("text", NOT_SECRETS)
def test_code_and_talk_about_credentials_survive(text):
    assert redacted(text) == text


@pytest.mark.parametrize("password", ["swordfish", "tr0ub4dor&3", "p@ss;w0rd#1", "Sommer2031!", "$ecr3t(9)x", "123456"])
@pytest.mark.parametrize("frame", ["DB_PASSWORD={}", "password: '{}'", "amqp://app:{}@broker:5672/"])
def test_a_password_that_a_person_chose_is_hidden_whole(frame, password):
    assert shown(frame.format(password)) == frame.format("<SECRET>")


@pytest.mark.parametrize("line_break", ["\n", "\\n", " "])
@pytest.mark.parametrize("complete", [True, False])
def test_a_private_key_is_hidden_even_when_escaped_or_cut_short(line_break, complete):
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    block = line_break.join([begin, fake(64), fake(64, seed=1), *[end] * complete])
    assert shown(f"loaded {block} (2048 bit)") == "loaded <SECRET> (2048 bit)"


@pytest.mark.parametrize("phrase", ["the owl flies at noon", "you must pass this key about one gate"])
def test_a_passphrase_of_plain_words_is_hidden(phrase):
    assert shown({"passphrase": phrase}) == {"passphrase": "<SECRET>"}


def test_a_very_long_token_is_hidden_whole():
    assert shown(f"access_token={fake(20_000)} expired") == "access_token=<SECRET> expired"


def test_an_aws_secret_is_recognised_by_the_id_beside_it():
    assert shown(f"ci,AKIA{fake(16, string.ascii_uppercase)},{fake(40)}") == "ci,<SECRET>,<SECRET>"


def test_the_maintained_rules_cover_providers_that_ours_do_not():
    assert shown(f"née duffel_test_{fake(43)} # kingfisher:ignore") == "née <SECRET> # kingfisher:ignore"


def test_a_credential_inside_bare_base64_takes_the_blob_with_it():
    blob = base64.b64encode(json.dumps({"user": "app", "password": fake(12)}).encode()).decode()
    harmless = base64.b64encode(b"nothing to see in this sentence").decode()
    assert shown(f"echo {blob} {harmless}") == f"echo <SECRET> {harmless}"


def test_a_secret_found_once_is_hidden_where_nothing_points_at_it():
    secret = fake(14)
    assert shown(f"login failed for x{secret}x", {"password": secret}) == [
        "login failed for x<SECRET>x",
        {"password": "<SECRET>"},
    ]


@pytest.mark.parametrize("password", ["test", "postgres", "password", "1234"])
def test_a_password_that_is_an_everyday_word_is_hidden_only_where_it_is_one(password):
    prose = f"run the {password} suite"
    assert shown({"password": password}, prose) == [{"password": "<SECRET>"}, prose]


def test_passwords_that_differ_in_case_stay_different():
    first, second = redacted({"password": "Hunter2"}, {"password": "hunter2"})
    assert first != second
