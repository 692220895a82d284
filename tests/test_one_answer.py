"""The shim, `why`, `which`, `list`, `prune` and the API give one answer."""

import json
import os
import random
import re
import shutil
import sys

import pytest
from support.asking import lock_text, receipt
from support.binaries import linux_only, posix_only, real
from support.box import TENV, requires

from tenv import api

VERSIONS = ("1.5.7", "1.6.6", "1.9.8")
ENGINES = ("terraform", "tofu")


def give_receipt(box, tool, version, digest):
    (box.binary(tool, version).parent / "receipt.json").write_bytes(receipt(digest))


def random_machine(box, chance):
    """Fills the project, the store and the home, and returns the variables."""
    pick = chance.choice

    def request():
        return pick([*VERSIONS, "1.6", "latest", "< 1.9", "min-required", "oops"])

    for tool in ENGINES:
        for version in chance.sample(VERSIONS, pick([2, 3, 3])):
            box.put(tool, version)
            give_receipt(box, tool, version, pick(["good"] * 5 + ["other"]))
    hashes = "".join(f'[sha256.{t}."{v}"]\n"a.zip" = "good"\n' for t in ENGINES for v in VERSIONS)
    roots = {root: f"{pick(ENGINES)} {pick(VERSIONS)}" for root in chance.sample("abc", 2)}
    files = {
        "a/.terraform-version": request(),
        ".opentofu-version": request(),
        ".tool-versions": f"{pick(['terraform', 'opentofu'])} {pick(VERSIONS)}",
        "a/v.tf": requires(pick([">= 1.6", "< 1.9", "1.6.6"])),
        "a/terragrunt.hcl": pick(['terraform_binary = "tofu"', 'terraform_version_constraint = "< 1.9"']),
        "tenv.toml": pick(['engine = "tofu"', 'ci_only = ["apply"]', '[allow]\ntofu = "!= 1.9.8"']),
        "../home/.terraform-version": request(),
        "../home/.tenv/OpenTofu/constraint": "< 1.9",
    }  # fmt: skip
    box.write({name: text for name, text in files.items() if chance.random() < 0.25} | {"a/x": ""})
    if chance.random() < 0.5:
        box.write({"tenv.lock": lock_text(**roots) + hashes})
    variables = {
        "TFENV_AGNOSTIC_PROXY": "true",
        "TENV_ENGINE": pick(ENGINES),
        "TOFUENV_TOFU_VERSION": request(),
        "TFENV_TERRAFORM_DEFAULT_VERSION": request(),
    }
    return {name: value for name, value in variables.items() if chance.random() < 0.15}


def cause(message):
    """A refusal, less the words that name the command or suit the caller."""
    problem = message.strip().splitlines()[-1].removeprefix("tenv: ").partition("; ")[0]
    problem = re.sub(r"[^\s(]*/(?=[\w.-]+:\d|terraform\.tfstate)", "", problem)
    return problem.partition(", since ")[2] or problem


def from_shim(box, result):
    if result.status:
        return cause(result.fails(status=42).err)
    title, _, version = result.out.partition("\n")[0].partition(" v")
    return f"~/.tenv/{title}/{version}/{'tofu' if title == 'OpenTofu' else 'terraform'}"


def from_why(result):
    [report] = result.json()["tools"]
    return cause(report["refusal"]) if report["refusal"] else report["binary"]


@posix_only
@pytest.mark.parametrize("seed", range(3 * int(os.environ.get("TENV_TEST_ROUNDS", "1"))))
def test_on_random_machines_all_name_the_same_binary_or_refusal(box, seed, monkeypatch):
    chance, seen = random.Random(seed), set()
    for step in range(14):
        for place in (box.project, box.root / "Terraform", box.root / "OpenTofu"):
            shutil.rmtree(place, ignore_errors=True)
        (box.home / ".terraform-version").unlink(missing_ok=True)
        options = {"env": random_machine(box, chance), "cwd": "a"}
        tool = chance.choice(ENGINES)

        expected = from_shim(box, box.run(tool, "plan", **options))
        assert from_why(box.tenv("why", tool, "--json", **options)) == expected, step
        which = box.tenv(tool, "which", **options)
        assert (cause(which.err) if which.status else which.out.strip()) == expected, step
        monkeypatch.chdir(box.project / "a")
        try:
            found = str(api.binary_path(tool, env=box.env | options["env"]))
        except api.TenvError as error:
            found = cause(str(error))
        assert found.replace(str(box.project), "<project>").replace(str(box.home), "~") == expected

        applied = from_shim(box, box.run(tool, "apply", **options))
        assert from_why(box.tenv("why", tool, "--json", "--", "apply", **options)) == applied, step
        seen |= {expected, applied}
    runs = {each for each in seen if each.startswith("~/.tenv/")}
    assert len(runs) >= 2 and len(seen - runs) >= 3


