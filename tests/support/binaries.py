"""Stand-ins for the tools, and the way to the real ones."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

TITLES = {
    "tofu": "OpenTofu",
    "terraform": "Terraform",
    "terragrunt": "Terragrunt",
    "terramate": "Terramate",
    "atmos": "Atmos",
    "tflint": "TFLint",
    "terraform-docs": "terraform-docs",
    "trivy": "Trivy",
    "sops": "SOPS",
    "conftest": "Conftest",
}
WINDOWS = sys.platform == "win32"
EXE = ".exe" if WINDOWS else ""

posix_only = pytest.mark.skipif(WINDOWS, reason="needs POSIX")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
windows_only = pytest.mark.skipif(not WINDOWS, reason="needs Windows")

_REFERENCE = Path(__file__).parents[3] / "shared" / "data"


def stand_in(tool, version):
    """A program that prints its name and version, then each argument on a line."""
    banner = f"{TITLES[tool]} v{version}"
    if WINDOWS:
        return python_program(f"import sys\nprint({banner!r}, *sys.argv[1:], sep='\\n')")
    return f"#!/bin/sh\nprintf '%s\\n' '{banner}' \"$@\"\n".encode()


def python_program(source):
    if not WINDOWS:
        return f"#!{os.path.realpath(sys.executable)} -IS\n{source}\n".encode()
    from distlib.scripts import ScriptMaker

    with tempfile.TemporaryDirectory() as directory:
        maker = ScriptMaker(None, directory)
        maker.script_template, maker.variants = source.replace("%", "%%"), {""}
        return Path(maker.make("program = a:b")[0]).read_bytes()


def _missing(what):
    """CI sets TENV_TEST_TOOLS, and there a missing program is a failure."""
    (pytest.fail if os.environ.get("TENV_TEST_TOOLS") else pytest.skip)(
        f"{what} is not installed; see docs/contributing.md"
    )


def real(name, version=""):
    """The path of a program that scripts/real-tools installed."""
    packages = {"tofu": "opentofu", "pwsh": "powershell", "kube-apiserver": "kubernetes-server"}
    package = (packages | {"postgres": "postgresql"}).get(name, name)
    tools = Path(os.environ.get("TENV_TEST_TOOLS", os.devnull))
    found = sorted(tools.glob(f"{package}-{version or '[0-9]*'}/bin/{name}"))
    return found[-1] if found else _missing(f"the real {name} {version}")


def system_program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin") or _missing(name)


def reference(name):
    """A file of real vendor data, which is not ours to commit."""
    path = Path(os.environ.get("TENV_TEST_DATA", _REFERENCE)) / name
    if not path.exists():
        pytest.skip(f"the vendors' {name} is not here; TENV_TEST_DATA names its directory")
    return path
