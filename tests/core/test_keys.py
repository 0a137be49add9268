import zlib

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from apps.core import keys
from apps.core.errors import SetupError
from apps.core.models import Installation
from errorhub.runtime import rotation
from tests.support.api import run_jobs
from tests.support.runs import run


def test_sealed_data_opens_but_cannot_be_read_or_compared():
    sealed = keys.seal(b"the launch code")
    assert keys.unseal(sealed) == b"the launch code"
    assert b"launch" not in sealed
    assert sealed != keys.seal(b"the launch code")


def test_sealed_data_does_not_open_with_another_key(settings):
    sealed = keys.seal(b"the launch code")
    settings.SECRET_KEY = "another key"
    with pytest.raises(SetupError, match="key has changed"):
        keys.unseal(sealed)


def test_digests_differ_by_purpose():
    assert keys.keyed_digest(b"x", "run", 1) == keys.keyed_digest(b"x", "run", 1) != keys.keyed_digest(b"x", "run", 2)


def test_a_database_refuses_a_key_that_it_was_not_set_up_with(db, settings):
    Installation.check_key()
    Installation.check_key()
    settings.SECRET_KEY = "another key"
    with pytest.raises(SetupError, match="another key"):
        Installation.check_key()


def test_rotation_seals_everything_again_so_that_the_old_key_opens_nothing(ours, settings, monkeypatch):
    monkeypatch.setattr(rotation, "_require_stopped", lambda: None)  # other tests leave connections
    settings.SECRET_KEY, settings.FORMER_KEYS = (old := settings.SECRET_KEY), []
    Installation.check_key()
    ours.call("PATCH", "redaction/policy", {"deny": ["heron"]})
    ours.upload(run("First.") | {"tags": {"release": "1.0"}})
    ours.post("uploads", run("Second.") | {"tags": {"release": "1.0"}})
    digest = keys.keyed_digest(b"x", "run")
    rotation.rotate(new := keys.new_master_key())
    assert keys.keyed_digest(b"x", "run") == digest

    settings.SECRET_KEY, settings.FORMER_KEYS = old, []
    sealed = [
        value
        for model, column in rotation.sealed_columns()
        for value in model.objects.values_list(column, flat=True)
        if value
    ]
    assert len(sealed) == 3
    for value in sealed:
        with pytest.raises(SetupError):
            keys.unseal(value)
    settings.SECRET_KEY = new
    Installation.check_key()
    run_jobs()
    assert (len(ours.listed("incidents")), ours.project.tag_sets.count()) == (2, 1)


def test_what_an_earlier_release_sealed_still_opens(settings):
    nonce, cipher = bytes(12), AESGCM(keys._derive(settings.SECRET_KEY, "seal"))
    assert keys.unseal(b"\1" + nonce + cipher.encrypt(nonce, zlib.compress(b"waiting"), b"\1")) == b"waiting"
