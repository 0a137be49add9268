import pytest

from apps.core import keys
from apps.core.errors import SetupError
from apps.core.models import Installation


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
