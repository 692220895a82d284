"""`-install-autocomplete`. The tool would write one version's path into the user's profile."""

from __future__ import annotations

import os

from tenv import files, messages
from tenv.errors import TenvError
from tenv.messages import shell_word

_BASH_PROFILES = (".bashrc", ".bash_profile", ".bash_login", ".profile")


def change(home: str, shim: str, *, install: bool) -> None:
    """Add or remove the lines that the tool would, with the shim's path in them."""
    name = os.path.basename(shim)
    lines_by_profile = _lines_by_profile(home, name, shell_word(shell_word(shim)))
    if not lines_by_profile:
        raise TenvError(
            f"there is no profile of bash, zsh or fish in {home or 'a home directory'}",
            "create your shell's profile, such as ~/.bashrc, and try again",
        )
    for path, lines in lines_by_profile.items():
        old = b""
        if os.path.exists(path):
            with open(path, "rb") as stream:
                old = stream.read()
        new = b"".join(line for line in old.splitlines(True) if not _completes(line, name))
        if install:
            if new and not new.endswith(b"\n"):
                new += b"\n"
            new += b"".join(line for line in map(os.fsencode, lines) if line not in new)
        if new != old:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            files.rewrite(path, new)
        state = "now completes" if install else "no longer completes"
        messages.info(f"{path} {state} `{name}`; open a new terminal")


def _lines_by_profile(home: str, name: str, command: str) -> dict[str, list[str]]:
    """`command` is quoted twice, since the shell evaluates it again on each completion."""
    found: dict[str, list[str]] = {}
    if not home:
        return found
    bash_profiles = (os.path.join(home, each) for each in _BASH_PROFILES)
    if bash := next(filter(os.path.isfile, bash_profiles), None):
        found[bash] = [f"complete -C {command} {name}\n"]
    if os.path.isfile(zsh := os.path.join(home, ".zshrc")):
        found[zsh] = [
            "autoload -U +X bashcompinit && bashcompinit\n",
            f"complete -o nospace -C {command} {name}\n",
        ]
    if os.path.isdir(fish := os.path.join(home, ".config", "fish")):
        found[os.path.join(fish, "completions", f"{name}.fish")] = [
            f"complete -f -c {name} -a '(COMP_LINE=(commandline -cp) {name})'\n"
        ]
    return found


def _completes(line: bytes, name: str) -> bool:
    """Also a line that the tool itself wrote earlier."""
    words = os.fsdecode(line).split()
    if words[:1] != ["complete"]:
        return False
    return words[1:4] == ["-f", "-c", name] or ("-C" in words and words[-1] == name)
