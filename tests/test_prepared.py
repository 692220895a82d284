"""The decisions that are saved ahead of the calls that follow."""

import json
import os
import random
import time

import pytest
from support.asking import lock_text
from support.backends import Server
from support.box import requires, settle
from support.changes import Changes
from support.starts import watch_starts, without_python
from support.states import backend, plan, record, state

from tenv import world
from tenv.errors import NeedsFullProgram, TenvError
from tenv.shim import audit, prepared, saved, setup
from tenv.shim.launch import launch_for, question_of
from tenv.shim.process import Start

pytestmark = pytest.mark.skipif(not setup.native_launcher(), reason="no native launcher was built")

# Each call, and what a real engine would leave behind.
JOB = {
    "init -backend-config=password=hunter2": {
        ".terraform/terraform.tfstate": record("s3"),
        ".terraform.lock.hcl": "",
    },
    "validate": {},
    "workspace select prod": {".terraform/environment": "prod"},
    "plan -out tfplan": {"tfplan": plan("1.9.1", "tofu")},
    f"apply -auto-approve -var password=hunter2 -var=long={'x' * 300}": {},
    "output -raw name": {},
}
CHOICES = {
    "pin": {"a/.opentofu-version": "1.9.1"},
    "lock": {"tenv.lock": lock_text(a="tofu 1.9.1"), "tenv.toml": 'ci_only = ["apply"]'},
    "constraint": {"a/v.tf": requires("< 1.10")},
}


@pytest.mark.parametrize("is_logged", [False, True])
@pytest.mark.parametrize(("cwd", "options"), [("a", []), (".", ["-chdir=a"])])
@pytest.mark.parametrize("choice", CHOICES)
def test_a_whole_job_starts_python_once(box, choice, cwd, options, is_logged):
    box.put("tofu", "1.9.1", "1.11.5")
    box.write({"a/main.tf": backend("s3")} | CHOICES[choice])
    box.env |= {"CI": "true", "TENV_AUDIT_LOG": str(box.top / "log") if is_logged else ""}
    starts = watch_starts(box)
    settle()
    for line, left in JOB.items():
        words = [*options, *line.split()]
        assert box.run("tofu", *words, cwd=cwd) == (
            0,
            "\n".join(["OpenTofu v1.9.1", *words, ""]),
            "",
        )
        box.write(left, box.project / "a")
    assert starts() == [" ".join(["tofu", *options, next(iter(JOB))])]
    assert not any(b"hunter2" in path.read_bytes() for path in box.home.glob("**/decisions/*"))
    if is_logged:
        names = [json.loads(line)["subcommand"] for line in box.read("../log").splitlines()]
        assert names == ["init", "validate", "workspace select", "plan", "apply", "output"]

    box.write({"a/tfplan": plan("1.9.1", "terraform")})
    box.run("tofu", *options, "apply", "tfplan", cwd=cwd).refused("Terraform 1.9.1 made the plan")


def test_one_ordinary_call_answers_for_the_others_and_for_no_write(box):
    box.put("tofu", "1.9.1")
    box.write({".opentofu-version": "1.9.1", "terraform.tfstate": state("1.6.1", "tofu")})
    starts = watch_starts(box)
    settle()
    for line in ("state list", "plan -destroy", "workspace show", "output"):
        assert box.version_of("tofu", *line.split()) == "OpenTofu v1.9.1"
    assert starts() == ["tofu state list"]
    assert "will now write it" in box.run("tofu", "state", "rm", "x").ok().err


def test_calls_that_need_other_answers_do_not_keep_replacing_each_other(box):
    box.put("tofu", "1.9.1")
    box.write({"v.tf": requires("< 1.10"), "terraform.tfstate": state("1.9.1", "tofu")})
    starts = watch_starts(box)
    settle()
    for _ in range(3):
        starts()
        for word, env in (("init", {}), ("plan", {}), ("output", {"TENV_LOG": "warn"})):
            assert box.version_of("tofu", word, env=env) == "OpenTofu v1.9.1"
    assert starts() == []


