"""A message, before it takes the form of a channel."""

from dataclasses import dataclass, field
from datetime import datetime

from apps.core.inert import inert
from apps.core.types import JsonObject

TITLE_LENGTH, FACT_LENGTH = 150, 300


@dataclass(frozen=True)
class Notice:
    """One thing to tell. The heading and the labels are the hub's words. The title and the facts may quote a run."""

    heading: str
    link: str
    title: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    data: JsonObject = field(default_factory=dict)  # the same, for programs

    @property
    def line(self) -> str:
        return f"{self.heading}: {inert(self.title, TITLE_LENGTH)}" if self.title else self.heading

    @property
    def fact_lines(self) -> list[str]:
        return [f"{label}: {inert(text, FACT_LENGTH)}" for label, text in self.facts.items()]

    def as_json(self) -> JsonObject:
        return {"heading": self.heading, "title": self.title or None, "url": self.link, **self.data}


@dataclass(frozen=True)
class Message:
    id: str  # the same in every attempt
    type: str
    at: datetime
    main: Notice
    items: list[Notice] = field(default_factory=list)  # of a summary or a digest
    left_out: int = 0
    footer: str = ""  # of a mail

    @property
    def subject(self) -> str:
        return self.main.line

    @property
    def text(self) -> str:
        """The link comes first, since some services cut a message short."""
        parts = [[self.main.link], self.main.fact_lines]
        parts += [[item.line, *item.fact_lines, item.link] for item in self.items]
        parts += [[f"And {self.left_out:,} more."]] if self.left_out else []
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def as_json(self) -> JsonObject:
        """As Standard Webhooks advises."""
        data = {"id": self.id, **self.main.as_json()}
        if self.items:
            data |= {"items": [item.as_json() for item in self.items], "left_out": self.left_out}
        return {"type": self.type, "timestamp": self.at.isoformat(), "data": data}
