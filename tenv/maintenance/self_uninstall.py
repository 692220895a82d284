"""Removing what install.sh and `tenv setup` wrote, and nothing else."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from tenv import files
from tenv.resolve.inputs import system
from tenv.shim import scripts
from tenv.store import changes, environments
from tenv.store.layout import Shims, Store
from tenv.tools import TOOLS
from tenv.world import World

# As `install.sh --modify-profile` adds it: an empty line, a comment, and the line itself.
_PROFILE_ENTRY = re.compile(rb"^\n?# tenv\n(.*)\n?", re.MULTILINE)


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
    try:
        words = shlex.split(line)
    except ValueError:
        return False
    return words in (["export", f"PATH={directory}:$PATH"], ["fish_add_path", "--move", directory])


def empty_store(store: Store) -> None:
    """Remove the versions and the defaults. A file of the user's, such as remote.yaml, stays."""
    for tool in TOOLS:
        for version in store.entries(tool):
            changes.remove(store, tool, version)
        files.remove(store.default_file(tool))
        files.remove(store.constraint_file(tool))
        _remove_if_empty(store.folder(tool))
    files.remove(store.engine_file)
    for name in (".locks", ".staging"):
        shutil.rmtree(os.path.join(store.root, name), ignore_errors=True)


def remove_tenv(world: World, shims: Shims) -> None:
    """The environments go last, since we are running from one."""
    root = Path(shims.root)
    for program in Path(shims.directory).glob("*"):
        if system.is_shim(world, str(program)) and not program.is_symlink():
            program.unlink()
    for path in (shims.dispatcher, shims.script, shims.manifest, environments.record_path(root)):
        files.remove(str(path))
    shutil.rmtree(scripts.helper_directory(shims), ignore_errors=True)
    for environment in environments.all_under(root):
        shutil.rmtree(environment)
    for directory in (shims.directory, shims.private, root / environments.FOLDER, root):
        _remove_if_empty(directory)


def _remove_if_empty(directory: str | Path) -> None:
    with suppress(OSError):
        os.rmdir(directory)
