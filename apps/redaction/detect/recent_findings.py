"""What the recognisers found in the texts that a team sent lately. An agent's prompts and tools' replies repeat.

It holds keyed digests and offsets in this process's memory, and no text. Each team has its own key, so that none can
tell from the time that a run takes what another has sent.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterable

from apps.redaction.detect.batches import Finder, find_in_each
from apps.redaction.spans import Span

MAX_TEXTS, MAX_SPANS_OF_A_TEXT = 20_000, 20  # some 10 MB in all
SHORTEST = 24  # characters. A shorter text is read as fast as it is looked up.

_recent: OrderedDict[bytes, list[Span]] = OrderedDict()
_lock = threading.Lock()


def find(texts: Iterable[str], finder: Finder, key: bytes | None) -> dict[str, list[Span]]:
    """The spans of every text. `key` stands for the team and the finder. Without it nothing is remembered."""
    texts = list(texts)
    digests = {text: _digest(text, key) for text in texts if len(text) >= SHORTEST} if key else {}
    with _lock:
        known = {text: _recent[digest] for text, digest in digests.items() if digest in _recent}
    new = [text for text in texts if text not in known]
    found = {text: list[Span]() for text in new} | find_in_each(new, finder) | known
    with _lock:
        for text, digest in digests.items():
            if len(found[text]) <= MAX_SPANS_OF_A_TEXT:
                _recent[digest] = found[text]
                _recent.move_to_end(digest)
        while len(_recent) > MAX_TEXTS:
            _recent.popitem(last=False)
    return found


def _digest(text: str, key: bytes) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), key=key, digest_size=16).digest()