def test_a_binary_that_the_lock_does_not_name_is_refused_by_all(box):
    box.put("tofu", "1.9.1")
    give_receipt(box, "tofu", "1.9.1", "other")
    box.write({"tenv.lock": lock_text(**{".": "tofu 1.9.1"}) + '[sha256.tofu."1.9.1"]\na = "good"'})
    reason = "came from a download that tenv.lock does not name"
    box.run("tofu", "plan").refused(reason)
    box.tenv("tofu", "which").fails(reason)
    box.tenv("tofu", "detect").fails(reason)
    result = box.tenv("why")
    assert result.status == 1 and f"refused     the installed OpenTofu 1.9.1 {reason}" in result.out
    with pytest.raises(api.TenvError, match=reason):
        api.binary_path("tofu", directory=box.project, env=box.env)


def test_why_explains_one_command_and_runs_nothing(box):
    box.put("tofu", "1.8.3", "1.9.1", content="not a program")
    box.write({"a/.opentofu-version": "1.8.3", "a/tenv.toml": 'ci_only = ["apply"]'})
    assert "OpenTofu 1.8.3\n" in box.tenv("why", "tofu", "--", "-chdir=a", "plan").ok().out
    result = box.tenv("why", "tofu", "--", "-chdir=a", "apply")
    assert result.status == 1 and "refused     `apply` is refused outside CI" in result.out
    assert "on apply    `apply` is refused outside CI" in box.tenv("why", cwd="a").ok().out


@pytest.mark.parametrize("flag", ["-chdir=a", "-chdir a", "--chdir=a", "--chdir a"])
def test_each_spelling_of_chdir_meets_that_directory_s_version_and_guards(either, flag):
    either.put("tofu", "1.8.3", "1.9.1")
    either.write({"a/.opentofu-version": "1.8.3", "a/tenv.toml": 'ci_only = ["apply"]'})
    assert either.version_of("tofu", *flag.split(), "plan") == "OpenTofu v1.8.3"
    either.run("tofu", *flag.split(), "apply").refused("`apply` is refused outside CI")
    assert (
        either.version_of("tofu", "apply", *flag.split(), env={"TENV_LOG": "error"})
        == "OpenTofu v1.9.1"
    )


def test_why_warns_of_a_binary_before_the_shim(box):
    box.put("tofu", "1.9.1")
    box.put_on_path("tofu", "another")
    assert "warning" not in box.tenv("why", "tofu").ok().out
    env = {"PATH": f"{box.programs}{os.pathsep}{box.env['PATH']}"}
    assert "which comes before tenv's shim on PATH" in box.tenv("why", "tofu", env=env).ok().out


@pytest.fixture
def unused(box):
    box.put("terraform", "1.5.7", "1.9.8")
    box.write({f"Terraform/{v}/last-use.txt": "2020-01-01" for v in ("1.5.7", "1.9.8")}, box.root)
    return box


def test_the_default_that_runs_is_marked_and_kept(unused):
    unused.write(
        {".terraform-version": "latest", ".tenv/Terraform/constraint": "< 1.6"}, unused.home
    )
    assert [row["default"] for row in unused.tenv("tf", "list", "--json").json()] == [True, False]
    assert unused.tenv("prune", "--dry-run").ok().out == "would remove Terraform 1.9.8\n"
    assert unused.version_of("terraform") == "Terraform v1.5.7"


def test_prune_works_at_home_with_min_required_as_the_default(unused):
    unused.write({".terraform-version": "min-required"}, unused.home)
    unused.tenv("prune", cwd=unused.home).ok()
    assert unused.installed("terraform") == []


def test_uninstall_and_prune_have_one_rule_for_age(unused):
    unused.put("terraform", "1.6.6", "1.7.5")  # neither has run, and one is new
    os.utime(unused.binary("terraform", "1.7.5"), (0, 0))
    expected = "".join(f"would remove Terraform {v}\n" for v in ("1.5.7", "1.7.5", "1.9.8"))
    assert unused.tenv("prune", "--dry-run").out == expected
    assert unused.tenv("tf", "uninstall", "not-used-for:90d", "--dry-run").out == expected


@pytest.mark.parametrize("command", ["install", "tf install"])
def test_both_installs_fetch_the_best_release_for_a_pinned_range(box, site, command):
    site.publish_all("terraform", "1.9.7", "1.9.8")
    box.put("terraform", "1.9.7")
    box.write({".terraform-version": "1.9"})
    offline = box.tenv(*command.split(), env={"TENV_OFFLINE": "true"}).ok()
    assert "keeping Terraform 1.9.7" in offline.err
    box.tenv(*command.split()).ok()
    assert box.installed("terraform") == ["1.9.7", "1.9.8"]


