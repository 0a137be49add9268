import pytest

from tests.redaction.helpers import fake, redacted, shown


@pytest.mark.parametrize(
    "value",
    [
        '"dependencies": {"jsonwebtoken": "^9.0.7", "generate-password": "~1.7.1"}\nno match for jsonwebtoken@^9.0.7',
        {"devDependencies": {"secret": "1.1.4", "next-auth": "5.0.0-beta.25", "@octokit/auth-token": "workspace:^1"}},
        {"require": {"tymon/jwt-auth": "^1.0 || ^2.0", "ircmaxell/password": "1.0.*"}},
        {"node_modules/generate-password": {"version": "1.7.1", "integrity": f"sha512-{fake(86)}=="}},
        '"generate-password": "1.7.1",\n"secure-password": "latest",\n"csrf": ">=3.0.0 <4",',
        'generate-password@^1.7.1:\n  dependencies:\n    secure-password "4.0.0"\n    jsonwebtoken "^9.0.0"',
        "      jsonwebtoken: 9.0.2(typescript@5.4.2)\n      generate-password: 1.7.1",
        'rpassword = "7.3"\ntiktoken = "^0.7.0"\ndjango-password = ">=1.2,<2.0"',
        '[dependencies]\nserde = "1"\nstrong_password = "1.2.3"',
        "  - tiktoken=0.5.1=py311h06a4308_0\n  - pyjwt=2.8.0rc1",
        "tiktoken==0.7.0\ndjango-rest-auth~=0.9.5\nNo matching distribution found for keyring-secret==1.2.0rc1",
        "gem 'strong_password', '~> 0.0.10'\ngem 'zxcvbn-password', '1.2.0'",
        "implementation 'io.jsonwebtoken:jjwt-api:0.11.5'\nCould not find io.jsonwebtoken:jjwt:jar:0.9.1",
        "   Compiling rpassword v7.3.1\ngithub.com/sethvargo/go-password v0.2.0",
        'npm ERR! peer generate-password@"^1.7.1" from app@1.0.0\nflutter_secret: ^2.0.1+3',
        "image: acme/vault-secret:1.4.2-alpine",
        'initial_password = "pbkdf2_sha256$..."',
    ],
)
def test_the_version_of_a_package_named_like_a_secret_stays(value):
    assert redacted(value) == value


@pytest.mark.parametrize(
    ("key", "value"),
    [("password", "1.2.3"), ("DB_PASSWORD", "10.20.30"), ("db-password", "~1x.7Kq"), ("api-key", "12.05.1990")],
)
def test_a_password_with_dots_is_still_hidden(key, value):
    assert shown({key: value}) == {key: "<SECRET>"}
