"""E-mail, through the operator's own server."""

import smtplib
from email.utils import parseaddr

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email

from apps.alerts import destinations
from apps.alerts.messages import Message
from apps.alerts.models import Destination
from apps.alerts.transports.base import Result
from apps.core.errors import Conflict, Invalid

NO_MAIL = "This hub sends no mail. Its operator can set ERRORHUB_SMTP_URL."


def is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def checked_address(address: str) -> str:
    try:
        validate_email(address := address.removeprefix("mailto:").lower())
    except ValidationError:
        raise Invalid("Give one e-mail address, such as on-call@example.com.") from None
    return address


class Mail:
    def accept(self, address: str) -> tuple[Destination, str]:
        if not is_set_up():
            raise Conflict(NO_MAIL)
        if not destinations.may_mail(address := checked_address(address)):
            raise Invalid("The operator allows mail only to the domains in ERRORHUB_ALERT_HOSTS.")
        return Destination(address), "E-mail"

    def send(self, destination: Destination, message: Message) -> Result:
        text = "\n\n".join(filter(None, [message.text, message.footer]))
        return send(destination.address, message.subject, text, message.id)


def send(to: str, subject: str, text: str, id: str) -> Result:
    """A repeat has the same Message-ID, by which many mailboxes drop it."""
    if not is_set_up():
        return Result(False, NO_MAIL)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    headers = {"Message-ID": f"<{id}@{domain}>", "Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(subject, text, to=[to], headers=headers).send()
    except smtplib.SMTPRecipientsRefused:
        return Result(False, "The mail server refused the address.")
    except smtplib.SMTPResponseException as error:
        return Result(False, f"The mail server answered {error.smtp_code}.")
    except OSError:  # as smtplib's other errors are
        return Result(False, "The mail server could not be reached, or lacks what ERRORHUB_SMTP_URL asks for.")
    return Result(True, "The mail server took it.")
