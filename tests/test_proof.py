"""`--plan`, and a fleet's whole way with the real tools."""

import os
import signal

import pytest
from support import backends, estates
from support.binaries import posix_only, real
from support.box import requires, wait_until
from support.edited import snapshot
from support.states import SECRET, backend, state

from tenv import limits

pytestmark = posix_only

# It does what a file in the root says, and litters as the engines do.
ENGINE = b"""#!/bin/sh
mkdir -p .terraform && echo "$0" >.terraform.lock.hcl
if [ -e "$1.sh" ]; then . "./$1.sh"; fi
"""


@pytest.fixture
def fleet(box, site):
    site.publish("terraform", "1.5.7")
    site.publish("terraform", "1.9.8", ENGINE)
    box.write({f"{root}/main.tf": "" for root in "abc"} | {".terraform-version": "1.5.7\n"})
    box.commit()
    return box


def results(box, *arguments, **options):
    rows = box.tenv("upgrade", "--plan", "--json", *arguments, **options).json()
    return {row["path"]: (row["plan"], row["moved"]) for row in rows}


def test_only_roots_with_an_empty_plan_move(fleet):
    fleet.write({"b/plan.sh": "echo 1 to add; exit 2", "c/init.sh": "exit 1"})
    before = snapshot(fleet)
    assert results(fleet, "--dry-run") == {
        "a": ("empty", True),
        "b": ("changes", False),
        "c": ("failed", False),
    }
    assert snapshot(fleet) == before
    result = fleet.tenv("upgrade", "--plan")
    table = [line.rsplit(maxsplit=1) for line in result.out.splitlines()[2:]]
    assert [row.split(maxsplit=1)[1] for row, _ in table] == ["moved", "has changes", "failed"]
    assert result.status == 1 and "1 to add" in fleet.read(table[1][1])
    assert snapshot(fleet) == before | {fleet.project / "a/.terraform-version": b"1.9.8\n"}
    assert not list((fleet.top / "tmp").glob("tenv-copy-*"))


def test_a_failed_root_is_shown_with_the_heading_of_its_first_error(fleet):
    fails = r"printf '\nError: {}\n\nIts details\nError: Another\n' >&2; exit 1"
    fleet.write({"a/init.sh": fails.format("No backend"), "c/plan.sh": "exit 1"})
    fleet.write({"b/plan.sh": fails.format("No value for required variable")})
    result = fleet.tenv("upgrade", "--plan", "--json")
    problems = ['`init` failed with "No backend"']
    problems += ['`plan` failed with "No value for required variable"', None]
    assert [row["problem"] for row in result.json()] == problems
    assert result.status == 1 and [row["plan"] for row in result.json()] == ["failed"] * 3
    assert [line for line in result.err.splitlines() if "warning" in line] == [
        f"tenv: warning: a: {problems[0]}",
        f"tenv: warning: b: {problems[1]}",
    ]


def test_the_plan_sees_what_the_root_sees(fleet):
    fleet.write({".gitignore": "build\n*.tfvars\n.terraform\n", "build/zip": "", "a/x.tfvars": ""})
    fleet.write({"../beside/file": "", "a/.terraform/environment": "prod"})
    fleet.write({"a/.terraform/terraform.tfstate": '{"backend": {"type": "s3", "config": {}}}'})
    seen = "../build/zip x.tfvars ../../beside/file .terraform/terraform.tfstate"
    fleet.write({"a/plan.sh": f'ls {seen} && [ "$TF_WORKSPACE" = prod ] || exit 1'})
    assert set(results(fleet, env={"TFENV_TERRAFORM_VERSION": "1.5.7"}).values()) == {
        ("empty", True)
    }


def test_a_root_that_stays_keeps_a_shared_constraint_and_its_other_roots(fleet):
    fleet.write({"a/main.tf": estates.calls("../m"), "b/main.tf": estates.calls("../m")})
    fleet.write({"m/main.tf": requires("~> 1.5.0"), "a/plan.sh": "grep -F 1.9.0 ../m/main.tf"})
    fleet.write({"b/plan.sh": "echo Running plan in HCP Terraform"})
    assert results(fleet, "--constraints") == {
        "a": ("empty", False),
        "b": ("failed", False),
        "c": ("empty", True),
    }
    assert fleet.read("m/main.tf") == requires("~> 1.5.0")
    fleet.tenv("check").ok()


