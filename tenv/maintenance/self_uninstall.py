"""Removing what install.sh and `tenv setup` wrote, and nothing else."""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from tenv import files
from tenv.shim import ownership, scripts
from tenv.store import changes, environments, foreign, locks
from tenv.store.layout import Shims, Store
from tenv.tools import TOOLS

# As `install.sh --modify-profile` adds it: an empty line, a comment, and the line itself.
_PROFILE_ENTRY = re.compile(rb"^\n?# tenv\n(.*)\n?", re.MULTILINE)
_DEFAULT_ENGINE = rb"(tofu|terraform)\s*\Z"


def clean_profiles(shims: Shims) -> list[Path]:
    """Take our lines out of the shells' profiles, and return those that had them."""

    def kept(entry: re.Match[bytes]) -> bytes:
        return b"" if _adds_to_path(os.fsdecode(entry[1]), shims.directory) else entry[0]

    cleaned = []
    for profile in filter(Path.is_file, _profiles()):
        before = profile.read_bytes()
        if (after := _PROFILE_ENTRY.sub(kept, before)) != before:
            files.rewrite(str(profile), after)
            cleaned.append(profile)
    return cleaned


def _profiles() -> list[Path]:
    home = Path.home()
    return [
        *(home / name for name in (".bashrc", ".bash_profile", ".profile")),
        Path(os.environ.get("ZDOTDIR") or home, ".zshrc"),
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "fish", "config.fish"),
    ]


def _adds_to_path(line: str, directory: str) -> bool:
    """The line spells the root as TENV_ROOT did, perhaps with a slash at its end."""
    try:
        words = "\0".join(shlex.split(line))
    except ValueError:
        return False
    match = re.fullmatch("export\0PATH=(/[^\0]*):\\$PATH|fish_add_path\0--move\0(/[^\0]*)", words)
    return bool(match and os.path.realpath(match[1] or match[2]) == os.path.realpath(directory))


def empty_store(store: Store) -> None:
    """Remove the versions and the defaults. A file of the user's, such as remote.yaml, stays."""
    for tool in TOOLS:
        for version in store.entries(tool):
            changes.remove(store, tool, version)
        for path in filter(os.path.isfile, (store.default_file(tool), store.constraint_file(tool))):
            files.remove(path)
    if foreign.starts_like(store.engine_file, _DEFAULT_ENGINE):
        files.remove(store.engine_file)
    changes.clear_work_areas(store)
    for tool in TOOLS:
        _remove_if_empty(store.folder(tool))


def remove_tenv(shims: Shims) -> None:
    """The environments go last, since we are running from one."""
    root, helpers = Path(shims.root), Path(scripts.helper_directory(shims))
    lock = environments.lock_path(root)
    with locks.held(str(lock), shims.root):
        programs = [path for path in Path(shims.directory).glob("*") if not path.is_symlink()]
        private = [shims.dispatcher, shims.script, shims.manifest, environments.record_path(root)]
        for path in map(str, [*programs, *private, *helpers.glob("*")]):
            if ownership.is_ours(shims, path):
                files.remove(path)
        for environment in environments.all_under(root):
            environments.remove(environment)
        if not lock.stat().st_size:
            lock.unlink()
    for directory in (shims.directory, helpers, shims.private, root / environments.FOLDER, root):
        _remove_if_empty(directory)


def _remove_if_empty(directory: str | Path) -> None:
    with suppress(OSError):
        os.rmdir(directory)
