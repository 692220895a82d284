"""Shims whose Python was upgraded or removed."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.binaries import posix_only

from tenv.shim import scripts
from tenv.store.layout import Shims

pytestmark = posix_only


def test_the_shims_outlive_a_move_of_the_package_within_its_environment(either):
    either.put("tofu", "1.6.1")
    script = either.root / ("libexec/launcher.py" if either.launcher == "native" else "bin/tofu")
    text = script.read_text()
    assert "site-packages'" in text
    script.write_text(text.replace("site-packages'", "an-older-python'"))
    assert either.version_of("tofu") == "OpenTofu v1.6.1"


@pytest.mark.parametrize(
    ("place", "starter"), [("a b's $x", "env"), ("long/" * 110, "bash"), ("alpine", "relay")]
)
def test_a_python_shim_keeps_odd_variables_and_fails_once_its_python_is_gone(
    bare, tmp_path_factory, place, starter
):
    top = tmp_path_factory.mktemp("p")  # short, since `env` needs both paths in one first line
    python = top / ("venv" if starter == "relay" else "v e") / "bin/python"
    bare.run(sys.executable, "-m", "venv", "--without-pip", python.parent.parent).ok()
    bare.root = top / place
    library = next(Path(sys.prefix).glob("lib/*/site-packages"))
    code = "from tenv.cli.main import main; main()"
    if starter == "relay":  # it is chosen only where there is no bash
        code = f"from tenv.shim import scripts; scripts.choose_starter = lambda _: 'relay'; {code}"
    setup = ("-c", code, "setup", "--launcher", "python")
    bare.run(python, *setup, env={"PYTHONPATH": library, "TENV_ROOT": bare.root}).ok()
    assert f"starter={starter}\n" in (bare.root / "libexec/launcher.conf").read_text()
    bare.put("terraform", "1.5.7", content=Path(shutil.which("env")).read_bytes())
    bare.put_on_path("terraform", "#!/bin/sh\necho another")
    bare.write({".terraform-version": "1.5.7"})
    bare.env["PATH"] = f"{bare.root}/bin:{bare.env['PATH']}"
    seen = bare.run("terraform", env={"TF_VAR_my-name": "x"}).ok().out
    assert "TF_VAR_my-name=x\n" in seen and f"\nPATH={bare.root}/bin:" in seen

    python.unlink()
    by_subprocess = "import subprocess; exit(subprocess.call(['terraform']))"
    for caller in (
        ("sh", "-c", "terraform"),
        ("env", "terraform"),
        (sys.executable, "-c", by_subprocess),
    ):
        if starter == "relay":
            bare.run(*caller).fails("no-python", status=127)
        else:
            bare.run(*caller).refused("is gone; install tenv again and run `tenv setup`")
            for text, status in (("1", 1), ("255", 255), ("0", 42), ("256", 42)):
                bare.run(*caller, env={"TENV_FAILURE_STATUS": text}).fails("gone", status=status)


def test_a_first_line_that_the_system_cuts_short_is_never_used(bare):
    """Linux reads 255 bytes. Cut to `python -`, a shim would do nothing and report success."""
    code = "import sys; print(sys.flags.isolated, sys.flags.no_site)\n"
    shortest = scripts.executable(code, "-IS", scripts.ENV, Shims(str(bare.top))).index(b"\n")
    for length in range(254, 260):
        shims = Shims(str(bare.top / ("x" * max(1, length - shortest - 1))))
        os.makedirs(shims.private, exist_ok=True)
        program = scripts.executable(code, "-IS", scripts.choose_starter(shims), shims)
        assert bare.run(bare.put_on_path("script", program)) == (0, "1 1\n", "")
