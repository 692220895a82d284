"""The first lock of a root: clues, questions, faults, and the tools beside the engine."""

import re

import pytest
from support import backends, teams
from support.binaries import posix_only, real
from support.box import TENV, Box, requires
from support.states import backend, state
from support.teams import commands_in, entries, locked_versions, root

WORKFLOW = """\
jobs:
  apply:
    steps:
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.6.2
      - uses: terraform-linters/setup-tflint@v4
        with:
          tflint_version: v0.55.0
      - run: terraform apply
"""


@pytest.fixture
def team(box, site):
    site.publish_all("terraform", *teams.RELEASES)
    site.publish_all("tofu", "1.9.1")
    box.write({f"{name}/main.tf": root(name) for name in "abc"})
    box.commit()
    return box


def test_each_root_gets_what_it_runs_today(team):
    team.write({".github/workflows/apply.yml": WORKFLOW, "c/terraform.tfstate": state("1.5.7")})
    team.write({f"{n}/main.tf": "" for n in "defghijk"})
    team.write({f"{n}/.terraform-version": "1.9.8" for n in "defghijk"})
    result = team.tenv("lock").ok()
    assert result.out.splitlines() == [
        "c uses Terraform, from its state",
        "a, b use Terraform, from .github/workflows/apply.yml:4",
        "TOOL       VERSION  ROOTS    REASON",
        "terraform  1.5.7    c        from its state",
        "terraform  1.6.2    a, b     from .github/workflows/apply.yml:6",
        "terraform  1.9.8    8 roots  pinned by d/.terraform-version:1, and 7 more places",
        "  d, e, f, g, h, i, j, k",
    ]
    assert "apply.yml:6 goes on installing Terraform 1.6.2, but c is locked to 1.5.7" in result.err
    team.tenv("check").ok()
    said = team.tenv("lock", "--to", "terraform@1.6.6").ok().err
    assert "1.5.7 wrote the state of c, but the lock has Terraform 1.6.6 (asked for with" in said


def test_remote_state_is_read_only_when_asked_and_a_failure_is_never_the_newest(team):
    with backends.Server() as server:
        server.files = {"/a": state("1.6.2", "terraform"), "/b": lambda _: (403, "")}
        team.write({f"{n}/backend.tf": backend("http", address=f"{server.url}/{n}") for n in "abc"})
        team.tenv("lock", "--dry-run", "--to", "terraform").ok()
        assert server.requests == []
        result = team.tenv("lock", "--remote")
    assert result.status == 1 and "cannot lock b: " in result.err
    assert locked_versions(team) == {"a": "1.6.2", "c": "1.6.2"}


def test_the_printed_commands_settle_the_engine_and_move_only_the_named_roots(team):
    team.write({"a/.opentofu-version": "1.9.1"})
    for _ in range(2):  # the locked root's engine is no answer for the others
        status, _, said = team.tenv("lock")
        assert status == 1 and "nothing says whether b, c use OpenTofu or Terraform" in said
        assert entries(team) == {"a": {"tofu": "1.9.1"}}
    team.put("terraform", "1.5.7")
    assert team.version_of("terraform", "plan", cwd="b") == "Terraform v1.5.7"
    team.tenv(*commands_in(said)[1], "--only", "b").ok()
    team.write({"c/main.tf": root("c", "< 1.10")})
    said = team.tenv("lock", "--to", "terraform").ok().err
    command = commands_in(said.replace("VERSION", "1.5.7"))[0]
    team.tenv(*command).ok()
    assert locked_versions(team) == {"a": None, "b": "1.15.5", "c": "1.5.7"}


@pytest.mark.parametrize("constraint", ["?", ">= 3", "1.5.77"])
def test_a_broken_root_stops_no_other(team, constraint):
    team.write({"tenv.toml": 'engine = "terraform"\n', "b/main.tf": requires(constraint)})
    result = team.tenv("lock")
    assert result.status == 1 and "cannot lock b: " in result.err
    assert list(entries(team)) == ["a", "c"]
    if constraint == "?":
        team.tenv("sync", "--locked").fails("b/main.tf:2", "in place: Terraform 1.15.5")
    team.write({"tenv.toml": team.read("tenv.toml") + re.search("exclude = [^`]+", result.err)[0]})
    team.tenv("lock").ok()
    team.tenv("check").ok()
    team.tenv("lock", "--only", "b").fails("tenv.toml:2 excludes b")


def test_only_makes_a_root_of_a_module_for_good(team):
    team.write({"a/m.tf": 'module "m" { source = "../b" }'})
    team.tenv("lock", "--to", "terraform").ok()
    assert "b is no root: a calls it as a module" in team.tenv("scan", "-v").ok().err
    team.tenv("lock", "--only", "b").ok()
    team.commit()
    team.git("mv", "b", "z")
    team.write({"a/m.tf": 'module "m" { source = "../z" }'})
    team.tenv("lock").ok()
    assert list(entries(team)) == ["a", "c", "z"]


