"""Links to a tracker, as people paste them."""

from typing import Annotated
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, StringConstraints

from apps.core.errors import Invalid
from apps.incidents import policies, privacy
from apps.redaction.policy import Policy, Profile
from apps.teams.models import Project, Tracker

JIRA_FORM = "/secure/CreateIssueDetails!init.jspa"


def _is_a_link(url: str) -> str:
    if not url:
        return url
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable() or " " in url:
        raise ValueError("must be a link that starts with https:// or http://")
    if "@" in parts.netloc:
        raise ValueError("must hold no user name or password")
    return url


Link = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500), AfterValidator(_is_a_link)]


def require_storable(project: Project, url: str) -> None:
    """A link with a placeholder in it would lead nowhere."""
    if privacy.redact_texts([url], Policy(Profile.SECRETS, deny=policies.policy_of(project).deny)) != [url]:
        raise Invalid("The link holds a credential or a term that the project hides, so it cannot be stored.")


def require_tracker(tracker: str | None, url: str | None) -> None:
    if bool(tracker) != bool(url):
        raise Invalid("A tracker needs both its kind and its address.")
    parts = urlsplit(url or "")
    if tracker == Tracker.JIRA and not {"pid", "issuetype"} <= parse_qs(parts.query).keys():
        example = f"https://example.atlassian.net{JIRA_FORM}?pid=10000&issuetype=10004"
        raise Invalid(f"Jira's address must name the project and the issue type by their ids, as in {example}")
    if tracker in (Tracker.GITHUB, Tracker.GITLAB) and parts.path.strip("/").count("/") < 1:
        raise Invalid("Give the repository's address, such as https://github.com/acme/agent.")
