"""The regular expressions of `latest:<regex>` and `min:<regex>`, bounded in time and memory."""

import math
import re
import sys
import warnings

from tenv import limits
from tenv.errors import TenvError
from tenv.version import Version

# Go and grep know these classes; Python does not.
_POSIX_CLASSES = {"[:digit:]": "0-9", "[:alpha:]": "A-Za-z", "[:alnum:]": "0-9A-Za-z"}

# Each repetition costs memory, even of nothing, and nested ones multiply.
_MOST_REPETITIONS = 10_000
_CHILD_BYTES = 64 * limits.MIB

_MATCH_LINES = f"""
import re, sys
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, ({_CHILD_BYTES}, {_CHILD_BYTES}))
pattern, *texts = sys.stdin.buffer.read().decode().split("\\0")
print(*(text for text in texts if re.search(pattern, text)))
"""
_SIMPLIFY = "simplify it, or use a constraint such as '~> 1.9.0'"


def checked(pattern: str) -> str:
    for name, characters in _POSIX_CLASSES.items():
        pattern = pattern.replace(name, characters)
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
        pattern.encode()
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise TenvError(
            f"'{pattern}' is not a regular expression ({error})",
            r"write one such as latest:^1\.9",
        ) from None
    counts = [int(count) or 1 for count in re.findall(r"\{([0-9]+)", pattern)]
    if math.prod(counts) > _MOST_REPETITIONS:
        problem = f"the counts in '{pattern}' multiply to more than {_MOST_REPETITIONS:,}"
        raise TenvError(problem, _SIMPLIFY)
    return pattern


def matching(pattern: str, versions: list[Version]) -> list[Version]:
    choices = len(re.findall(r"[*+?{|]", pattern))
    if choices <= 3 and not re.search(r"\)[*+{]|\{|\(\?", pattern):
        return [version for version in versions if re.search(pattern, str(version))]
    matched = _match_in_child(pattern, [str(version) for version in versions])
    return [version for version in versions if str(version) in matched]


def _match_in_child(pattern: str, texts: list[str]) -> set[str]:
    """Backtracking cannot be interrupted in a thread or on Windows, but a process can be killed."""
    import subprocess

    try:
        child = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _MATCH_LINES],
            input="\0".join([pattern.replace("\0", r"\x00"), *texts]).encode(),
            capture_output=True,
            timeout=limits.REGEX_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        raise TenvError(
            f"the regular expression '{pattern}' did not finish in {limits.REGEX_SECONDS} seconds "
            f"and {limits.in_mib(_CHILD_BYTES)}",
            _SIMPLIFY,
        ) from None
    return set(child.stdout.decode().split())
