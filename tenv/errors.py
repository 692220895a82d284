"""Failures that a user can act on."""

import sys


class TenvError(Exception):
    """A problem with its cause, and the next step."""

    def __init__(self, problem: str, next_step: str = "") -> None:
        super().__init__(f"{problem}; {next_step}" if next_step else problem)
        self.problem = problem
        self.next_step = next_step


class NotInstalledError(TenvError):
    """No installed version satisfies what was asked for."""


class VerificationError(TenvError):
    """A signature or a hash did not hold. Never a reason to try another release."""


class NeedsFullProgram(BaseException):
    """The shim met work that needs a library, and must start again with libraries."""


def require_libraries() -> None:
    if sys.flags.no_site:
        raise NeedsFullProgram


def explained(error: TenvError | OSError) -> TenvError:
    if isinstance(error, TenvError):
        return error
    import errno

    advice = {
        errno.ENOSPC: "free some disk space and try again",
        errno.EDQUOT: "free some disk space and try again",
        errno.EROFS: "use a place that can be written to",
        errno.EACCES: "check its owner and permissions",
        errno.EPERM: "check its owner and permissions",
    }.get(error.errno or 0, "correct that and try again")
    if getattr(error, "winerror", None) in (5, 32):  # either is what a file in use gives
        advice = "end any program that is using it, or check its permissions"
    place = f"{error.filename}: " if error.filename else ""
    return TenvError(f"{place}{error.strerror or error}", advice)
