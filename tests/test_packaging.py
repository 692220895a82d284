"""install.sh, wheels and the pre-commit hook. These install from the package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.binaries import posix_only, real
from support.box import SCRIPTS, requires

pytestmark = posix_only

CHECKOUT = Path(__file__).parents[1]


def uv_on_path(box):
    box.put_on_path("uv", SCRIPTS / "uv")


@pytest.mark.parametrize(
    ("source", "installer"), [("checkout", "venv"), ("wheel", "uv"), ("git", "uv")]
)
def test_one_command_gives_working_real_engines(online, site, clone, source, installer):
    box = online
    for tool, version in (("tofu", "1.9.1"), ("terraform", "1.9.8")):
        site.publish(tool, version, real(tool, version).read_bytes())
    options = {"checkout": [], "git": ["--from", f"git+{clone.as_uri()}"]}.get(source)
    if source == "wheel":
        box.run(
            SCRIPTS / "hatchling", "build", "-t", "wheel", "-d", box.top / "dist", cwd=clone
        ).ok()
        options = ["--from", *box.top.glob("dist/*.whl")]
    if installer == "uv":
        uv_on_path(box)

    out = box.run(clone / "install.sh", *options, "tofu", "1.9.1").ok().out
    assert out.startswith('export PATH=~/.tenv/bin:"$PATH"\nOpenTofu v1.9.1\n')
    assert not list(box.home.glob(".*rc")) + list(box.home.glob(".*profile"))
    shutil.rmtree(clone)
    box.run(box.root / "bin/tenv", "tf", "install", "1.9.8").ok()
    for tool in ("tofu", "terraform"):
        box.write({f"{tool}/main.tf": requires("~> 1.9.0") + 'output "o" { value = 42 }'})
        box.run(tool, "init", cwd=tool).ok()
        box.run(tool, "apply", "-auto-approve", cwd=tool).ok()
        assert json.loads(box.run(tool, "output", "-json", cwd=tool).ok().out)["o"]["value"] == 42


def test_running_it_again_is_safe_even_when_it_fails_and_without_a_compiler(online, site, clone):
    box, root = online, online.home / "a b's"
    uv_on_path(box)
    site.publish("tofu", "1.6.1")
    box.env |= {"TENV_ROOT": str(root), "SHELL": "/bin/sh"}
    box.run(clone / "install.sh", "--modify-profile", "tofu").ok()
    box.run(clone / "install.sh", "--from", box.top / "gone.whl").fails("nothing was changed")
    box.run(clone / "install.sh", "pulumi").fails("is not one of", status=2)
    del box.env["TENV_ROOT"]
    in_new_shell = ("sh", "-c", ". ~/.profile; tofu; tenv tofu list; tenv doctor")
    assert "native launcher" in box.run(*in_new_shell).ok().out

    for _ in range(2):
        box.run(
            clone / "install.sh", "--modify-profile", env={"TENV_ROOT": root, "CC": "none"}
        ).ok()
    out = box.run(*in_new_shell).ok().out
    assert out.startswith("OpenTofu v1.6.1\n* 1.6.1 (used") and "slower Python launcher" in out
    assert (box.home / ".profile").read_text().count("export PATH") == 1
    assert len(os.listdir(root / "environments")) == 2


def test_the_shims_outlive_a_move_of_the_package_within_its_environment(either):
    either.put("tofu", "1.6.1")
    script = either.root / ("libexec/launcher.py" if either.launcher == "native" else "bin/tofu")
    text = script.read_text()
    assert "site-packages'" in text
    script.write_text(text.replace("site-packages'", "an-older-python'"))
    assert either.version_of("tofu") == "OpenTofu v1.6.1"


def test_the_hook_under_the_real_pre_commit(online, clone):
    box = online
    revision = subprocess.check_output(["git", "-C", clone, "rev-parse", "HEAD"], text=True).strip()
    hooks = {"repos": [{"repo": str(clone), "rev": revision, "hooks": [{"id": "tenv-check"}]}]}
    box.write(
        {
            ".pre-commit-config.yaml": json.dumps(hooks),
            "main.tf": requires(">= 1.9"),
            ".terraform-version": "1.5.7",
        }
    )
    box.commit()
    command = (sys.executable, "-m", "pre_commit", "run", "--all-files")
    result = box.run(*command)
    assert result.status == 1 and ".terraform-version:1: Terraform 1.5.7, pinned by" in result.out
    box.write({".terraform-version": "1.9.8"})
    assert "Passed" in box.run(*command).ok().out


def test_the_demo_runs_and_says_that_its_tools_are_stand_ins():
    out = subprocess.check_output(
        [sys.executable, "-m", "support.demo"], cwd=CHECKOUT / "tests", text=True
    )
    assert "STAND-INS" in out and "`tofu apply` is refused" in out