def test_a_plan_does_not_write_through_links(fleet):
    fleet.write({"../data/kept": "", "../lock": "old"})
    (fleet.project / "a/.terraform").symlink_to("../../data")
    (fleet.project / "a/.terraform.lock.hcl").symlink_to("../../lock")
    fleet.write({"a/init.sh": "touch .terraform/new"})
    assert results(fleet)["a"] == ("empty", True)
    assert (os.listdir(fleet.top / "data"), fleet.read("../lock")) == (["kept"], "old")


def test_nothing_is_planned_where_init_would_copy_state(fleet):
    fleet.tenv("upgrade", "--plan", env={"TF_CLI_ARGS_init": "-force-copy"}).fails("unset it")


def copies(box):
    return list((box.top / "tmp").glob("tenv-copy-*"))


def planning(box):
    """A command that waits in a plan."""
    box.write({"b/plan.sh": f"mkdir -p x/y; chmod 500 x; touch {box.top}/started; exec sleep 60"})
    process = box.start("tenv", "upgrade", "--plan", start_new_session=True)
    wait_until((box.top / "started").exists)
    return process


@pytest.mark.parametrize("name", ["INT", "HUP", "TERM", "QUIT", "USR1"])
def test_a_signal_changes_nothing_and_removes_the_copy(fleet, name):
    process = planning(fleet)
    before = snapshot(fleet)
    (os.killpg if name in ("INT", "HUP") else os.kill)(process.pid, getattr(signal, f"SIG{name}"))
    assert fleet.finish(process).status == 130
    assert snapshot(fleet) == before and not copies(fleet)


def test_the_next_run_removes_the_copy_of_a_killed_one_and_no_other(fleet):
    process = planning(fleet)
    [own] = copies(fleet)
    fleet.write({"tenv-copy-mine/files/a": ""}, fleet.top / "tmp")
    fleet.tenv("upgrade", "--dry-run").ok()
    assert own.exists()
    os.killpg(process.pid, signal.SIGKILL)
    fleet.finish(process)
    fleet.tenv("upgrade", "--dry-run").ok()
    assert [each.name for each in copies(fleet)] == ["tenv-copy-mine"]


def test_a_plan_writes_nothing_into_what_git_ignores(fleet):
    fleet.write({".gitignore": "build\n*.tfstate*\n", "build/deep/zip": "old"})
    fleet.write({"a/terraform.tfstate.d/prod/terraform.tfstate": state("1.5.7")})
    fleet.write({"a/main.tf": backend("s3")})  # so the shim backs the state up before `init`
    fleet.write({"a/plan.sh": "ls *.d/prod/*.backup && echo new >../build/deep/zip || exit 1"})
    before = snapshot(fleet)
    assert results(fleet, "--dry-run")["a"] == ("empty", True)
    assert snapshot(fleet) == before


def test_a_huge_ignored_directory_is_linked_with_a_warning(fleet):
    fleet.write({".gitignore": "big\n", "big/file": "", "a/plan.sh": "[ -L ../big ] || exit 1"})
    os.truncate(fleet.project / "big/file", limits.COPIED_DIRECTORY_BYTES + 1)
    assert "big is too large to copy" in fleet.tenv("upgrade", "--plan").ok().err


def test_in_a_submodule_git_leads_to_the_copy(fleet):
    fleet.git("init", "-q", "../outer")
    fleet.git(
        "-C", "../outer", "-c", "protocol.file.allow=always", "submodule", "add", fleet.project
    )
    inner = fleet.top / "outer/project"
    fleet.write({"a/plan.sh": 'git log -1 && touch "$(git rev-parse --show-toplevel)/new"'}, inner)
    assert results(fleet, "--dry-run", cwd=inner)["a"] == ("empty", True)
    assert not (inner / "new").exists()


WORKSPACES = {
    "a/workspace.sh": r"printf '* default\n  dev\n  gone\n  prod\n'",
    "a/state.sh": 'case $TF_WORKSPACE in dev|prod) cat state;; gone) echo "{}";; esac',
    "a/state": state("1.5.7"),
    "a/plan.sh": 'echo "$@"; [ "$TF_WORKSPACE" != prod ] || exit 2',
}


