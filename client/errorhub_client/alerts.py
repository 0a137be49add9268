"""The part of `Client` that is about alerts. A newer hub may add keys to what it returns."""

from collections.abc import Iterator, Sequence
from typing import Literal, NotRequired, TypeAlias, TypedDict, cast

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.shapes import Json

ChannelKind: TypeAlias = Literal["webhook", "apprise", "email"]
Digest: TypeAlias = Literal["off", "daily", "weekly"]

TRIGGERS = (
    "problem.new",
    "problem.regressed",
    "problem.spiking",
    "release.worse",
    "traffic.stopped",
    "fix.verdict_lost",
    "problem.fix_shared",
    "case.regressed",
    "upload.held",
)
TOPICS = ("assigned", "mentioned", "mine", "new", "regressed")


class AlertRule(TypedDict):
    when: str
    environment: NotRequired[str | None]


class Channel(TypedDict):
    id: str
    project: str
    kind: ChannelKind
    service: str
    name: str
    rules: list[AlertRule]
    digest: Digest
    on: bool
    secret: NotRequired[str | None]  # of a webhook, when it is added


class Delivery(TypedDict):
    id: str
    about: str
    alerts: list[str]
    status: Literal["queued", "sent", "failed", "dropped"]
    attempts: int
    result: str
    created_at: str


class Mailbox(TypedDict):
    topics: list[str]
    digest: Digest
    hub_sends_mail: bool


class AlertRoutes(Connection):
    def channels(self, *, project: str | None = None) -> Iterator[Channel]:
        return self._pages("channels", project=project)

    def add_channel(
        self,
        kind: ChannelKind,
        url: str,
        *,
        name: str | None = None,
        rules: Sequence[AlertRule] | None = None,
        digest: Digest | None = None,
    ) -> Channel:
        """With no rules given, it is told of new and regressed problems."""
        return cast(
            Channel, self.request("POST", "channels", given(kind=kind, url=url, name=name, rules=rules, digest=digest))
        )

    def change_channel(self, channel: str, **change: Json) -> Channel:
        """Any of `url`, `name`, `rules`, `digest` and `on`."""
        return cast(Channel, self.request("PATCH", f"channels/{as_id(channel)}", given(**change)))

    def delete_channel(self, channel: str) -> None:
        self.request("DELETE", f"channels/{as_id(channel)}")

    def test_channel(self, channel: str, *, timeout: float = 60) -> Delivery:
        """Sends a test, and waits for what came of it."""
        queued = self.request("POST", f"channels/{as_id(channel)}/test")
        return cast(Delivery, self._follow(f"deliveries/{queued['id']}", timeout))

    def deliveries(self, channel: str) -> Iterator[Delivery]:
        """Newest first."""
        return self._pages(f"channels/{as_id(channel)}/deliveries")

    def retry_delivery(self, delivery: str) -> Delivery:
        return cast(Delivery, self.request("POST", f"deliveries/{as_id(delivery)}/retry"))

    def mail(self, *, topics: Sequence[str] | None = None, digest: Digest | None = None) -> Mailbox:
        """What a personal token's maker is mailed. With an argument, it changes that."""
        change = given(topics=topics, digest=digest)
        return cast(Mailbox, self.request("PATCH", "mail", change) if change else self.request("GET", "mail"))
