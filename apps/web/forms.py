from django import forms
from django.contrib.auth.password_validation import validate_password

from apps.core.errors import Invalid
from apps.teams import projects
from apps.teams.models import Membership, Role, User


class AddressForm(forms.Form):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "email", "autofocus": True}))


class PasswordForm(forms.Form):
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class AccountForm(PasswordForm, AddressForm):
    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"].lower()
        if User.objects.filter(email=email).exists():
            raise forms.ValidationError("This address has an account. Sign in first, then open the link again.")
        return email

    def new_user(self) -> User:
        user = User(email=self.cleaned_data["email"])
        user.set_password(self.cleaned_data["password"])
        return user


class TeamForm(forms.Form):
    """The team that the first administrator starts in."""

    member: User | None = None  # if they have an account already
    team = forms.CharField(label="Your team", help_text="A short name such as acme. Projects are named TEAM/PROJECT.")

    def clean_team(self) -> str:
        try:
            slug = projects.slug(self.cleaned_data["team"])
        except Invalid as refusal:
            raise forms.ValidationError(f"Use {projects.SLUG_RULE}.") from refusal
        members = Membership.objects.filter(team__slug=slug)
        if members.filter(role=Role.OWNER).exists() and not members.filter(user=self.member).exists():
            raise forms.ValidationError("That team has an owner already, who can invite you later. Name another.")
        return slug


class AdministratorForm(TeamForm, AccountForm):
    pass
