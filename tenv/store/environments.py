"""The environments in which install.sh keeps tenv itself, under `$TENV_ROOT/environments`."""

from __future__ import annotations

import re
import sys
from pathlib import Path

FOLDER = "environments"
_NAME = re.compile(r"[0-9]{14}-[0-9]+")  # a time and a process id


def own_root() -> Path | None:
    """The root into which install.sh put the running tenv. None after pip, pipx or uv."""
    environment = Path(sys.executable).parent.parent
    return environment.parent.parent if _is_ours(environment) else None


def all_under(root: Path) -> list[Path]:
    return sorted(filter(_is_ours, root.glob(f"{FOLDER}/*")))


def record_path(root: Path) -> Path:
    """Where install.sh notes its source, and whether it left out the extra."""
    return root / "libexec" / "installed.conf"


def _is_ours(path: Path) -> bool:
    return path.parent.name == FOLDER and bool(_NAME.fullmatch(path.name))
