"""The mail that lets a person in."""

from apps.alerts.outbox import Letter
from apps.core.addresses import hub_url


def invitation(to: str, by: str, team: str, role: str, link: str, days: int) -> Letter:
    text = (
        f"{by} has invited you to the team {team} on Error Hub, with the role {role}.\n\n"
        f"{link}\n\nThe link adds one person, and works for {days} days."
    )
    return Letter(to, f"Join {team} on Error Hub", text)


def reset(to: str, link: str | None) -> Letter:
    """With no link, for a person who has no password here."""
    asked = f"Somebody asked to reset the password of your account at {hub_url()}."
    how = (
        f"{link}\n\nThe link works once, for a day."
        if link
        else "You have no password there: choose single sign-on on its sign-in page."
    )
    return Letter(to, "Your password for Error Hub", f"{asked}\n\n{how} If it was not you, do nothing.")
