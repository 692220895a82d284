"""`ci_only` and the audit log."""

import hashlib
import json

import pytest
from support.binaries import posix_only
from support.box import settle


@pytest.fixture
def guarded(either):
    either.put("tofu", "1.9.1")
    either.put("terragrunt", "1.0.6")
    either.write(
        {
            "tenv.toml": 'engine = "tofu"\nci_only = ["apply", "Destroy", "state remove"]',
            "terragrunt.hcl": "",
        }
    )
    settle()
    return either


def test_ci_only_refuses_outside_ci(guarded):
    assert guarded.run("tofu", "apply").refused().err == (
        "tenv: `apply` is refused outside CI by ci_only at tenv.toml:2; "
        "run it in your pipeline, or set TENV_IGNORE_CI_ONLY=true to run it here on purpose\n"
    )
    for line in ("tofu plan", "tofu state list", "tofu apply -help", "terragrunt plan"):
        guarded.run(*line.split()).ok()
    for line in (
        "tf destroy",
        "tofu -chdir=. state rm x",
        "tofu state remove x",
        "terragrunt apply",
        "terragrunt run -- state rm x",
        "tenv tofu exec 1.9.1 -- apply",
    ):
        guarded.run(*line.split(), env={"CI": "false"}).refused("is refused outside CI")
    guarded.run("tofu", "", "apply").refused("is refused outside CI")
    guarded.run("tofu", env={"TF_CLI_ARGS": "apply -auto-approve"}).refused("is refused outside CI")


@pytest.mark.parametrize(
    "name", ["CI", "ATLANTIS_TERRAFORM_VERSION", "JENKINS_URL", "TF_BUILD", "TENV_IGNORE_CI_ONLY"]
)
def test_it_allows_in_ci_and_that_is_not_remembered(guarded, name):
    guarded.run("tofu", "apply", env={name: "True"}).ok()
    guarded.run("tofu", "apply").refused("outside CI")


def test_apply_destroy_is_a_destroy_and_a_wrong_entry_gets_a_notice(guarded):
    guarded.write({"tenv.toml": 'ci_only = ["destroy", "terraform apply"]'})
    settle()
    assert "'terraform apply' is no subcommand" in guarded.run("tofu", "apply").ok().err
    guarded.run("tofu", "apply", "-destroy").refused("`destroy` is refused")


def test_the_audit_log_has_one_whole_line_a_run_and_no_arguments(either, site):
    site.publish("tofu", "1.9.1")
    either.tenv("tofu", "use", "-iw", "1.9.1").ok()
    settle()
    either.run("tofu", "state", "rm", "x").ok()  # a saved decision must not bypass the log
    log = either.top / "audit.jsonl"
    either.env["TENV_AUDIT_LOG"] = str(log)
    for process in [either.start("tofu", "state", "rm", "-var=s3cret") for _ in range(24)]:
        either.finish(process).ok()
    with either.binary("tofu", "1.9.1").open("ab") as binary:
        original = hashlib.sha256(either.binary("tofu", "1.9.1").read_bytes()).hexdigest()
        binary.write(b"\n")
    either.run("tofu", "-var", "s3cret").ok()
    *lines, last = map(json.loads, log.read_text().splitlines())
    assert len(lines) == 24 and "s3cret" not in log.read_text()
    assert lines[0] | {"time": "", "user": ""} == {
        "format": 1,
        "time": "",
        "user": "",
        "directory": str(either.project),
        "tool": "tofu",
        "version": "1.9.1",
        "sha256": original,
        "reason": f"pinned by {either.project / '.opentofu-version'}:1",
        "subcommand": "state rm",
    }
    assert last["subcommand"] is None and last["sha256"] != original
    either.run("tofu", env={"TENV_AUDIT_LOG": either.top}).refused("cannot write the audit log")


@posix_only
def test_a_relative_log_is_one_file_for_the_calls_below_too(box):
    box.put("tofu", "1.9.1")
    box.put("terramate", "0.17.2", content="#!/bin/sh\nmkdir stack && cd stack && tofu plan\n")
    box.run("terramate", "run", env={"TENV_AUDIT_LOG": "audit"}).ok()
    assert [json.loads(line)["tool"] for line in box.read("audit").splitlines()] == [
        "terramate",
        "tofu",
    ]
