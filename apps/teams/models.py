from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.postgres.fields import ArrayField
from django.db import models

from apps.core.fields import Identified


class Visibility(models.TextChoices):
    TEAM = "team"
    HUB = "hub"  # every signed-in team


class Role(models.TextChoices):
    OWNER = "owner"
    MEMBER = "member"
    VIEWER = "viewer"


class TokenKind(models.TextChoices):
    PERSONAL = "personal"  # it acts for its maker, and ends when they leave
    PROJECT = "project"  # the team's own, for CI
    OPERATOR = "operator"  # from `errorhub token`
    LEGACY = "legacy"  # made before tokens knew their makers


class Tracker(models.TextChoices):
    GITHUB = "github", "GitHub"
    GITLAB = "gitlab", "GitLab"
    JIRA = "jira", "Jira"


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    is_administrator = models.BooleanField(default=False)
    active_team = models.ForeignKey("Team", models.SET_NULL, null=True, related_name="+")  # whom the pages act for
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.email


class Team(models.Model):
    slug = models.SlugField(unique=True)
    former_slugs = ArrayField(models.SlugField(), default=list)  # until another team takes one
    first_slug = models.SlugField(default="", db_index=False)  # once it is renamed; digests of names go by it
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)  # the row goes once a job has deleted what it holds

    def __str__(self) -> str:
        return self.slug


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    is_from_groups = models.BooleanField(default=False)  # of the sign-in provider, which it then follows
    last_upload_project = models.ForeignKey("Project", models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership_per_team")]


class GroupMapping(models.Model):
    """Whoever is in this group at the sign-in provider has this role in the team."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="group_mappings", db_index=False)
    group = models.CharField(max_length=255)
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "group"], name="one_role_per_group")]


class Project(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="projects")
    slug = models.SlugField()
    former_names = ArrayField(models.CharField(max_length=32), default=list)  # keyed digests
    default_visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.TEAM)
    # Sealed, because a deny term is exactly the text that may not be in a table. Empty means the default policy.
    sealed_policy = models.BinaryField(default=b"")
    retention_days = models.PositiveIntegerField(null=True)
    # The steps of runs that did not fail.
    keep_runs = models.BooleanField(default=True)
    run_days = models.PositiveIntegerField(default=14)
    run_budget_mb = models.PositiveIntegerField(default=1024)
    score_rules = models.JSONField(default=list)
    traffic_since = models.DateTimeField(null=True)  # the first day of a run that came and had not failed
    file_above = models.FloatField(null=True)  # an unknown run that is this likely to have failed is filed
    titles_only = models.BooleanField(default=False)  # in alerts
    tracker = models.CharField(max_length=10, choices=Tracker, null=True)
    tracker_url = models.TextField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)  # the row goes once a job has deleted its incidents

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "slug"], name="one_project_per_name")]

    def __str__(self) -> str:
        return f"{self.team}/{self.slug}"


class Token(Identified):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    kind = models.CharField(max_length=10, choices=TokenKind, default=TokenKind.LEGACY)
    maker = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.TextField(blank=True)
    digest = models.CharField(max_length=64, unique=True)
    read_only = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)


class Invitation(models.Model):
    """A one-time link. Without a team, it creates the first administrator."""

    digest = models.CharField(max_length=64, unique=True)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role, default=Role.OWNER)
    expires_at = models.DateTimeField()


class LogRow(models.Model):
    """Who did what to which thing. It holds ids and settings, never text from a run."""

    actor = models.CharField(max_length=254)
    action = models.CharField(max_length=50)
    target = models.CharField(max_length=254)
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class AuditEvent(LogRow):
    team = models.ForeignKey(Team, models.CASCADE, related_name="audit_events")


class Traffic(models.Model):
    """A team's requests. The table is unlogged: every request writes here, and a crash may forget it."""

    team_id = models.BigIntegerField(primary_key=True)
    minute = models.BigIntegerField()
    in_minute = models.PositiveIntegerField()
    total = models.PositiveBigIntegerField()
