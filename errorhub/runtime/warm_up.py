import logging
from typing import Any

from django.db import connection

from apps.core.garbage import collect_rarely
from apps.redaction import redactor
from apps.retrieval import spaces
from apps.retrieval.embedding import embed

logger = logging.getLogger(__name__)


def load_models(**kwargs: Any) -> None:
    """Run in each new web or worker process, after the fork, so that no request or job waits for a model."""
    try:
        embed(spaces.serving().model, ["warm up"])
        redactor.warm_up()
        collect_rarely()
    except Exception:  # the first use will fail in the open: a held upload, or an error in the reply
        logger.exception("Could not load the models.")
    finally:
        connection.close()
