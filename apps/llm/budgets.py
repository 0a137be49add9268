"""How many tokens a team may spend in a calendar month."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import F, Sum
from django.utils import timezone

from apps.llm.errors import NoModel, OverBudget
from apps.llm.models import Budget, Usage
from apps.teams.models import Team


@dataclass(frozen=True)
class Standing:
    model: str
    monthly_tokens: int
    tokens_used: int
    cost: float | None


def standing(team: Team, purpose: str | None = None) -> Standing:
    month = timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    calls = Usage.objects.filter(team=team, created_at__gte=month)
    calls = calls.filter(purpose=purpose) if purpose else calls
    spent = calls.aggregate(tokens=Sum(F("prompt_tokens") + F("completion_tokens"), default=0), cost=Sum("cost"))
    budget = Budget.objects.filter(team=team).first()
    allowed = budget.monthly_tokens if budget else settings.LLM_MONTHLY_TOKENS
    return Standing(settings.LLM_MODEL, allowed, spent["tokens"], spent["cost"])


def require(team: Team, tokens: int = 1) -> None:
    if not settings.LLM_MODEL:
        raise NoModel
    now = standing(team)
    if now.tokens_used + tokens > now.monthly_tokens:
        raise OverBudget(
            f"Your team has used {now.tokens_used:,} of its {now.monthly_tokens:,} LLM tokens this month, which leaves "
            "too few. The administrator can raise that, as can `errorhub budget`."
        )
