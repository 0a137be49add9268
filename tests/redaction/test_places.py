"""Credentials and personal data that only their place in a command, a table, a form or a manifest gives away."""

import json

import pytest

from tests.redaction.helpers import fake, redacted, shown

PASSWORD = f"Tiger{fake(4, '0123456789')}!xq"
KEYS = [fake(32), fake(32, "0123456789abcdef")]

# `§` stands for the secret.
PASSWORDS = [
    "/opt/x/curl -u admin:§ https://example.com",
    "curl -X POST https://example.com/v1 \\\n  -u admin:§ \\\n  -d a=1",
    "curl https://example.com -d '{\n  \"a\": 1\n}' --user 'admin:§'",
    "curl -s https://example.com --user=admin:§; echo done",
    'curl "$HOST"/orders -d@"body.json" -sSLu "admin":"§"',
    "args:\n  - --password\n  - §",
    "browser_type(element='Password input', ref='e5', text='§')",
    "{'selector': '#password', 'text': '§'}",
    "{'value': '§', 'name': 'DB_PASSWORD'}",
    "mysql -h db \\\n  -u root \\\n  -p§",
    "/usr/bin/mysqldump -uroot -p'§' orders",
    "docker exec mysql mysql -uroot -p§ orders",
    'bash -c "mysql -uroot -p§" && echo "done"',
    "sshpass -f pw.txt ssh -p 2222 db 'mysql -p§'",
    "sshpass -p § ssh -p 2222 build",
    "mongosh --host mongo -u app -p §",
    "Command '['curl', '-u', 'admin:§']' returned non-zero exit status 7.",
    "Command '['sshpass', '-p', '§', 'ssh', 'db']' returned non-zero exit status 5.",
    "Command '['docker', 'login', '-p', '§']' timed out",
    "await page.getByLabel('Password').fill('§')",
    "page.get_by_role('textbox', name='Password').fill('§')",
    "page.fill('input[type=password]', '§')",
    'driver.find_element(By.ID, "password").send_keys("§")',
    "I typed '§' into 'Password'.",
    'Entered "§" in the password field',
    "INSERT INTO users (username, password) VALUES ('admin', '§');",
    "insert into users (id, at, password)\nvalues (1, now(), '§'),\n  (2, NULL, '§');",
    " id | username | password\n----+----------+---------\n  1 | admin    | §\n(1 row)",
    " password\n----------\n §\n(1 row)",
    "+----+----------+\n| id | password |\n+----+----------+\n|  1 | § |\n+----+----------+",
    "| user | password |\n|---|---|\n| admin | § |",
    'username,note,password\r\nadmin,"a, b",§\r\nroot,,"§"\r\n',
    "id\tpassword\n1\t§",
    "-[ RECORD 1 ]--\nid       | 1\npassword | §",
    "$ echo $DB_PASSWORD\n§\n$ ls",
    "$ cat /run/secrets/db\n§",
    "app:§@tcp(db:3306)/orders",
    "jdbc:oracle:thin:scott/§@db:1521:orcl",
    "sqlplus -s scott/§@db",
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  conn: '§'\ntype: Opaque",
    "items:\n- data:\n    conn: §\n  kind: Secret\n- data:\n    mode: fast2\n  kind: ConfigMap",
    "kind: Secret\ndata:\n  conn: |\n    §\n---\nkind: ConfigMap\ndata:\n  mode: fast2",
    "env:\n- value: §\n  name: DB_PASSWORD\n- value: fast2\n  name: MODE",
    "--parameters ParameterKey=DBPassword,ParameterValue=§",
    "aws ssm put-parameter --name /prod/db --value § --type SecureString",
    "const pw = process.env.DB_PASSWORD || '§';",
    "os.getenv('DB_PASSWORD') or '§'",
    'variable "db_password" {\n  type    = string\n  default = "§"\n}',
    "DB_PASS_PROD=§",
    "echo 'root:§' | chpasswd",
    'ConvertTo-SecureString "§" -AsPlainText -Force',
    "CREATE USER app IDENTIFIED BY §;",
    'Content-Disposition: form-data; name="password"\r\n\r\n§\r\n--boundary',
    "contraseña: §",
    "密码：§",
    "PASS: §",
]
TOKENS = [
    "Authorization: SSWS §",
    "Authorization: OAuth §",
    "curl -H 'Authorization: DeepL-Auth-Key §'",
    "curl -u §: https://example.com",
    "curl -u §:X https://example.com",
    "Command '['deploy', '--token', '§']' failed",
    "$ echo $OPENAI_API_KEY\n§",
    "$ printenv API_TOKEN\n§",
    "$ gh auth token\n§",
    'SECRET_KEY = (\n    "§"\n)',
    '"apiKey":\n  "§"',
    'os.environ.get("API_KEY", default="§")',
    "id,api_key,created\n1,§,2031-01-01",
    "failed to fetch token: §",
]
STRUCTURES = [
    {"Authorization": "SSWS §"},
    {"args": ["--password", "§", "--port", "5432"]},
    ["--token", "§"],
    {"command": "mysql", "args": ["-uroot", "-p§"]},
    ["mysql", "-u", "root", "-p§", "orders"],
    ["curl", "-u", "admin:§", "https://example.com"],
    ["sshpass", "-p", "§", "ssh", "-p", "2222", "db"],
    {"headers": [["x-api-key", "§"], ["accept", "text/plain"]]},
    {"selector": "#password", "text": "§"},
    {"text": "§", "field": "password"},
    {"element": "Password input", "ref": "e5", "text": "§"},
    {"rows": [[None, "§", 7], ["b", "§", 8]], "columns": ["user", "password", "age"]},
    {"columns": [{"name": "id"}, {"name": "api_key"}], "data": [[1, "§"]]},
    {"data": {"conn": "§"}, "kind": "Secret", "metadata": {"name": "db"}},
    {"Name": "/prod/db", "Type": "SecureString", "Value": "§"},
    {"ParameterKey": "DBPassword", "ParameterValue": "§"},
    {"value": "§", "name": "DB_PASSWORD"},
    {"cookies": [{"name": "sid", "value": "§"}, {"name": "theme", "value": "dark"}]},
    {"cookies": {"remember": "§", "theme": "dark"}},
]
FACTS = [
    "docker run -d --name mongo -p 27017:27017 mongo:7",
    "docker run --name mysql -p3306:3306 mysql:8",
    "docker run mongo -p 27018:27017",
    "find /var/lib/mysql -print; find . -name mysql -prune",
    "docker exec mysql find / -print; kubectl logs mongo -p -n prod",
    "docker run -it --network n mongo mongosh -u app",
    "users are IDENTIFIED BY email",
    "echo $API_KEY\nroot@3f2a9c1b:/app#",
    {"field": "password", "text": "Password must have 8 characters"},
    "Mem: 512 MB",
    "mysql is down, so list the files with find -print",
    "curl -u $USER:$TOKEN https://example.com | sort -u a:b",
    "PWD=/Volumes/work/app OLDPWD=/Users/runner/app",
    "PWD=C:\\temp\\app",
    {"pwd": "C:\\src\\app"},
    "--- PASS: TestUserLogin2FA (0.00s)\nPASS: test_login_flow_2",
    {"trace_id": "07066426-8028-48a0-a2b7-86bd753305c0"},
    "message 12345678-1234-4abc-9def-86bd753305c0 failed",
    "Missing required secret: STRIPE_WEBHOOK",
    "imagePullSecrets: regcred",
    'failed to fetch token: serviceaccounts "default" not found',
    "secret = args[1]",
    "const apiKey = config?.apiKey;",
    {"errors": {"api_key": "Invalid API key provided", "last_name": ["Field required"]}},
    {"errors": {"password": ["Needs one digit"]}},
    {"password": "too short"},
    "Mem: 16384 8123 4096 512 2048",
    {"name": "jina_reader"},
    "name: Max Retries",
    "GET /home/index.html and GET /Users/123",
    "Authorization: header missing",
    "echo $API_TOKEN\nfi",
    "$ echo $API_TOKEN\n\n$ ls",
    "page.getByLabel('Search').fill('model X200')",
    "const region = process.env.REGION || 'eu-west-1';",
    "INSERT INTO users (username, password) VALUES (%s, %s), ($1, :password)",
    "| Field | Type |\n|---|---|\n| password | text |\n| email | varchar |",
    "Password\n--------\nChoose one with 12 characters.",
    "| Suite | Pass |\n|---|---|\n| unit | 112/120 |",
    "kind: ConfigMap\ndata:\n  mode: fast2\n---\nroleRef:\n  kind: Secret",
    {"required": ["password", "email"], "args": ["--no-password", "orders2", "--token", "--verbose"]},
    {"selector": "label[for=password]", "text": "Password"},
    ["find", "/var/lib/mysql", "-print"],
]