def test_with_a_plan_table_every_workspace_with_state_is_planned(fleet):
    table = '[plan]\ninit_args = ["-backend-config=b.hcl"]\nargs = ["-var-file={workspace}.tfvars"]'
    fleet.write(WORKSPACES | {"tenv.toml": '[plan]\nargs = ["-farther"]', "a/tenv.toml": table})
    row = fleet.tenv("upgrade", "--plan", "--dry-run", "--json").json()[0]
    assert (row["workspaces"], row["moved"]) == ({"dev": "empty", "prod": "changes"}, False)
    log = fleet.read(row["log"])
    assert "init -backend-config=b.hcl" in log and "\nplan -var-file=dev.tfvars -d" in log
    assert "-farther" not in log and SECRET not in log
    result = fleet.tenv("upgrade", "--plan")
    assert result.status == 1 and "\na     has changes in prod " in result.out


def test_without_one_the_other_workspaces_are_named(fleet):
    fleet.write(WORKSPACES)
    result = fleet.tenv("upgrade", "--plan", "--json", env={"TF_WORKSPACE": None}).ok()
    assert result.json()[0]["workspaces"] == {"default": "empty", "dev": None, "prod": None}
    assert "not proved in a: the workspaces dev, prod; add a [plan]" in result.err


@pytest.mark.parametrize(
    ("error", "verdict"),
    [("workspaces not supported", "empty"), ("this login is not supported", "failed")],
)
def test_workspaces_that_cannot_be_listed_are_not_proved(fleet, error, verdict):
    fleet.write({"a/tenv.toml": "[plan]", "a/workspace.sh": f"echo {error} >&2; exit 1"})
    assert results(fleet)["a"] == (verdict, verdict == "empty")


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("plan = true", "plan is not a table"),
        ("[plan]\narg = []", "has no key 'arg'"),
        ('[plan]\nargs = "-a"', "not a list of arguments"),
        ('[plan]\ninit_args = ["-migrate-state"]', "would have `init` copy state"),
        ('[plan]\ninit_args = ["-upgrade"]', "would try other providers"),
        ('[plan]\ninit_args = ["{workspace}"]', "one `init` serves them all"),
    ],
)
def test_a_faulty_plan_table_stops_only_a_plan(fleet, table, problem):
    fleet.write({"c/tenv.toml": table})
    fleet.tenv("upgrade", "--plan").fails("c/tenv.toml:1", problem)
    fleet.tenv("upgrade").ok()


def test_check_finds_a_key_that_has_slipped_into_the_plan_table(fleet):
    fleet.write({"tenv.toml": "[plan]\nstate_guard = true\n"})
    result = fleet.tenv("check")
    assert result.status == 1 and "'state_guard' is ignored; move it above [plan]" in result.out


RESOURCE = """\
variable "text" { default = "a" }
resource "terraform_data" "x" { input = var.text }
output "text" { value = terraform_data.x.output }
"""
SOURCE = 'terraform { source = "../..//module" }\n'
DEPENDENT = 'dependency "db" { config_path = "../db" }\ninputs = dependency.db.outputs\n'
TWELVE = {
    "tenv.toml": 'engine = "terraform"\nrequires_tenv = ">= 0.2"\n',
    ".gitignore": ".terraform\n.terragrunt-cache\n*.tfstate*\n",
    "atlantis.yaml": "projects:\n  - dir: prod/net\n    terraform_version: v1.5.7\n",
    "module/main.tf": RESOURCE,
    "prod/.terraform-version": "1.5.7\n",
    "prod/net/main.tf": RESOURCE,
    "prod/app/main.tf": RESOURCE,
    "exact/main.tf": RESOURCE + requires("~> 1.5.0"),
    "live/db/terragrunt.hcl": SOURCE + 'terraform_binary = "terraform"\ninputs = { text = "db" }\n',
    "live/web/terragrunt.hcl": SOURCE + DEPENDENT,
    "old/.tool-versions": "terraform 1.5.6\n",
    **{f"old/{name}/main.tf": RESOURCE for name in "abc"},
    **{f"open/{name}/main.tf": RESOURCE + requires(">= 1.5") for name in "ab"},
    **{f"tofu/{name}/main.tf": RESOURCE for name in "ab"},
    "tofu/.opentofu-version": "1.9.1\n",
}


