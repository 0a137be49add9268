"""Refusals. Each carries one sentence for the user that names the cause; the API and the pages render them."""


class Refusal(Exception):
    status = 400
    code = "bad_request"
    headers: dict[str, str] = {}

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail


class Unreadable(Refusal):
    """The bytes are not the format they claim to be."""

    code = "unreadable"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class Gone(Refusal):
    status = 410
    code = "gone"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class Invalid(Refusal):
    """Readable, but not what is expected in this place."""

    status = 422
    code = "invalid"


class TooMany(Refusal):
    status = 429
    code = "too_many"

    def __init__(self, detail: str, retry_after_seconds: int) -> None:
        super().__init__(detail)
        self.headers = {"Retry-After": str(retry_after_seconds)}


class SetupError(Exception):
    """The operator must act. The `errorhub` command prints the sentence without a traceback."""
