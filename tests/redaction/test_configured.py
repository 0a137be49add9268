"""Recognisers that an operator lists in Presidio's YAML."""

import json
import logging
import socket
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from apps.core.errors import SetupError
from apps.redaction import redactor
from apps.redaction.errors import RedactionFailed
from apps.redaction.policy import Profile
from errorhub.commands import errorhub, upkeep
from errorhub.runtime.warm_up import load_shared_models
from tests.redaction.helpers import redacted, shown
from tests.support.runs import run

REGISTRY = r"""
supported_languages: [en]
recognizers:
  - name: PlPeselRecognizer
    type: predefined
    supported_languages: [pl]
  - NhsRecognizer
  - {name: SpacyRecognizer, enabled: false}
  - name: Badges
    supported_entity: BADGE
    supported_languages: [en]
    context: [badge, staff number, 工牌]
    patterns: [{name: digits, regex: '\b\d{6}\b', score: 0.1}]
  - name: Cases
    supported_entity: CASE
    patterns:
      - {name: latin, regex: '\bCASE-\d{4}\b', score: 0.3}
      - {name: chinese, regex: '案件\d{4}', score: 0.3}
      - {name: open, regex: 'OPEN<.*>CLOSE', score: 1}
  - name: Vault
    supported_entity: SECRET
    deny_list: [swordfish]
"""


@pytest.fixture
def write(tmp_path, settings):
    def write(text, *, use=True):
        (path := tmp_path / "recognizers.yaml").write_text(text)
        settings.RECOGNIZERS = path if use else None
        return path

    return write


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("see 44051401359, not 44051401358", "see <NATIONAL_ID>, not 44051401358"),
        ("see 943 476 5919", "see <NATIONAL_ID>"),
        ("see CASE-1234", "see <CUSTOM>"),
        ("请看ＣＡＳＥ－１２３４和案件5678的记录", "请看<CUSTOM>和<CUSTOM>的记录"),
        ("the badges are 123456", "the badges are <CUSTOM>"),
        ("your staff number is 123456", "your staff number is <CUSTOM>"),
        ("我的工牌是123456", "我的工牌是<CUSTOM>"),
        ({"badgeNo": 123456, "total": 654321}, {"badgeNo": "<CUSTOM>", "total": 654321}),
        ("the badge broke and so we paid them 123456", "the badge broke and so we paid them 123456"),
        (["OPEN<", "kept", ">CLOSE"], ["OPEN<", "kept", ">CLOSE"]),
    ],
)
def test_listed_recognisers_run_and_reach_no_network(write, monkeypatch, value, expected):
    assert redacted(value) == value
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was made"))
    write(REGISTRY)
    assert shown(value) == expected


def test_profiles_and_allow_terms_apply(write):
    write(REGISTRY)
    assert shown("swordfish, CASE-1234", profile=Profile.SECRETS) == "<SECRET>, CASE-1234"
    assert shown("CASE-0000, CASE-1234", allow=("case-0000",)) == "CASE-0000, <CUSTOM>"


def test_a_threshold_in_the_file_counts(write):
    write(REGISTRY.replace("supported_entity: CASE", "supported_entity: CASE\n    score_thresholds: {default: 0.5}"))
    assert shown("CASE-1234 OPEN<x>CLOSE") == "CASE-1234 <CUSTOM>"


def test_a_pattern_that_times_out_fails_the_redaction_and_logs_nothing(write, monkeypatch, caplog):
    write("recognizers: [{name: Slow, supported_entity: X, patterns: [{name: p, regex: '(a|aa)+$', score: 1}]}]")
    monkeypatch.setattr("apps.redaction.recognizers.yaml_registry.TIMEOUT_SECONDS", 0.01)
    caplog.set_level(logging.DEBUG, "presidio-analyzer")
    with pytest.raises(RedactionFailed, match="TimeoutError"):
        redacted("a" * 80 + "!")
    assert "aaaa" not in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a list"),
        ("recognizers:\n  - name: [", "not valid YAML at line 2"),
        ("recognizers: [NoSuchRecognizer]", "none of that name"),
        ("recognizers: [AzureAILanguageRecognizer]", "more than patterns"),
        ("recognizers: [EmailRecognizer]", "more than patterns"),
        ("recognizers: [IbanRecognizer]", "more than patterns"),
        ("recognizers: [{name: A, supported_entity: X, deny_list: [a], contexts: [b]}]", "`contexts` is unknown"),
        ("recognizers: [{name: A, supported_entity: X, deny_list: [a], context: b}]", "must be a list"),
        ("recognizers: [{name: A, deny_list: [a]}]", r"1 \(A\): .*required"),
        ("recognizers: [{name: A, supported_entity: X, patterns: [{name: p, regex: '(', score: 1}]}]", "Invalid regex"),
        ("recognizers: [{name: A, supported_entity: X, patterns: [{name: p, regex: a}]}]", "score"),
        ("recognizers: [NhsRecognizer]\nflags: 2", "flags"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_redacts_nothing(write, text, cause):
    write(text)
    with pytest.raises(SetupError, match=cause):
        redactor.configured_recognizers()
    with pytest.raises(RedactionFailed):
        redacted("anything")


def test_a_missing_file_stops_the_start(write):
    write("").unlink()
    with pytest.raises(SetupError, match="cannot be read"):
        load_shared_models()


def test_the_doctor_names_the_fault(write, monkeypatch):
    monkeypatch.setattr(upkeep, "open_hub", nullcontext)
    monkeypatch.setattr(upkeep, "CHECKS", {})
    path = write("- a")
    done = CliRunner().invoke(errorhub, ["doctor"])
    cause = "it needs a list under the key `recognizers`"
    assert (done.exit_code, done.output.splitlines()[1:]) == (
        1,
        [f"FAULT recognisers: Cannot use the recognisers in {path}: {cause}."],
    )


@pytest.mark.parametrize("sample", ["first line\nsee CASE-1234", json.dumps(run("first line\nsee CASE-1234"))])
def test_the_command_shows_what_a_file_would_change_without_a_database(write, sample):
    done = CliRunner().invoke(errorhub, ["recognizers", str(write(REGISTRY, use=False)), "--sample", "-"], sample)
    assert done.exit_code == 0
    assert "PlPeselRecognizer" in done.output
    assert "see <CUSTOM_" in done.output
    assert "first line" not in done.output
    assert "1234\n" not in done.output


def test_the_preview_over_http_uses_the_file(write, ours):
    write(REGISTRY)
    assert ours.call("POST", "redaction/preview", run("see CASE-1234"))["redactions"] == {"CUSTOM": 1}