def test_a_fleet_is_fixed_upgraded_migrated_and_rolled_back(box, site):
    for tool, version in (("terraform", "1.5.7"), ("terraform", "1.9.8"), ("tofu", "1.9.1")):
        site.publish(tool, version)
        box.put(tool, version, content=real(tool, version))
    site.publish("terraform", "1.5.6")
    site.publish("terragrunt", "0.85.1")
    box.put("terragrunt", "0.85.1", content=real("terragrunt", "0.85.1"))
    box.write(TWELVE)
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    for root in ("prod/net", "prod/app", "exact", "live/db", "live/web"):
        program = "terragrunt" if root.startswith("live") else "terraform"
        box.run(program, "apply", "-auto-approve", cwd=root).ok()
    box.write({"prod/app/terraform.tfvars": 'text = "not yet applied"\n'})

    def working_data():
        names = (".terraform/", ".terraform.lock", ".terragrunt-cache", "tfstate")
        return {p: data for p, data in snapshot(box).items() if any(n in str(p) for n in names)}

    def run(command, status=0):
        result = box.tenv(*command.split(), "--json")
        assert result.status == status, result
        box.tenv("check").ok()
        assert working_data() == before
        return {row["path"]: row["to"] for row in result.json() if row.get("moved", True)}

    before = working_data()
    box.write({"tenv.toml": box.read("tenv.toml") + '[allow]\nterraform = "!= 1.5.6"\n'})
    assert run("upgrade --fix") == dict.fromkeys(("old/a", "old/b", "old/c"), "1.5.7")
    moved = run("upgrade prod exact live --to 1.9 --constraints --plan", status=1)
    assert moved == dict.fromkeys(("exact", "live/db", "live/web", "prod/net"), "1.9.8")
    moved = run("migrate prod/net exact live/db --to tofu --plan")
    assert moved == dict.fromkeys(("exact", "live/db", "prod/net"), "1.9.1")
    assert run("migrate exact --to terraform@1.5.7 --constraints --plan") == {"exact": "1.5.7"}
    assert len({root for root, _ in estates.versions(box)}) == 12
    for command in (["init"], ["plan", "-detailed-exitcode"], ["apply", "-auto-approve"]):
        box.run("tofu", *command, cwd="prod/net").ok()
    assert box.version_of("tf", "version", cwd="prod/net") == "OpenTofu v1.9.1"
    assert box.version_of("tf", "version", cwd="prod/app") == "Terraform v1.5.7"


@pytest.fixture
def real_engines(box, site):
    for tool, version in (("terraform", "1.5.7"), ("tofu", "1.9.1"), ("tofu", "1.11.5")):
        site.publish(tool, version)
        box.put(tool, version, content=real(tool, version))
    return box


def test_the_plan_is_of_the_state_that_the_root_has_now(real_engines):
    box = real_engines

    def verdict():
        rows = box.tenv("migrate", ".", "--to", "tofu", "--plan", "--dry-run", "--json").json()
        return rows[0]["plan"]

    with backends.Server() as server:
        box.write({"main.tf": RESOURCE, ".terraform-version": "1.5.7", "tenv.toml": "[plan]"})
        box.write({"backend.tf": backend("http", address=f"{server.url}/placeholder")})
        box.run("terraform", "init", f"-backend-config=address={server.url}/given").ok()
        box.run("terraform", "apply", "-auto-approve").ok()
        assert verdict() == "empty"
        box.write({"backend.tf": backend("http", address=f"{server.url}/edited")})
        assert verdict() == "changes"


def test_opentofu_gets_the_variables_that_its_backend_needs(real_engines):
    box, given = real_engines, ("-var", "file=own.tfstate")
    own = 'variable "file" {}\nterraform {\nbackend "local" { path = var.file }\n}\n'
    box.write({"main.tf": RESOURCE + own, ".opentofu-version": "1.9.1"})
    box.write({"tenv.toml": f"[plan]\ninit_args = {list(given)}\nargs = {list(given)}"})
    for command in (["init"], ["apply", "-auto-approve"]):
        box.run("tofu", *command, *given).ok()
    assert results(box) == {".": ("empty", True)}
