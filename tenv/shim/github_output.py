"""`TENV_GITHUB_OUTPUT`: run the tool as a child, and copy its output into the step's outputs."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NoReturn

from tenv import messages
from tenv.shim.process import Start, exit_with

# GitHub allows 1 MB of outputs for a job, counted as UTF-16.
KEPT_BYTES = 240_000

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_DRAIN_SECONDS = 1

_Started = tuple[subprocess.Popen[bytes], Callable[[], None]]


class _Copier(threading.Thread):
    """Passes a stream on as it comes, and keeps its start and its end."""

    def __init__(self, source: IO[bytes] | None, descriptor: int) -> None:
        super().__init__(daemon=True)
        assert source
        self._source = source
        self._descriptor = descriptor
        self._head, self._tail, self._total = b"", b"", 0
        self._writing = False
        self.start()

    def run(self) -> None:
        # When our reader goes away the pipe closes, so the tool meets the same broken pipe.
        with self._source, suppress(OSError):
            while chunk := os.read(self._source.fileno(), 65536):
                self._writing = True
                self._total += len(chunk)
                room = KEPT_BYTES // 2 - len(self._head)
                self._head += chunk[:room]
                self._tail = (self._tail + chunk[room:])[-KEPT_BYTES // 2 :]
                while chunk:
                    chunk = chunk[os.write(self._descriptor, chunk) :]
                self._writing = False

    def kept(self) -> bytes:
        """Wait for what the tool wrote, but not for a daemon that inherited the pipe."""
        self.join(_DRAIN_SECONDS)
        while self.is_alive() and self._writing:
            self.join(_DRAIN_SECONDS)
        dropped = self._total - len(self._head) - len(self._tail)
        gap = f"\n[tenv left out {dropped} bytes]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode("utf-8", "replace").encode()


def run(start: Start, program: str) -> NoReturn:
    os.environ["TENV_GITHUB_OUTPUT"] = "false"  # only the outermost call records
    child, dismiss_watcher = _start(start, program)
    copiers = {"stdout": _Copier(child.stdout, 1), "stderr": _Copier(child.stderr, 2)}
    status = child.wait()
    dismiss_watcher()
    text = b""
    for name, copier in copiers.items():
        marker = f"tenv_{os.urandom(16).hex()}".encode()
        value = copier.kept().removesuffix(b"\n")
        text += b"%b<<%b\n%b\n%b\n" % (name.encode(), marker, value, marker)
    try:
        with open(os.environ["GITHUB_OUTPUT"], "ab") as stream:
            stream.write(b"%bexitcode=%d\n" % (text, status if status >= 0 else 128 - status))
    except OSError as error:
        messages.warn(f"cannot write the step's outputs to {error.filename} ({error.strerror})")
    if status < 0:
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    exit_with(status)


if sys.platform == "win32":

    def _start(start: Start, program: str) -> _Started:
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        pipe = subprocess.PIPE
        return subprocess.Popen([program, *start.arguments], stdout=pipe, stderr=pipe), lambda: None

else:

    def _start(start: Start, program: str) -> _Started:
        """The tool gets its own process group, so that a signal to ours reaches it only once.

        On a terminal it must stay in ours to read input, and the terminal's signals find it there.
        """
        on_terminal = os.isatty(0)
        numbers = [getattr(signal, name) for name in _FORWARDED]
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)

        def prepare() -> None:
            start.restore_signals()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

        child = subprocess.Popen(
            [program, *start.arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            close_fds=False,
            restore_signals=False,
            process_group=None if on_terminal else 0,
            preexec_fn=prepare,  # noqa: PLW1509  # no thread is running yet
        )
        watcher = _kill_with_us(child)
        _forward(numbers, child, (signal.SIGINT, signal.SIGQUIT) if on_terminal else ())
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return child, lambda: os.kill(watcher, signal.SIGKILL)

    def _forward(numbers: list[int], child: subprocess.Popen[bytes], but: tuple[int, ...]) -> None:
        """Through a pipe, since a handler runs only once the main thread wakes from its wait."""
        arrived, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        # Also one that the caller ignores: the tool has inherited that, and may choose otherwise.
        for number in numbers:
            signal.signal(number, lambda *_: None)

        def pass_on() -> None:
            while byte := os.read(arrived, 1):
                if byte[0] not in but:
                    child.send_signal(byte[0])

        threading.Thread(target=pass_on, daemon=True).start()

    def _kill_with_us(child: subprocess.Popen[bytes]) -> int:
        """SIGKILL cannot be forwarded, so a watcher outside our group passes it on."""
        ours, held_open = os.pipe()
        if watcher := os.fork():
            os.close(ours)
            return watcher
        os.setsid()
        os.close(held_open)
        os.closerange(0, ours)
        os.closerange(ours + 1, 1024)
        os.read(ours, 1)
        with suppress(OSError):
            os.kill(child.pid, signal.SIGKILL)
        os._exit(0)
