"""What went wrong with a request, in the user's terms, and whether to try again."""

import email.utils
import time

import httpx
import socksio

from tenv import limits
from tenv.remote import urls
from tenv.remote.errors import NotFoundError, RateLimitedError, RemoteError, UnreachableError


class TryAgain(Exception):
    """A failure that may pass. `error` is what to report if it does not."""

    def __init__(self, error: RemoteError, wait: float | None = None, attempts: int = 4) -> None:
        self.error = error
        self.wait = wait
        self.attempts = attempts


def _asked_wait(headers: httpx.Headers) -> float | None:
    after, reset = headers.get("retry-after", "").strip(), headers.get("x-ratelimit-reset", "")
    try:
        if after.isdecimal():
            return float(after)
        if after:
            return max(email.utils.parsedate_to_datetime(after).timestamp() - time.time(), 0)
        if headers.get("x-ratelimit-remaining") == "0":
            return max(int(reset) - time.time(), 0) + 1
    except (ValueError, OverflowError):
        pass
    return None


def of_status(url: str, response: httpx.Response, body: bytes) -> Exception:
    status = response.status_code
    problem = f"{urls.shown(url)} answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    wait = _asked_wait(response.headers)
    is_github_limit = b"rate limit" in body.lower()
    if status == 429 or (status == 403 and (wait is not None or is_github_limit)):
        pause = f"in {wait:.0f} seconds" if wait else "later"
        next_step = f"try again {pause}, or for GitHub set TENV_GITHUB_TOKEN"
        limited = RateLimitedError(f"{problem}, a rate limit", next_step, status)
        is_long = wait > limits.RETRY_WAIT_SECONDS if wait is not None else is_github_limit
        return limited if is_long else TryAgain(limited, wait)
    if status >= 500 or status == 408:
        error = UnreachableError(problem, "try again later", status)
        return error if wait and wait > limits.RETRY_WAIT_SECONDS else TryAgain(error, wait)
    if status in (404, 410):
        return NotFoundError(problem, "check the version and the remote's URL", status)
    next_step = {
        401: "give a valid login (the tool's REMOTE_USER and REMOTE_PASSWORD variables, "
        "or .netrc) or GitHub token",
        403: "check that the file exists and that your login may read it",
        407: "check the login in your proxy variable",
    }.get(status, "check the remote's URL")
    return RemoteError(problem, next_step, status)


def stalled(url: str, seconds: float) -> TryAgain:
    problem = f"{urls.shown(url)} stalled for {seconds:g} seconds"
    next_step = "check the connection, or raise TENV_HTTP_TIMEOUT"
    return TryAgain(UnreachableError(problem, next_step), attempts=2)


def cut_short(url: str) -> TryAgain:
    problem = f"the reply from {urls.shown(url)} was cut short"
    return TryAgain(UnreachableError(problem, "try again, and check any proxy in between"))


def of_transport(url: str, error: Exception, timeout: float) -> Exception:
    if isinstance(error, httpx.TimeoutException):
        return stalled(url, timeout)
    if "CERTIFICATE_VERIFY_FAILED" in str(error) or "certificate" in str(error):
        return RemoteError(
            f"the certificate of {urls.shown(url)} is not trusted ({error})",
            "add its authority to the system's trust store, or name it in SSL_CERT_FILE",
        )
    if isinstance(error, httpx.ConnectError | httpx.ProxyError | socksio.SOCKSError):
        problem = f"cannot connect to {urls.shown(url)} ({error})"
        next_step = "check the network, the URL and the proxy variables"
        return TryAgain(UnreachableError(problem, next_step), attempts=2)
    return cut_short(url)


def web_page(url: str) -> RemoteError:
    return RemoteError(
        f"{urls.shown(url)} answered with a web page, probably a login page, instead of the file",
        "give the remote a login, or sign in to the network",
    )


def too_large(url: str, limit: int) -> RemoteError:
    problem = f"{urls.shown(url)} is larger than {limits.in_mib(limit)}"
    return RemoteError(problem, "check the remote's URL")