@pytest.mark.parametrize("frame", PASSWORDS)
def test_a_password_is_hidden_and_its_place_stays(frame):
    assert shown(frame.replace("§", PASSWORD)) == frame.replace("§", "<SECRET>")


@pytest.mark.parametrize("frame", TOKENS)
@pytest.mark.parametrize("key", KEYS, ids=["mixed", "hex"])
def test_a_key_is_hidden_and_its_place_stays(frame, key):
    assert shown(frame.replace("§", key)) == frame.replace("§", "<SECRET>")


@pytest.mark.parametrize("frame", [json.dumps(value) for value in STRUCTURES])
@pytest.mark.parametrize("read", [json.loads, str], ids=["object", "string"])
def test_a_secret_is_hidden_by_its_neighbours_in_json(frame, read):
    assert shown(read(frame.replace("§", KEYS[1]))) == read(frame.replace("§", "<SECRET>"))


@pytest.mark.parametrize("fact", FACTS, ids=str)
def test_what_only_resembles_those_places_survives(fact):
    assert redacted(fact) == fact


def test_a_uuid_after_a_scheme_is_a_credential():
    uuid = "-".join(fake(length, "0123456789abcdef", seed) for seed, length in enumerate((8, 4, 4, 4, 12)))
    assert shown(f"Authorization: Splunk {uuid}") == "Authorization: Splunk <SECRET>"


def test_a_column_marks_personal_data():
    header = "id,first_name,ssn,dob,city\n"
    assert shown(header + "7,Blue,536904399,1984-03-03,Leeds") == header + "7,<PERSON>,<NATIONAL_ID>,<BIRTH_DATE>,Leeds"


def test_a_flag_next_to_a_placeholder_is_no_name():
    text = f"run --name mongo -p {redacted({'password': PASSWORD})['password']} mongo:7"
    assert redacted(text) == text


def test_a_working_folder_loses_only_its_user():
    assert shown("OLDPWD=/Users/tnovak/app") == "OLDPWD=/Users/<USERNAME>/app"
