from django.db import models

from apps.teams.models import Team


class Usage(models.Model):
    """One call of the model."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+", db_index=False)
    purpose = models.CharField(max_length=50)
    model = models.TextField()
    prompt_tokens = models.PositiveIntegerField()
    completion_tokens = models.PositiveIntegerField()
    cost = models.FloatField(null=True)  # in US dollars, where litellm knows the price
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["team", "created_at"], name="usage_of_team")]


class Budget(models.Model):
    """In place of ERRORHUB_LLM_MONTHLY_TOKENS."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="+")
    monthly_tokens = models.PositiveBigIntegerField()
