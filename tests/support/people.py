from django.test import Client

from apps.teams.models import Membership, Role, User
from apps.usecases.teams import ensure_team

PASSWORD = "correct horse battery"


def join(team, email, role=Role.MEMBER):
    user, _ = User.objects.get_or_create(email=email)
    user.set_password(PASSWORD)
    user.save()
    Membership.objects.create(team=ensure_team(team), user=user, role=role)
    return user


def administrator(email="root@example.com"):
    """In no team."""
    user = User(email=email, is_administrator=True)
    user.set_password(PASSWORD)
    user.save()
    return user


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client
