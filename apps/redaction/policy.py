"""What a project asks of redaction."""

from dataclasses import dataclass
from enum import StrEnum

# Raise this when a rule or the tagger changes, so that an operator can redact older incidents again.
RULES_VERSION: int = 4


class Profile(StrEnum):
    SECRETS = "secrets"  # credentials only
    STANDARD = "standard"  # and personal data
    STRICT = "strict"  # and a transformer's second opinion on names


@dataclass(frozen=True)
class Policy:
    """Terms match in any spelling. Nothing inside an allowed term is hidden, unless it is also denied."""

    profile: Profile = Profile.STANDARD
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
