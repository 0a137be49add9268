"""The rules that a check can hold. Each reads back as a sentence, and finds the step at which a run breaks it.

errorhub_client.rules runs the same rules with no hub, so change both together.
"""

from typing import Annotated, get_args

from pydantic import Field, TypeAdapter

from apps.detection.rules.answers import AnswerAgrees, AnswerHolds, AnswerLacks, MustAnswer, MustSay
from apps.detection.rules.base import Breach
from apps.detection.rules.calls import Before, MaxCalls, MaxRepeats, MaxTokens, MinCalls, NotBefore
from apps.detection.rules.failures import NoError, NoFalseSuccess
from apps.detection.rules.fields import FromResult, InRange, Matches, NotMatches

__all__ = ["KINDS", "RULE", "AnyRule", "Breach", "Rule"]

AnyRule = (
    Before
    | NotBefore
    | MinCalls
    | MaxCalls
    | MaxRepeats
    | MaxTokens
    | Matches
    | NotMatches
    | InRange
    | FromResult
    | NoError
    | NoFalseSuccess
    | MustAnswer
    | MustSay
    | AnswerHolds
    | AnswerLacks
    | AnswerAgrees
)
Rule = Annotated[AnyRule, Field(discriminator="kind")]
RULE: TypeAdapter[AnyRule] = TypeAdapter(Rule)
KINDS: dict[str, type[AnyRule]] = {
    get_args(rule.model_fields["kind"].annotation)[0]: rule for rule in get_args(AnyRule)
}
