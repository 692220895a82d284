"""Becoming the tool, with all that Python changed at its start put back."""

from __future__ import annotations

import _signal  # `signal` would load `enum`
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

PROTOCOL = "1"  # of the native launcher's arguments and of saved decisions

_IGNORED_BY_PYTHON = ("SIGPIPE", "SIGXFSZ")
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


class Start:
    """How the shim was started."""

    def __init__(self, shim: str, slot: str, ignored: str, locale: str, rest: list[str]) -> None:
        self.shim = shim  # its real path
        self.slot = slot  # the file to save the decision in, if any
        self.ignored = ignored  # the names of the signals that the caller ignored
        self.locale = locale  # "=" and LC_CTYPE as the caller set it, or ""
        self.arguments = rest

    @staticmethod
    def from_arguments(arguments: list[str]) -> Start:
        """As the native launcher passes them. Later protocols must keep this order."""
        protocol, shim, slot, ignored, locale, *rest = arguments
        return Start(shim, slot if protocol == PROTOCOL else "", ignored, locale, rest)

    @staticmethod
    def direct(shim: str, arguments: list[str]) -> Start:
        return Start(shim, "", "", _original_locale(), arguments)

    def to_arguments(self) -> list[str]:
        return [PROTOCOL, self.shim, self.slot, self.ignored, self.locale, *self.arguments]

    def restore_locale(self) -> None:
        if self.locale:
            os.environ["LC_CTYPE"] = self.locale[1:]
        else:
            os.environ.pop("LC_CTYPE", None)

    def restore_signals(self) -> None:
        for name in _IGNORED_BY_PYTHON:
            if name not in self.ignored and hasattr(_signal, name):
                _signal.signal(getattr(_signal, name), _signal.SIG_DFL)


def _original_locale() -> str:
    """In the C locale, Python sets LC_CTYPE for itself and its children."""
    value = os.environ.get("LC_CTYPE")
    if value in _COERCED_LOCALES:
        try:
            with open("/proc/self/environ", "rb", buffering=0) as stream:
                entries = stream.read().split(b"\0")
        except OSError:
            # Before 3.15, UTF-8 mode comes on by itself only in the C locale.
            is_coerced = sys.flags.utf8_mode and sys.version_info < (3, 15)
            return "" if is_coerced else f"={value}"
        return next((os.fsdecode(e[8:]) for e in entries if e.startswith(b"LC_CTYPE=")), "")
    return "" if value is None else f"={value}"


def die_on_interrupt() -> None:
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)


def become(program: str, arguments: Sequence[str]) -> NoReturn:
    if sys.platform == "win32":
        import subprocess

        # There is no exec. The console sends Ctrl-C to the tool too, so we only wait.
        for number in (_signal.SIGINT, _signal.SIGBREAK):
            _signal.signal(number, lambda *_: None)
        exit_with(subprocess.call([program, *arguments], close_fds=False))
    os.execv(program, [program, *arguments])


def exit_with(status: int) -> NoReturn:
    """Windows reports a status as unsigned, and takes it as signed."""
    os._exit(status - 2**32 if status >= 2**31 else status)
