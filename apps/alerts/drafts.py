"""What pages and the API accept about channels."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from apps.alerts.models import Channel
from apps.alerts.triggers import BY_ENVIRONMENT, DEFAULT_TRIGGERS, Topic, Trigger
from apps.core import limits
from apps.incidents.drafts import Strict
from apps.runs.tags import VALUE_LENGTH


def _is_one_word(address: str) -> str:
    if not address.isprintable() or " " in address:
        raise ValueError("must be one address, with no spaces")
    return address


Address = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000), AfterValidator(_is_one_word)
]
Name = Annotated[str, StringConstraints(max_length=100), AfterValidator(lambda name: " ".join(name.split()))]
Environment = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=VALUE_LENGTH)]


class AlertRule(Strict):
    when: Trigger
    environment: Environment | None = Field(None, description="Only for runs with this tag. Null is all runs.")

    @model_validator(mode="after")
    def _can_have_an_environment(self) -> Self:
        if self.environment and self.when not in BY_ENVIRONMENT:
            raise ValueError(f"cannot have an environment, since {self.when} is not about runs")
        return self


Rules = Annotated[list[AlertRule], Field(max_length=limits.MAX_CHANNEL_RULES)]


class NewChannel(Strict):
    kind: Channel.Kind
    url: Address = Field(description="A webhook's URL, an Apprise URL or an e-mail address. It is never shown again.")
    name: Name = ""
    rules: Rules = [AlertRule(when=trigger) for trigger in DEFAULT_TRIGGERS]
    digest: Channel.Digest = Channel.Digest.OFF


class ChannelChange(Strict):
    """What is left out stays as it is."""

    url: Address | None = Field(None, description="A webhook keeps its secret.")
    name: Name | None = None
    rules: Rules | None = Field(None, description="It replaces the list.")
    digest: Channel.Digest | None = None
    on: bool | None = None


class MailChoice(Strict):
    """What is left out stays as it is."""

    topics: list[Topic] | None = None
    digest: Channel.Digest | None = None