def test_a_unit_that_runs_its_own_binary_gets_no_engine(team, site):
    site.publish("terragrunt", "1.0.6")
    team.write({"tenv.toml": 'engine = "tofu"', "u/terragrunt.hcl": ""})
    team.tenv("lock").ok()
    team.write({"u/terragrunt.hcl": 'terraform_binary = "/usr/bin/tofu"'})
    team.tenv("check").ok()
    team.tenv("sync", "--locked").ok()
    assert "no engine is locked for u, since terraform_binary at" in team.tenv("lock").ok().err
    assert entries(team)["u"] == {"terragrunt": "1.0.6"}


def test_companions_are_locked_once_and_only_with_the_key(team, site):
    site.publish_all("tflint", "0.50.0", "0.55.0", "0.64.0")
    site.publish_all("sops", "3.10.0", "3.13.3")
    team.write({".github/workflows/apply.yml": WORKFLOW, "c/.tflint-version": "0.50.0"})
    team.write({f"{name}/.sops-version": "3.10.0" for name in "abc"})
    said = team.tenv("lock").ok().err
    assert 'add `companions = ["tflint", "sops"]` to tenv.toml' in said
    assert "tflint" not in team.read("tenv.lock") + team.tenv("scan").ok().out

    team.write({"tenv.toml": 'companions = ["tflint", "sops"]'})
    assert "uses TFLint, but has no entry" in team.tenv("check").out
    team.tenv("lock").ok()
    engine = {"terraform": "1.6.2"}
    assert entries(team) == {
        ".": {"sops": "3.10.0", "tflint": "0.55.0"},
        "a": engine,
        "b": engine,
        "c": engine | {"tflint": "0.50.0"},
    }
    assert "up to date" in team.tenv("lock").ok().err
    team.tenv("check").ok()
    team.tenv("install", "--locked", cwd="a").ok()
    assert (team.installed("tflint"), team.installed("sops")) == (["0.55.0"], ["3.10.0"])
    team.tenv("sync", "--locked").ok()
    assert "0.55.0" in team.version_of("tflint", "--version", cwd="a")
    assert "0.50.0" in team.version_of("tflint", "--version", cwd="c")


@posix_only
def test_the_real_tflint_and_trivy_reach_a_second_home(team, site):
    programs = {"tflint": real("tflint"), "trivy": real("trivy")}
    versions = {tool: path.parents[1].name.rpartition("-")[2] for tool, path in programs.items()}
    for tool, path in programs.items():
        site.publish(tool, versions[tool], path.read_bytes())
    team.write({"tenv.toml": 'engine = "tofu"\ncompanions = ["tflint", "trivy"]'})
    team.write({"a/unused.tf": 'variable "forgotten" { type = string }'})
    team.tenv("lock").ok()
    team.commit()
    site.publish("tflint", "0.99.0")

    second = Box(team.top / "second")
    second.env |= site.variables
    second.git("clone", "-q", team.project, ".")
    second.tenv("setup").ok()
    second.tenv("sync", "--locked").ok()
    linted = second.run("tflint", "--chdir", "a")
    assert linted.status == 2 and 'variable "forgotten" is declared but not used' in linted.out
    assert second.run("trivy", "--version", cwd="b").ok().out.startswith("Version: ")
    assert {tool: second.installed(tool)[0] for tool in programs} == versions


@posix_only
def test_on_a_terminal_it_asks_and_keeps_within_80_columns(team):
    import pexpect

    def on_a_terminal(*arguments):
        env = team.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "NO_COLOR": "1"}
        options = {"env": env, "cwd": team.project, "encoding": "utf-8", "timeout": 120}
        return pexpect.spawn(str(TENV), list(arguments), dimensions=(24, 80), **options)

    deep = "environments/production/eu-central-1/networking/transit-gateway"
    team.write({f"{deep}/main.tf": root("deep", "< 1.10")})
    scan = on_a_terminal("scan").read()
    child = on_a_terminal("lock")
    child.expect("Which engine is used there today")
    child.send("Terraform\r")
    child.expect("and 1 more use Terraform, from your answer")
    shown = scan + child.read()
    assert "4 entries are guesses" in " ".join(shown.split())
    shown += on_a_terminal("scan").read()
    assert max(map(len, shown.splitlines())) <= 80, shown
    assert shown.count(deep) >= 3 and locked_versions(team)[deep] == "1.9.8"


def test_a_lock_of_opentofu_does_not_settle_roots_that_point_to_terraform(team):
    job = WORKFLOW + "        working-directory: b\n"
    team.write({"a/.opentofu-version": "1.9.1", ".github/workflows/apply.yml": job})
    team.write({"d/main.tf": "", "d/.terraform-version": "1.5.7"})
    team.tenv("lock", "--only", "a").ok()
    team.tenv("lock", "--only", "b").ok()
    assert entries(team)["b"] == {"terraform": "1.6.2"}
    team.git("clean", "-qf", "tenv.lock")
    team.tenv("lock", "--only", "a").ok()
    status, _, said = team.tenv("lock")
    assert status == 1 and "nothing says whether c uses OpenTofu or Terraform" in said
