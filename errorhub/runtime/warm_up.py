import contextlib
import logging
import os
from typing import Any

import tenacity
from django.db import OperationalError, connection
from django.urls import reverse

from apps.core.gc_tuning import collect_rarely
from apps.redaction import redactor
from apps.retrieval.features.embedding import embed
from apps.retrieval.index import spaces
from apps.retrieval.inference import backends
from apps.taxonomy import seed_matching

logger = logging.getLogger(__name__)


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(OperationalError),
    wait=tenacity.wait_fixed(2),
    after=lambda _: logger.warning("The database does not answer."),
)
def wait_for_database() -> None:
    """A process that died for want of it would soon be given up on."""
    connection.ensure_connection()


def load_shared_models() -> None:
    """Run before the fork, so that all processes share their pages. It has one thread, which makes forking safe."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    redactor.configured_recognizers()  # a bad file stops the start, or every upload would be held
    reverse("search")  # which imports every page, route and use case
    with contextlib.suppress(Exception):  # each process tries again, and reports it
        _load(with_embedding=not backends.has_gpu())  # a fork cannot use its parent's GPU


def load_models(**kwargs: Any) -> None:
    """Run in each new web or worker process, after the fork, since the embedding model may have changed."""
    try:
        _load(with_embedding=True)
    except Exception:  # the first use will fail in the open: a held upload, or an error in the reply
        logger.exception("Could not load the models.")
    finally:
        connection.close()


def _load(with_embedding: bool) -> None:
    redactor.warm_up()
    if with_embedding:
        seed_matching.scores("", embed(spaces.serving().model, ["warm up"])[0])
    collect_rarely()
