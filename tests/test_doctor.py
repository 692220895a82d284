import os
import shutil
from pathlib import Path

import pytest
from support.binaries import EXE, linux_only, posix_only, stand_in, system_program


def faults(box, **env):
    result = box.tenv("doctor", "--json", env=env)
    found = [each for each in result.json() if each["status"] == "fault"]
    assert result.status == bool(found) and all(each["mend"] for each in found)
    return "\n".join(each["message"] for each in found)


def test_a_healthy_machine_names_its_launcher_and_verifier(either):
    assert faults(either) == ""
    out = either.tenv("doctor", env={"PATH": either.root / "bin"}).ok().out
    assert f"{either.launcher} launcher" in out.lower() and "checked by rPGP" in out
    system_program("gpg")
    assert "checked by gpg 2" in either.tenv("doctor").out


def test_shims_that_are_missing_stale_or_off_path(bare):
    assert faults(bare) == "there are no shims in ~/.tenv/bin"
    bare.tenv("setup").ok()
    assert faults(bare, PATH=bare.programs) == "~/.tenv/bin is not on PATH"
    (bare.root / f"bin/tf{EXE}").unlink()
    assert faults(bare) == "~/.tenv/bin/tf is missing"
    bare.write({"libexec/launcher.py": "# older"}, bare.root)
    assert "is stale" in faults(bare)
    bare.tenv("setup").ok()
    assert faults(bare) == ""


def test_setup_never_overwrites_a_program_that_is_not_ours(bare):
    bare.write({f"bin/tofu{EXE}": "mine"}, bare.root)
    bare.tenv("setup").fails("is not one of tenv's shims")
    bare.tenv("setup", "--only", "terraform").ok()
    assert (bare.root / f"bin/tofu{EXE}").read_text() == "mine"


def test_shadowing_and_other_managers(box):
    box.put_on_path("terraform", "#!/bin/bash\nTFENV_ROOT=x\n")
    box.put_on_path("tofu", b"\x7fELF github.com/tofuutils/tenv/v4")
    assert "a shim of tfenv, is on PATH after" in box.tenv("doctor").ok().out
    found = faults(box, PATH=f"{box.programs}{os.pathsep}{box.env['PATH']}")
    assert (
        "a shim of the Go tenv, shadows tenv's tofu" in found
        and "a shim of tfenv, shadows" in found
    )


def test_a_tf_path_that_bypasses_us(box):
    assert faults(box, TG_TF_PATH="tofu") == ""
    assert "bypasses" in faults(box, TG_TF_PATH=box.put_on_path("mine", stand_in("tofu", "1.9.1")))


@posix_only
def test_a_store_that_anyone_can_change(box):
    box.put("tofu", "1.9.1")
    box.binary("tofu", "1.9.1").chmod(0o777)
    assert faults(box) == "any user can change ~/.tenv/OpenTofu/1.9.1/tofu"


@linux_only
@pytest.mark.parametrize("kept", [None, 0, 5000])
def test_what_a_killed_go_tenv_left(box, kept):
    program = Path(shutil.which("ls")).read_bytes()
    box.put("tofu", "1.6.1", "1.9.1", content=program)
    binary = box.binary("tofu", "1.6.1")
    binary.unlink() if kept is None else binary.write_bytes(program[:kept])
    assert faults(box) == "OpenTofu 1.6.1 is half-installed"
    box.tenv("tofu", "uninstall", "1.6.1").ok()
    assert faults(box) == ""


@posix_only
def test_a_companion_has_a_shim_from_its_first_install_on(either):
    box, shim = either, either.root / "bin/tflint"
    own = box.put_on_path("tflint", "#!/bin/sh\necho TFLint version 0.53.0")
    box.tenv("setup").ok()
    assert not shim.exists() and "tflint" not in box.tenv("doctor").ok().out
    box.tenv("setup", "--only", "tflint").fails("is not one of", status=2)

    box.tenv("tflint", "link", own).ok()
    box.write({".tflint-version": "0.54.0"})
    box.run("tflint").refused("0.54.0")
    assert "tflint" in box.tenv("doctor").ok().out
    shim.unlink()
    assert faults(box).startswith("~/.tenv/bin/tflint is missing")
    box.tenv("setup").ok()
    # Without its shim, the user's own tflint would run against the pin.
    box.tenv("tflint", "uninstall", "0.53.0").ok()
    box.tenv("setup", "--launcher", "python").ok()
    assert shim.read_bytes() == (box.root / "bin/tofu").read_bytes()
