import gc
import logging
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.redaction import passes
from apps.redaction.errors import RedactionFailed
from apps.redaction.names.tagger import Tagger
from apps.redaction.redactor import warm_up
from tests.redaction.helpers import fake, redacted


class Panic(BaseException):
    """What a Rust extension raises."""


@pytest.mark.parametrize("kind", [ValueError, TimeoutError, MemoryError, Panic])
def test_a_broken_name_model_fails_the_redaction_without_quoting_the_text(monkeypatch, kind):
    def broken(self, tokens, described):
        raise kind("".join(tokens))

    monkeypatch.setattr(Tagger, "probabilities", broken)
    text = fake(20)
    with pytest.raises(RedactionFailed, match=kind.__name__) as failure:
        redacted(text)
    assert failure.value.__context__ is None
    assert text not in "".join(traceback.format_exception(failure.value))


def test_a_value_that_is_not_json_is_refused_rather_than_passed_on():
    with pytest.raises(RedactionFailed):
        redacted(b"ana@example.com")


def test_text_that_does_not_settle_is_refused(monkeypatch):
    monkeypatch.setattr(passes, "MAX_PASSES", 1)
    with pytest.raises(RedactionFailed):
        redacted("ana@example.com")


def test_nothing_is_logged_or_kept_after_the_call(caplog):
    warm_up()
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "presidio-analyzer")
    marker = fake(12, "bcdfgklmnprst")
    redacted(f"Ask Maria {marker.title()} at {marker}@example.com", {f"{marker}_password": f"{marker}9"})
    gc.collect()
    holders = [holder for holder in gc.get_objects() if type(holder) in (dict, list, tuple, set)]
    kept = [text for text in gc.get_referents(*holders) if type(text) is str and text is not marker and marker in text]
    assert kept == []
    assert marker not in caplog.text


def test_threads_share_the_engine_and_get_the_same_results():
    texts = [f"Maria Lopez paid {n} times with password={fake(16, seed=n)}" for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(redacted, texts)) == [redacted(text) for text in texts]


def test_importing_the_redactor_loads_no_model_library():
    code = "import sys, apps.redaction.redactor; print({'presidio_analyzer', 'spacy', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
