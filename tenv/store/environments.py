"""The environments in which install.sh keeps tenv itself, under `$TENV_ROOT/environments`."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path

FOLDER = "environments"
_NAME = re.compile(r"[0-9]{14}-[0-9]+")  # a time and a process id
_UNFINISHED = ".tenv-unfinished"  # while install.sh fills or empties it
_PACKAGE = "lib/python*/site-packages/tenv_iac-*.dist-info"


def own_root() -> Path | None:
    """The root into which install.sh put the running tenv. None after pip, pipx or uv."""
    environment = Path(sys.executable).parent.parent
    return environment.parent.parent if _has_our_name(environment) else None


def all_under(root: Path) -> list[Path]:
    """Known by their names and by what we wrote in them, as in install.sh."""
    return [
        path
        for path in sorted(root.glob(f"{FOLDER}/*"))
        if _has_our_name(path) and not path.is_symlink()
        if (path / _UNFINISHED).is_file() or any(path.glob(_PACKAGE))
    ]


def at_risk(root: Path, python_in_use: str) -> list[Path]:
    """What the install.sh of 0.2 would delete, where that is now switching the shims to us."""
    own = Path(sys.executable).parent.parent
    if (own / _UNFINISHED).exists() or Path(python_in_use).parent.parent.name in ("", own.name):
        return []
    taken = sorted(root.glob(f"{FOLDER}/[0-9]*-[0-9]*"))
    return [path for path in taken if not _NAME.fullmatch(path.name.removesuffix(".download"))]


def remove(environment: Path) -> None:
    """The mark goes last, so that install.sh can finish a removal that was cut short."""
    (environment / _UNFINISHED).write_text("0\n")
    for folder in environment.glob("*/"):
        shutil.rmtree(folder, ignore_errors=True)  # what fails here is told of below
    shutil.rmtree(environment)


def is_link_to_command(path: str) -> bool:
    """The `tenv` of the first release is a link into its environment, which may be gone."""
    return os.path.islink(path) and _has_our_name(Path(os.readlink(path)).parent.parent)


def record_path(root: Path) -> Path:
    """Where install.sh notes its source, and whether it left out the extra."""
    return root / "libexec" / "installed.conf"


def lock_path(root: Path) -> Path:
    """install.sh holds it from when it changes the shims until it ends."""
    return root / "libexec" / "installed.lock"


def _has_our_name(path: Path) -> bool:
    return path.parent.name == FOLDER and bool(_NAME.fullmatch(path.name))
