"""Why a model gave no usable reply. The sentences are ours, since a provider's can quote the prompt or the key."""

from apps.core.errors import Conflict


class NoModel(Conflict):
    code = "no_model"

    def __init__(self) -> None:
        super().__init__(
            "This hub has no LLM. Its operator can set ERRORHUB_LLM_MODEL to a litellm model name, with "
            "ERRORHUB_LLM_API_KEY or ERRORHUB_LLM_API_BASE. The methods rules and memory work without one."
        )


class OverBudget(Conflict):
    code = "over_budget"


class Failed(Exception):
    """Asking again would not help."""


class Busy(Failed):
    """Asking again later may help."""

    def __init__(self, sentence: str, retry_after: float | None = None) -> None:
        super().__init__(sentence)
        self.retry_after = retry_after


class PromptTooLong(Failed):
    pass


class BadRequest(Failed):
    """The server objects to some part of the request."""


class Declined(Failed):
    """Because of what this prompt says, so another may do."""

    def __init__(self, *, by_filter: bool) -> None:
        super().__init__(
            "The model's content filter refused the run."
            if by_filter
            else "The model declined to answer about the run."
        )


class QuotaExhausted(Failed):
    def __init__(self) -> None:
        super().__init__("The hub's quota or credit with the model's provider is used up; the operator must add to it.")
