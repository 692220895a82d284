"""Asking before something is removed."""

import sys

from tenv import messages


def confirmed(question: str) -> bool:
    messages.write(f"{messages.printable(question)} [y/N] ")
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (sys.stdin and sys.stdin.isatty()):
        messages.write("\n")
    return answer.strip().lower() in (b"y", b"yes")
