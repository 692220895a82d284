"""The ways in which a remote can fail, which call for different next steps."""

from tenv.errors import TenvError


class RemoteError(TenvError):
    def __init__(self, problem: str, next_step: str, status: int = 0) -> None:
        super().__init__(problem, next_step)
        self.status = status

    @property
    def may_be_absent(self) -> bool:
        """Object stores answer 403 for what they lack."""
        return isinstance(self, NotFoundError) or self.status == 403


class NotFoundError(RemoteError):
    """The remote works, and does not have the file."""


class UnreachableError(RemoteError):
    """The network or the server failed, so a cached list may stand in."""


class RateLimitedError(UnreachableError):
    """The server wants a longer wait than is worth it."""
