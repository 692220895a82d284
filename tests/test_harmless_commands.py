"""What can do no harm runs, and what is missing under a lock takes one command to get."""

import pytest
from support.binaries import posix_only
from support.box import requires
from support.edited import follow_advice


@pytest.fixture
def banned(either):
    either.put("tofu", "1.9.1")
    for tool in ("terragrunt", "terramate", "tflint"):
        either.put(tool, "1.0.6")
    either.tenv("setup").ok()
    pins = "opentofu 1.9.1\nterragrunt 1.0.6\nterramate 1.0.6\ntflint 1.0.6\n"
    bans = "\n".join(f'{tool} = "> 2"' for tool in ("tofu", "terragrunt", "terramate", "tflint"))
    either.write({".tool-versions": pins, "tenv.toml": f"[allow]\n{bans}"})
    return either


def test_a_ban_stops_only_what_could_do_harm(banned):
    for line in (
        "tofu fmt -check", "tf version", "tofu -version", "tofu plan -help", "tofu",
        "terragrunt hcl fmt", "terragrunt --version", "terramate --help", "tflint -v",
    ):  # fmt: skip
        assert banned.run(*line.split()).ok().err == ""
    assert banned.run("tofu", "pl", env={"COMP_LINE": "tofu pl"}).ok().err == ""
    for line in (
        "tofu validate", "tofu apply fmt", "terragrunt plan", "terragrunt hcl validate",
        "terramate -v run tofu apply", "terramate run make -h", "tflint",
    ):  # fmt: skip
        banned.run(*line.split()).refused("is ruled out by [allow]")


def test_a_banned_version_is_not_fetched_to_format(banned, site):
    site.publish("tofu", "1.9.0")
    banned.write({".opentofu-version": "1.9.0"})
    banned.run("tofu", "fmt", env={"TENV_AUTO_INSTALL": "true"}).refused("is ruled out by")
    assert banned.installed("tofu") == ["1.9.1"]


def test_exec_lets_the_other_engine_inspect_a_root_and_not_write_to_it(box):
    box.put("tofu", "1.9.1")
    box.write({".terraform-version": "1.5.7"})
    for command in ("validate", "show -json", "providers schema -json"):
        result = box.tenv("tofu", "exec", "1.9.1", "--", *command.split())
        assert result == (0, "\n".join(["OpenTofu v1.9.1", *command.split(), ""]), "")
        box.run("tofu", *command.split()).refused("Terraform is declared")
    for command in ("init", "test", "plan", "providers lock", "providers", "apply validate"):
        box.tenv("tofu", "exec", "1.9.1", "--", *command.split()).refused("Terraform is declared")


@pytest.mark.parametrize(
    ("cwd", "root"),
    [("infra/pinned", "."), ("infra", "open"), ("infra/docs", "."), (".", "infra/open")],
)
def test_under_a_lock_one_sync_brings_all_that_is_missing(box, site, cwd, root):
    site.publish("tofu", "1.8.3")
    site.publish("tofu", "1.9.1")
    files = {"pinned/.opentofu-version": "1.8.3", "pinned/main.tf": "", "docs/README": ""}
    files |= {"open/main.tf": requires(">= 1.9"), "tenv.toml": 'engine = "tofu"'}
    box.write(files, box.project / "infra")
    box.git("-C", "infra", "init", "-q")
    box.tenv("lock", cwd="infra").ok()
    refusal = box.run("tofu", f"-chdir={root}", "plan", cwd=cwd).refused("; run `tenv sync")
    assert refusal.err.endswith("infra`\n" if cwd == "." else "`tenv sync`\n")
    follow_advice(box, refusal, cwd=cwd)
    assert box.installed("tofu") == ["1.8.3", "1.9.1"]


@posix_only
def test_a_notice_comes_once_in_a_run_and_not_for_formatting(box):
    box.put("tofu", "1.9.1")
    box.put("terragrunt", "1.0.6", content='#!/bin/sh\n"$TG_TF_PATH" init; "$TG_TF_PATH" plan')
    box.write({"terragrunt.hcl": "", "tenv.toml": 'engine = "tofu"\ntypo = 1'})
    assert box.run("terragrunt", "plan").ok().err.count("the key 'typo' is ignored") == 1
    assert box.run("tofu", "fmt").ok().err == ""