@pytest.mark.parametrize("command", ["install", "sync"])
def test_a_constraint_alone_is_no_reason_to_fetch_a_newer_version(box, site, command):
    site.publish_all("terraform", "1.5.7", "1.15.5")
    box.put("terraform", "1.5.7")
    box.write({"main.tf": requires(">= 1.5")})
    box.tenv(command).ok()
    assert box.installed("terraform") == ["1.5.7"]


@posix_only
def test_a_closed_stdout_and_a_quiet_api(box, site):
    site.publish_all("tofu", "1.6.1", "1.9.1")
    result = box.run("sh", "-c", f"{TENV} tofu install 1.9.1 >&-").ok()
    assert "installed OpenTofu 1.9.1" in result.err
    program = "from tenv import api; api.install('tofu', '1.6.1')"
    assert box.run(sys.executable, "-c", program, env={"TENV_QUIET": "true"}) == (0, "", "")


def test_no_fallback_goes_by_the_kind_of_constraint_and_not_by_its_path(box):
    box.put("tofu", "1.9.1")
    box.write({"a.hcl.d/v.tf": requires(">= 1.6")})
    box.tenv("tofu", "detect", "--no-fallback", cwd="a.hcl.d").fails("no variable, pin or default")


@posix_only
def test_the_audit_log_starts_a_new_line_after_a_fragment_and_never_waits_for_a_pipe(box):
    box.put("tofu", "1.9.1")
    box.write({"log": '{"format": 1, "ti'})
    box.run("tofu", "plan", env={"TENV_AUDIT_LOG": "log"}).ok()
    assert json.loads(box.read("log").splitlines()[1])["version"] == "1.9.1"
    os.mkfifo(box.project / "pipe")
    box.run("tofu", "plan", env={"TENV_AUDIT_LOG": "pipe"}).refused("cannot write the audit log")


@linux_only
def test_a_version_that_may_not_be_read_gets_a_warning(box):
    box.put("tofu", "1.8.3", "1.9.1")
    box.binary("tofu", "1.9.1").parent.chmod(0)
    warning = "OpenTofu 1.9.1 is passed over, since you may not read"
    for command in ([box.root / "bin/tofu", "plan"], [TENV, "tofu", "list"]):
        result = box.run("unshare", "--map-user=54321", *command).ok()
        assert "1.8.3" in result.out and warning in result.err
    box.binary("tofu", "1.9.1").parent.chmod(0o755)


@posix_only
def test_with_real_binaries_a_renamed_root_keeps_its_version(box):
    for version in ("1.5.7", "1.15.5"):
        box.put("terraform", version, content=real("terraform", version))
    box.write({"a/main.tf": requires(">= 1.5") + 'resource "terraform_data" "x" {}\n'})
    box.write({"tenv.lock": lock_text(a="terraform 1.5.7")})
    box.run("terraform", "apply", "-auto-approve", cwd="a").ok()
    (box.project / "a").rename(box.project / "b")
    box.run("terraform", "apply", "-auto-approve", "-replace=terraform_data.x", cwd="b").ok()
    assert json.loads(box.read("b/terraform.tfstate"))["terraform_version"] == "1.5.7"
    assert "this directory has no entry in the lock" in box.tenv("why", cwd="b").ok().out


@posix_only
def test_autocomplete_is_installed_for_the_shim_and_not_for_one_version(either):
    writes_its_path = '#!/bin/sh\necho "complete -C $0 terraform" >>"$HOME/.bashrc"\n'
    either.put("terraform", "1.9.8", content=writes_its_path)
    either.run("terraform", "-install-autocomplete").refused("there is no profile")
    either.write({".bashrc": "# mine\ncomplete -C /old/terraform terraform"}, either.home)
    profile = either.home / ".bashrc"
    for _ in range(2):
        assert (
            "now completes `terraform`" in either.run("terraform", "-install-autocomplete").ok().err
        )
        assert profile.read_text() == f"# mine\ncomplete -C {either.root}/bin/terraform terraform\n"
    either.run("terraform", "-uninstall-autocomplete").ok()
    assert profile.read_text() == "# mine\n"


def test_the_refusal_tells_pre_commit_s_hooks_how_to_find_the_engine(box):
    box.write({".opentofu-version": "1.9.1"})
    box.run("terraform", "validate", env={"PRE_COMMIT": "1"}).refused("PCT_TFPATH=tofu")