def test_what_sets_one_call_apart_is_seen_in_a_shared_answer(box):
    box.put("tofu", "1.6.1", "1.9.1")
    box.write({"v.tf": requires("< 1.10"), ".terraform/terraform.tfstate": record("s3")})
    box.write({"other.tfstate": state("1.6.1", "tofu")})
    box.write({"unit.hcl": 'terraform_version_constraint = "1.6.1"'})
    settle()
    assert box.version_of("tofu", "init") == "OpenTofu v1.9.1"
    # This flag is read once, for `init`, and remembered for the answers after it.
    assert box.version_of("tofu", "plan", "--config=unit.hcl") == "OpenTofu v1.6.1"
    (box.project / ".terraform/terraform.tfstate").unlink()
    assert box.version_of("tofu", "validate") == "OpenTofu v1.9.1"
    env = {"TF_CLI_ARGS_output": "-state=other.tfstate"}
    assert box.version_of("tofu", "output", env=env) == "OpenTofu v1.6.1"


def test_each_write_that_needs_a_backup_gets_one(box):
    box.put("tofu", "1.9.1")
    box.write({".opentofu-version": "1.9.1", "terraform.tfstate": state("1.6.1", "tofu")})
    settle()
    for _ in range(2):
        box.run("tofu", "apply").ok()
        (box.project / "terraform.tfstate.1.6.1.backup").unlink()


@pytest.mark.parametrize(
    "unit",
    [
        'exclude {\nif = yamldecode(file("c.yaml")).skip\nactions = ["all"]\n}',
        'terraform { source = "../m//a\\u0000b" }',
    ],
)
def test_a_unit_that_cannot_be_prepared_changes_nothing_in_the_run(box, unit):
    box.put("terragrunt", "1.0.6")
    box.put("tofu", "1.9.1")
    box.write({".tool-versions": "terragrunt 1.0.6\nopentofu 1.9.1"})
    box.write({"a/terragrunt.hcl": unit, "a/c.yaml": "skip: false"})
    env = {"TENV_AUDIT_LOG": "log"}
    assert box.version_of("terragrunt", "run", "--all", "plan", env=env) == "Terragrunt v1.0.6"
    assert box.read("log").count("\n") == 1


@pytest.mark.parametrize("why", ["state_guard", "mark"])
def test_a_decision_that_must_read_remote_state_is_never_saved(box, why):
    box.put("tofu", "1.9.1")
    lock = lock_text(a="tofu 1.9.1") + (
        '\n[unconfirmed]\n"a" = ["version"]\n' if why == "mark" else ""
    )
    with Server() as server:
        box.write({"a/main.tf": backend("http", address=f"{server.url}/a"), "tenv.lock": lock})
        box.write({"tenv.toml": "state_guard = true" if why == "state_guard" else ""})
        server.files["/a"] = state("1.9.1", "tofu")
        settle()
        box.run("tofu", "init", cwd="a").ok()
        assert server.requests == []
        box.write({"a/.terraform/terraform.tfstate": record("http", address=f"{server.url}/a")})
        settle()
        box.run("tofu", "apply", cwd="a").ok()
        server.files["/a"] = state("1.11.5", "tofu")
        box.run("tofu", "apply", cwd="a").refused("OpenTofu 1.11.5 wrote")


