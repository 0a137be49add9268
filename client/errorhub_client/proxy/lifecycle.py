"""One run of an agent behind a proxy of its own."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from errorhub_client.proxy import conclusion
from errorhub_client.proxy.credentials import Credentials
from errorhub_client.proxy.player import Player
from errorhub_client.proxy.server import Proxy
from errorhub_client.replay import link
from errorhub_client.replay.link import Link
from errorhub_client.replay.plan import Plan
from errorhub_client.replay.tape import Tape


@contextlib.contextmanager
def serving(plan: Plan) -> Iterator[dict[str, str]]:
    """Yields the variables to add to the agent's environment. When the block ends, the new tape is at `plan.trace`.

    With no `plan.tape` it only records. With a Session's tape, the Session replays and the proxy forwards.
    """
    trace = Path(plan.trace) if plan.trace else None
    before = _version(trace)
    with _player(plan) as (player, own):
        proxy = Proxy(player, dict(os.environ))
        proxy.start()
        try:
            yield proxy.variables | {link.VARIABLE: str(own.folder)}
        finally:
            proxy.stop()
            session = Tape.load(own.session_tape) if own.session_tape.exists() else None
            if trace and session and not player.source and (plan.tape or not player.exchanges):
                session.save(trace)
            elif trace and (player.source or session or _version(trace) == before):  # else the agent wrote its own
                conclusion.new_tape(player, session).save(trace)


def check(plan: Plan) -> None:
    """Raises a ReplayError now for a plan that no run could carry out."""
    with _player(plan):
        pass


@contextlib.contextmanager
def _player(plan: Plan) -> Iterator[tuple[Player, Link]]:
    source = Tape.load(plan.tape) if plan.tape else None
    with tempfile.TemporaryDirectory(prefix="ehub-proxy-") as folder:
        own = Link(Path(folder))
        yield Player(plan, source if source and source.is_http else None, Credentials(os.environ), own), own


def _version(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.exists() else None
