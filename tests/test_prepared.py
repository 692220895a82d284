"""The decisions that an install saves ahead of the calls that follow it."""

import os
import random
import re
import shutil
import time

import pytest
from support.asking import answer
from support.box import requires
from support.changes import Changes

from tenv import world
from tenv.resolve.context import Context
from tenv.shim import prepared, setup
from tenv.tools import OPENTOFU

pytestmark = pytest.mark.skipif(not setup.native_launcher(), reason="no native launcher was built")


@pytest.fixture
def box(box):
    """Its launcher has no Python, so a call that needs one prints nothing."""
    manifest = box.root / "libexec/launcher.conf"
    manifest.write_text(re.sub("python=.*", f"python={shutil.which('true')}", manifest.read_text()))
    return box


@pytest.mark.parametrize("command", ["install", "install --locked -q", "tofu install", "sync"])
def test_the_calls_after_an_install_start_no_python(box, site, command):
    site.publish("tofu", "1.9.1")
    box.write({"tenv.toml": 'engine = "tofu"\ntypo = 1', "a/v.tf": requires(">= 1.6")})
    box.commit()
    box.tenv("lock").ok()
    box.tenv(*command.split(), cwd="a").ok()
    assert "never used" in box.tenv("tofu", "list").out
    for shim, subcommand in (("tofu", "init"), ("tf", "validate"), ("tofu", "plan")):
        result = box.run(shim, subcommand, "-no-color", cwd="a").ok()
        assert result.out == f"OpenTofu v1.9.1\n{subcommand}\n-no-color\n"
        assert "the key 'typo' is ignored" in result.err
    assert f"used {time.strftime('%Y-%m-%d')}" in box.tenv("tofu", "list").out
    assert box.run("tofu", "apply", cwd="a").out == ""
    assert box.run("tofu", "plan", cwd="a", env={"TENV_AUDIT_LOG": "log"}).out == ""


def test_after_a_thousand_changes_no_prepared_answer_differs_from_a_fresh_one(box, monkeypatch):
    chance = random.Random(1)
    changes = Changes(box, chance)
    box.put("tofu", *Changes.VERSIONS)
    box.put("terraform", *Changes.VERSIONS)
    tick = 0.012  # longer than any kernel's, and so safe, but quicker to wait out
    monkeypatch.setattr(world, "_FINE_TICK_NS", int(tick * 1e9))
    monkeypatch.chdir(box.project / "a")
    monkeypatch.setattr(prepared, "_COMMANDS", ("plan",))
    repeated, outdated, outputs = 0, 0, set()
    for step in range(1000):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", box.env | {k: v for k, v in changes.env.items() if v})
            prepared.prepare(Context(world.World()), [OPENTOFU])
        changes.make_one()
        shim, env = chance.choice(["tofu", "tf"]), {k: v for k, v in changes.env.items() if v}
        result = box.run(shim, "plan", cwd="a", env=env).ok()
        if result.out:
            fresh = answer(box, f"{shim} plan", cwd="a", env=env)
            assert fresh.refusal is None, step
            assert result.out == f"{fresh.tool} v{fresh.choice.version}\nplan\n", step
            outputs.add(result.out)
        repeated += bool(result.out)
        outdated += not result.out
    assert repeated > 100 and outdated > 100 and len(outputs) >= 3
