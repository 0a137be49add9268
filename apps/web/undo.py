"""A message that comes with a button to take the change back."""

import json
from dataclasses import asdict, dataclass, field

from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.http import HttpRequest


@dataclass(frozen=True)
class Undo:
    """A form to post."""

    address: str
    fields: list[tuple[str, str]] = field(default_factory=list)


def tell(request: HttpRequest, text: str, undo: Undo | None) -> None:
    messages.success(request, text, extra_tags=json.dumps(asdict(undo)) if undo else "")


def offered_by(message: Message) -> Undo | None:
    return Undo(**json.loads(message.extra_tags)) if message.extra_tags else None
