import pytest

from apps.redaction.detect import presidio, recent_findings
from apps.redaction.policy import Policy, Profile
from apps.redaction.redactor import Field, redact
from tests.support.runs import fake_key

TEXT = f"Please write to ana@mail.org, whose key is {fake_key()}."


@pytest.fixture
def read(monkeypatch):
    """The texts that reached the recognisers."""
    texts, analyzer = [], presidio.analyzer
    monkeypatch.setattr(
        presidio, "analyzer", lambda profile: lambda text: texts.append(text) or analyzer(profile)(text)
    )
    monkeypatch.setattr(recent_findings, "_recent", type(recent_findings._recent)())
    return texts


def redacted(team_key, **policy):
    return redact([Field("output", TEXT)], key=bytes(32), policy=Policy(**policy), team_key=team_key).values


def test_a_teams_repeated_text_is_read_once_and_redacted_alike(read):
    assert redacted(None) == redacted(b"ours") == redacted(b"ours") == redacted(b"theirs") != [TEXT]
    assert read.count(TEXT) == 3
    assert "ana" not in repr(list(recent_findings._recent.values()))


def test_a_change_of_policy_applies_to_a_text_that_was_read_before(read):
    assert "ana@mail.org" in redacted(b"ours", profile=Profile.SECRETS)[0]
    assert "ana@mail.org" not in redacted(b"ours")[0]
    assert "ana@mail.org" in redacted(b"ours", allow=("ana@mail.org",))[0]
    assert "Please" not in redacted(b"ours", deny=("please",))[0]
