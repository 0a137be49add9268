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


class TimedOut(Refusal):
    status = 408
    code = "timeout"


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


class Busy(TooMany):
    def __init__(self, retry_after_seconds: int) -> None:
        super().__init__("The hub is busy with other large requests; try again.", retry_after_seconds)


class NoDatabase(Refusal):
    status = 503
    code = "database"
    headers = {"Retry-After": "2"}

    def __init__(self) -> None:
        super().__init__("The database does not answer; try again.")


class DiskFull(Refusal):
    """503, because exporters and clients try again after that, and drop their runs after 507."""

    status = 503
    code = "disk_full"
    headers = {"Retry-After": "60"}

    def __init__(self) -> None:
        super().__init__("The hub's disk is full, so nothing was stored. Tell its operator, and try again later.")


class SetupError(Exception):
    """The operator must act. The `errorhub` command prints the sentence without a traceback."""
