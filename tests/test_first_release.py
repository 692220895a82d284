"""What the first release stored still works, and so do the shims that it wrote."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import estates
from support.binaries import posix_only
from support.box import Box, settle
from support.teams import marks

import tenv

FIRST_RELEASE, SECOND_RELEASE = "103a9a1", "f1f2b88"
CHECKOUT = Path(__file__).parents[1]


@pytest.fixture
def release(bare, request):
    """The Python of an environment that holds the release, and the package's place in it."""
    source, environment = bare.top / "source", bare.top / "environment"
    commit = getattr(request, "param", FIRST_RELEASE)
    archive = ["git", "-C", CHECKOUT, "archive", "-o", f"{source}.tar", commit]
    if subprocess.run(archive, capture_output=True, check=False).returncode:
        pytest.skip(f"this checkout lacks the commit {commit}")
    shutil.unpack_archive(f"{source}.tar", source)
    bare.run(sys.executable, "-m", "venv", "--without-pip", environment).ok()
    [packages] = environment.glob("lib/*/site-packages")
    flags = ("--no-deps", "--no-build-isolation", "--no-index", f"--target={packages}")
    bare.run(sys.executable, "-m", "pip", "install", *flags, source).ok()
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin/python", packages / "tenv"


@posix_only
def test_its_store_lock_mirror_and_shims_work_after_an_upgrade(bare, site, release):
    python, package = release
    estates.publish(site)
    bare.write(estates.FILES)
    bare.commit()
    other_root, mirror = bare.top / "python-shims", bare.top / "mirror"
    assert bare.run(python, "-m", "tenv", "version").out == "tenv version v0.1.0\n"
    for arguments in (
        ["setup"],
        ["--root-path", other_root, "setup", "--launcher", "python"],
        ["lock", "--to", "terraform@1.5.7"],
        ["sync", "--locked"],
        ["tf", "use", "1.5.7"],
        ["mirror", mirror],
    ):
        bare.run(python, "-m", "tenv", *arguments).ok()
    settle()
    assert bare.version_of("terraform", cwd="plain") == "Terraform v1.5.7"  # saves a decision
    lock = bare.read("tenv.lock")

    # What a later lock looks like, the release reads too.
    bare.write({"added/main.tf": "", "added/.terraform-version": "1.5.7"})
    bare.tenv("lock").ok()
    bare.run(python, "-m", "tenv", "check").ok()
    shutil.rmtree(bare.project / "added")
    bare.write({"tenv.lock": lock})

    shutil.rmtree(package)
    shutil.copytree(Path(tenv.__file__).parent, package)
    bare.put("terraform", "1.9.8")
    bare.env |= {"TENV_ROOT": str(bare.root)}
    settle()
    for shims in (bare.root / "bin", bare.root / "bin", other_root / "bin"):
        assert bare.version_of(shims / "terraform", cwd="plain") == "Terraform v1.5.7"
        assert bare.version_of(shims / "tf", cwd="tofu") == "OpenTofu v1.9.1"
        assert bare.version_of(shims / "terragrunt", cwd="live/a") == "Terragrunt v1.0.6"
        # The release would have run the newest here.
        assert bare.version_of(shims / "terraform", cwd="modules/app") == "Terraform v1.5.7"
    bare.run("tofu", "plan", cwd="tofu", env={"TENV_AUDIT_LOG": bare.project / "log"}).ok()
    assert json.loads(bare.read("log"))["format"] == 1
    for arguments in (["check", "--locked"], ["sync", "--locked"], ["lock"]):
        bare.tenv(*arguments).ok()
    assert bare.read("tenv.lock") == lock
    assert "OpenTofu 1.9.1 ok\n" in bare.tenv("verify").ok().out
    assert "\n* 1.5.7 " in "\n" + bare.tenv("tf", "list").out

    offline = Box(bare.top / "offline")
    offline.env |= {name: value for name, value in site.variables.items() if "KEY" in name}
    offline.env |= {"TENV_MIRROR": str(mirror), "TENV_OFFLINE": "true"}
    offline.tenv("sync", "--locked", bare.project).ok()
    assert offline.installed("terraform") == ["1.5.7"]


@posix_only
@pytest.mark.parametrize("release", [FIRST_RELEASE, SECOND_RELEASE], indirect=True)
def test_its_entries_are_confirmed_and_it_reads_a_lock_with_marks(bare, site, release):
    old = (release[0], "-m", "tenv")
    site.publish("terraform", "1.9.8")
    bare.write({"a/main.tf": "", "tenv.toml": 'engine = "terraform"\n'})
    bare.commit()
    bare.run(*old, "lock").ok()
    lock = bare.read("tenv.lock")
    assert "guess" not in bare.tenv("lock").ok().err and bare.read("tenv.lock") == lock

    bare.write({f"new{number}/main.tf": "" for number in range(600)})  # which is read in parts
    bare.tenv("lock").ok()
    assert len(marks(bare)) == 600 and "a" not in marks(bare)
    for command in ("check", "sync --locked"):
        bare.run(*old, *command.split()).ok()
    assert "locked by" in bare.run(*old, "why", cwd="new7").ok().out