@pytest.mark.parametrize("command", ["install", "install --locked -q", "tofu install", "sync"])
def test_the_calls_after_an_install_start_no_python(box, site, command):
    without_python(box)
    site.publish("tofu", "1.9.1")
    box.write({"tenv.toml": 'engine = "tofu"\ntypo = 1', "a/v.tf": requires(">= 1.6")})
    box.commit()
    box.tenv("lock").ok()
    box.tenv("lock", "--confirm").ok()
    box.tenv(*command.split(), cwd="a").ok()
    assert "never used" in box.tenv("tofu", "list").out
    assert box.run("tofu", "apply", cwd="a").out == ""  # no backend is recorded yet
    for shim, subcommand in (("tofu", "init"), ("tf", "validate"), ("tofu", "apply")):
        result = box.run(shim, subcommand, "-no-color", cwd="a").ok()
        assert result.out == f"OpenTofu v1.9.1\n{subcommand}\n-no-color\n"
        assert "the key 'typo' is ignored" in result.err
        box.write({"a/.terraform/terraform.tfstate": record("s3")})
    assert f"used {time.strftime('%Y-%m-%d')}" in box.tenv("tofu", "list").out
    assert box.run("tofu", "plan", cwd="a", env={"TENV_AUDIT_LOG": "log"}).out == ""


CALLS = (
    "init", "init -migrate-state", "validate", "plan", "plan -state=other.tfstate", "plan -help",
    "workspace select prod", "workspace new -state=other.tfstate x", "state list", "state rm x",
    "apply", "apply -auto-approve", "apply -destroy", "apply tfplan", "show tfplan", "fmt", "output",
    "version", "show",
)  # fmt: skip


def fresh(shim, words):
    """The launch, or None where the call is refused or has to read a backend."""
    try:
        return launch_for(question_of(shim, world.World(os.environ, words)))
    except (TenvError, NeedsFullProgram):
        return None


@pytest.mark.parametrize("saver", ["install", "any call", "terragrunt"])
def test_after_random_changes_no_saved_answer_differs_from_a_fresh_one(box, monkeypatch, saver):
    chance, log = random.Random(saver), box.top / "log"
    changes = Changes(box, chance)
    without_python(box)
    box.put("tofu", *Changes.VERSIONS)
    box.put("terraform", *Changes.VERSIONS)
    # Longer than any kernel's tick, and so safe, but quicker to wait out.
    monkeypatch.setattr(world, "_FINE_TICK_NS", 12_000_000)
    cwd = changes.under_terragrunt() if saver == "terragrunt" else box.project / "a"
    monkeypatch.chdir(cwd)
    repeated, outdated, logged, seen = 0, 0, 0, set()

    for step in range(300):
        name = "libexec/tf" if saver == "terragrunt" else chance.choice(["bin/tofu", "bin/tf"])
        shim = str(box.root / name)
        changes.env["TENV_AUDIT_LOG"] = chance.choice([None, None, str(log)])
        calls = [call.split() for call in chance.sample(CALLS, 3)]
        time.sleep(0.013)
        monkeypatch.setattr(os, "environ", box.env | {k: v for k, v in changes.env.items() if v})
        if saver in ("install", "terragrunt"):
            prepared.prepare_job(shim, world.World(os.environ, (), str(cwd)), prepared.JOB)
        elif launch := fresh(shim, calls[0]):
            slot = saved.slot_of(shim, str(cwd), calls[0][:1])
            prepared.save(Start(shim, slot, "", "", calls[0]), launch)
        changes.make_one()
        monkeypatch.setattr(os, "environ", box.env | {k: v for k, v in changes.env.items() if v})

        for words in calls:
            log.write_text("")
            result = box.run(shim, *words, cwd=cwd, env=changes.env).ok()
            repeated, outdated = repeated + bool(result.out), outdated + (not result.out)
            if not result.out:
                assert log.read_text() == "", (step, words)
                continue
            launch = fresh(shim, words)
            assert launch and not launch.answer.backups, (step, words)
            banner = f"{launch.answer.tool} v{launch.answer.choice.version}"
            assert result.out == "\n".join([banner, *words, ""]), (step, words)
            assert result.err == box._masked(launch.stderr.encode()), (step, words)
            line = audit.line_pattern(launch) if launch.audit_log else ""
            assert log.read_text().partition('Z"')[2] == line.partition('Z"')[2], (step, words)
            seen |= {banner, words[0]}
            logged += bool(line)
    assert repeated > 50 and outdated > 50 and len({e for e in seen if " v1." in e}) >= 3
    assert logged > 10 and {"apply", "init", "workspace"} <= seen
