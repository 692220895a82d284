"""Updating tenv itself: by install.sh, or by naming the command of whatever installed it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.store import environments

_PACKAGE = "tenv-iac"


def update(root: Path, source: str, flags: list[str]) -> str | None:
    """Install `source` into `root`. The new version, or None where install.sh has said why not."""
    variables = os.environ | {"TENV_ROOT": str(root)}
    if sys.prefix != sys.base_prefix:  # a bundle's Python is not for other environments
        variables.setdefault("TENV_PYTHON", sys.executable)
    script = Path(sys.prefix, "share", _PACKAGE, "install.sh")
    command = ["/bin/sh", str(script), "--quiet", "--from", source, *flags]
    if subprocess.run(command, env=variables, check=False).returncode != 0:
        return None
    answer = subprocess.check_output([root / "bin" / "tenv", "version", "--json"])
    return str(json.loads(answer)["version"])


def recorded_source(root: Path) -> str:
    record = environments.record_path(root)
    lines = os.fsdecode(record.read_bytes()).split("\n") if record.is_file() else []
    for line in lines:
        if line.startswith("source="):
            return line.removeprefix("source=")
    raise TenvError("there is no record of where this tenv came from", "name a source with --from")


def installer() -> str:
    """What installed a tenv that install.sh did not, as its commands begin."""
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return "pipx"
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return "uv tool"
    is_uv = (metadata.distribution(_PACKAGE).read_text("INSTALLER") or "").strip() == "uv"
    return "uv pip" if is_uv else "pip"


def update_command(source: str | None, extra: str | None) -> str:
    """Never with the bare name for a source: on PyPI, anybody could publish under it."""
    name = installer()
    if not (source or extra):  # these two remember both
        if name == "pipx":
            return f"pipx reinstall {_PACKAGE}"
        if name == "uv tool":
            return f"uv tool upgrade --reinstall {_PACKAGE}"
    wanted = source or _installed_from()
    if extra:
        url = Path(wanted).resolve().as_uri() if os.path.exists(wanted) else wanted
        wanted = f"{_PACKAGE}[{extra}] @ {url}"
    if name == "pipx":
        return f"pipx install --force {shell_word(wanted)}"
    if name == "uv tool":
        return f"uv tool install --reinstall {shell_word(wanted)}"
    return _pip_command(f"install --force-reinstall {shell_word(wanted)}")


def uninstall_command() -> str:
    name = installer()
    if name in ("pipx", "uv tool"):
        return f"{name} uninstall {_PACKAGE}"
    return _pip_command(f"uninstall {_PACKAGE}")


def _pip_command(arguments: str) -> str:
    python = shell_word(sys.executable)
    if installer() == "uv pip":
        return f"uv pip {arguments} --python {python}"
    call = "& " if sys.platform == "win32" else ""  # PowerShell takes a quoted path for a text
    return f"{call}{python} -m pip {arguments}"


def _installed_from() -> str:
    """From the record of PEP 610, which holds no password."""
    origin = json.loads(metadata.distribution(_PACKAGE).read_text("direct_url.json") or "{}")
    url = str(origin.get("url", "SOURCE"))
    if vcs := origin.get("vcs_info"):
        revision = f"@{vcs['requested_revision']}" if "requested_revision" in vcs else ""
        return f"{vcs['vcs']}+{url}{revision}"
    return url
