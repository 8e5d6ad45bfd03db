"""Why a request came to nothing. No message holds a URL, which may hold a key."""

from boxhound.outcomes import Outcome


class FetchError(Exception):
    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class PassingError(FetchError):
    """Worth another try. `throttled` means that the host wants every request to wait."""

    def __init__(self, reason: str, throttled: bool = False) -> None:
        super().__init__(Outcome.FAILED, reason)
        self.throttled = throttled


class UnreachableError(PassingError):
    """No connection was made."""
