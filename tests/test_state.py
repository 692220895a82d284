"""Local state and saved plans: who they choose, what they refuse, and what is kept."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import backends
from support.asking import lock_text
from support.binaries import posix_only, real, system_program
from support.box import TENV, requires, settle, write_program
from support.states import archive, backend, encrypted, plan, record, state

from tenv.resolve.inputs.unit_search import digest_of

STATE = "terraform.tfstate"
GUARD = {"tenv.toml": "state_guard = true\n"}


@pytest.fixture
def root(box):
    """Terraform 1.9.8 wrote the state, and a newer one would fit too."""
    box.put("terraform", "1.5.7", "1.9.8", "1.15.5")
    box.put("tofu", "1.9.1", "1.11.5")
    box.write({"main.tf": requires(">= 1.5"), STATE: state("1.9.8")})
    return box


def follow(box, refusal, start, arguments="apply"):
    """Run the command that a message gives."""
    command = next(each for each in refusal.err.split("`")[1::2] if start in each)
    command = command.replace("<project>", str(box.project)).replace("ARGS", arguments)
    return box.run("sh", "-c", command.replace("tenv ", f"{shlex.quote(str(TENV))} ")).ok()


def backups(box):
    return sorted(path.name for path in box.project.glob("*.backup*"))


@pytest.mark.parametrize("constraint", [requires(">= 1.5"), ""])
def test_the_writer_runs_where_nothing_else_chooses(root, constraint):
    root.write({"main.tf": constraint})
    for command in ("plan", "apply", "version"):
        assert root.version_of("terraform", command) == "Terraform v1.9.8"
    (tool,) = root.tenv("why", "tf", "--json").ok().json()["tools"]
    assert (tool["version"], tool["source"]) == ("1.9.8", "state")
    assert "Terraform 1.9.8 wrote terraform.tfstate" in root.tenv("why").ok().out
    assert backups(root) == []


@pytest.mark.parametrize(
    ("files", "env", "arguments"),
    [
        ({".terraform/environment": "prod", f"{STATE}.d/prod/{STATE}": ...}, {}, []),
        ({".terraform/environment": "a", f"{STATE}.d/b/{STATE}": ...}, {"TF_WORKSPACE": "b"}, []),
        ({"data/environment": "prod\r\n", f"{STATE}.d/prod/{STATE}": ...}, {"TF_DATA_DIR": "data"}, []),
        ({"b.tf": backend("local", path="s/x.json"), "s/x.json": ..., STATE: ""}, {}, []),
        ({"b.tf": backend("local", workspace_dir="w"), f"w/a/{STATE}": ...}, {"TF_WORKSPACE": "a"}, []),
        ({"b.tf": backend("s3"), "a_override.tf": backend("local", path="x"), "x": ...}, {}, []),
        ({"b.tf": backend("local"), f".terraform/{STATE}": record("local", path="x"), "x": ...}, {}, []),
        ({"x": ...}, {}, ["-state=x"]),
        ({"x": ...}, {}, ["-state-out=y", "--state", "x"]),
        ({"a b": ...}, {"TF_CLI_ARGS_apply": "-state='a b'"}, []),
    ],
)  # fmt: skip
def test_state_is_found_as_the_engine_finds_it(root, files, env, arguments):
    root.write({name: state("1.5.7") if text is ... else text for name, text in files.items()})
    assert root.version_of("terraform", "apply", *arguments, env=env) == "Terraform v1.5.7"


def test_chdir_and_a_local_backend_before_init(root):
    root.write({"a/b.tf": backend("local", path="../x"), "x": state("1.5.7")})
    assert root.version_of("terraform", "-chdir=a", "apply") == "Terraform v1.5.7"


@pytest.mark.parametrize(
    "files",
    [
        {STATE: ""},
        {STATE: encrypted()},
        {STATE: state("1.9.8")[:200]},
        {"b.tf": backend("s3")},
        {f".terraform/{STATE}": record("s3", key="local")},
        {f".terraform/{STATE}": "{"},
    ],
)
def test_a_state_with_no_writer_blocks_nothing(root, files):
    root.write(files)
    assert root.version_of("terraform", "apply") == "Terraform v1.15.5"


@posix_only
def test_a_missing_writer_stops_only_writes_until_it_is_installed(root, site):
    root.write({STATE: state("1.7.5")})
    assert root.version_of("terraform", "plan") == "Terraform v1.15.5"
    assert root.version_of("terraform", "init", "-force-copy=false") == "Terraform v1.15.5"
    for command in ("apply", "state rm a", "init -migrate-state", "init -force-copy"):
        refusal = root.run("terraform", *command.split()).refused("1.7.5 is not installed", STATE)
    site.publish("terraform", "1.7.5")
    follow(root, refusal, "tenv tf install")
    assert root.version_of("terraform", "apply") == "Terraform v1.7.5"


def test_a_patch_stands_in_but_install_fetches_the_writer(root, site):
    root.write({STATE: state("1.9.7")})
    result = root.run("terraform", "apply").ok()
    assert result.out.startswith("Terraform v1.9.8") and "1.9.7" in result.err
    assert backups(root) == [f"{STATE}.1.9.7.backup"]
    for version in ("1.9.7", "1.9.6", "1.9.5"):
        site.publish("terraform", version)
    for version, command in {"1.9.7": ["tf", "install"], "1.9.6": ["install"]}.items():
        root.write({STATE: state(version)})
        root.tenv(*command).ok()
        assert version in root.installed("terraform")
    root.write({STATE: state("1.9.5")})
    result = root.run("terraform", "plan", env={"TENV_AUTO_INSTALL": "true"}).ok()
    assert result.out.startswith("Terraform v1.9.5")


def test_before_0_14_no_patch_stands_in_for_a_write(box):
    box.put("terraform", "0.12.31", "0.14.11")
    box.write({STATE: state("0.12.20"), "new.plan": plan("0.12.31", "terraform")})
    assert box.version_of("terraform", "plan") == "Terraform v0.12.31"
    box.run("terraform", "apply").refused("Terraform 0.12.20 is not installed")
    box.run("terraform", "apply", "new.plan").refused("nothing asks for Terraform 0.12.31")
    box.write({"tenv.lock": lock_text(other="terraform 0.12.31")})
    box.run("terraform", "apply").refused("0.12.20 wrote", "is only a guess")
    (box.project / "tenv.lock").unlink()
    box.write({STATE: state("0.14.2")})
    assert box.run("terraform", "apply").ok().out.startswith("Terraform v0.14.11")


@posix_only
def test_the_real_0_12_refuses_a_state_from_a_newer_patch(box):
    box.write({STATE: state("0.12.32")})
    assert "which is newer than current" in box.run(real("terraform", "0.12.31"), "output").err


def test_prune_keeps_what_stands_in_and_state_names_no_version_for_detect(root):
    root.tenv("tf", "detect", "--no-fallback").fails("no variable, pin or default")
    root.write({STATE: state("1.9.7")})
    for version in root.installed("terraform"):
        os.utime(root.binary("terraform", version), (0, 0))
    pruned = root.tenv("prune", "--dry-run").ok().out
    assert "1.5.7" in pruned and "1.9.8" not in pruned


@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({".terraform-version": "1.15.5"}, {}),
        ({".terraform-version": "latest"}, {}),
        ({"main.tf": requires(">= 1.10")}, {}),
        ({}, {"TFENV_TERRAFORM_VERSION": "1.15.5"}),
        ({}, {"TFENV_TERRAFORM_DEFAULT_VERSION": "1.15.5"}),
    ],
)
def test_a_chosen_change_is_announced_and_backed_up(root, files, env):
    root.write(files)
    assert root.version_of("terraform", "plan", env=env) == "Terraform v1.15.5"
    assert root.tenv("why", "tf", "--", "apply", env=env).ok().out.count("will now write it") == 1
    assert backups(root) == []
    result = root.run("terraform", "apply", env=env).ok()
    assert result.out == "Terraform v1.15.5\napply\n"
    assert re.fullmatch(
        r"tenv: warning: Terraform 1.9.8 wrote terraform.tfstate, and Terraform 1.15.5 "
        r"\(.*\) will now write it; the old state is kept as terraform.tfstate.1.9.8.backup\n",
        result.err,
    )
    assert root.read(f"{STATE}.1.9.8.backup") == state("1.9.8")


@posix_only
def test_a_backup_is_private_and_never_replaced(root):
    first = root.project / f"{STATE}.1.9.8.backup"
    root.write({".terraform-version": "1.15.5"})
    settle()
    for _ in range(2):
        root.run("terraform", "apply").ok()
    assert backups(root) == [first.name] and first.stat().st_mode & 0o777 == 0o600
    first.unlink()
    root.run("terraform", "apply").ok()  # a saved decision would make no copy
    root.write({STATE: state("1.9.8", outputs=1)})
    assert f"{first.name}.2" in root.run("terraform", "apply").ok().err
    assert root.read(first.name) == state("1.9.8")
    assert root.read(f"{first.name}.2") == state("1.9.8", outputs=1)


@posix_only
def test_a_backup_that_fails_is_told(root):
    name = "s" * 245  # which leaves no room for the rest of a copy's name
    root.write({".terraform-version": "1.15.5", name: state("1.9.8")})
    assert "the state was not copied" in root.run("terraform", "apply", f"-state={name}").ok().err


def test_a_saved_decision_follows_the_state(root):
    for version in ("1.9.8", "1.5.7"):
        root.write({STATE: state(version)})
        settle()
        for _ in range(2):
            assert root.version_of("terraform", "apply") == f"Terraform v{version}"


def test_a_read_under_an_exact_pin_never_looks_at_state(root):
    root.write({".terraform-version": "1.15.5", **GUARD})
    settle()
    root.run("terraform", "plan").ok()
    root.run("terraform", "apply", "-var", "password=hunter2").ok()
    for saved in root.home.glob("**/decisions/*"):
        assert b"tfstate" not in saved.read_bytes() and b"hunter2" not in saved.read_bytes()


@posix_only
def test_the_other_engine_writes_only_where_somebody_chose_it(root):
    root.write({STATE: state("1.9.1", "tofu")})
    assert root.version_of("tf", "apply") == "OpenTofu v1.9.1"
    assert root.version_of("terraform", "plan") == "Terraform v1.9.8"
    refusal = root.run("terraform", "apply").refused("OpenTofu 1.9.1 wrote", "run `tofu` instead")
    assert "will now write" in root.run("tf", "apply", env={"TENV_ENGINE": "terraform"}).ok().err
    follow(root, refusal, "tenv tf use")
    assert "will now write" in root.run("terraform", "apply").ok().err
    assert backups(root) == [f"{STATE}.1.9.1.backup"]


@posix_only
def test_advice_pins_the_root_and_not_the_shells_directory(root):
    root.write({"a/main.tf": "", f"a/{STATE}": state("1.9.8")})
    follow(root, root.run("tofu", "-chdir=a", "apply").refused("nothing asks for OpenTofu"), "use")
    root.run("tofu", "-chdir=a", "apply").ok()
    assert root.version_of("tf", "apply") == "Terraform v1.9.8"


def test_a_units_own_state_counts_before_its_caches(root):
    cache = f"unit/.terragrunt-cache/{digest_of(str(root.project / 'unit'))}/source/app"
    root.write(
        {
            "unit/terragrunt.hcl": 'terraform { source = "git::https://example.invalid/m//app?ref=1" }'
        }
    )
    for directory, version in ((cache, "1.5.7"), ("unit", "1.9.8")):
        root.write({f"{directory}/{STATE}": state(version)})
        assert root.tenv("tf", "detect", "--json", cwd="unit").ok().json()["version"] == version


def test_a_registry_that_the_source_names_is_no_evidence(root):
    root.write({STATE: state("1.9.1", "terraform")})
    root.run("tofu", "apply").refused("Terraform 1.9.1 wrote")
    root.write({"p.tf": 'terraform {\n required_providers {\n null = { source = "registry.terraform.io/hashicorp/null" }\n}\n}'})  # fmt: skip
    assert root.version_of("tofu", "apply") == "OpenTofu v1.9.1"


@pytest.mark.parametrize("pin", ["", "latest", ">= 1.6"])
def test_a_plans_maker_runs_unless_an_exact_version_is_asked_for(root, pin):
    root.write(
        {STATE: "", "p": plan("1.9.1", "tofu")} | ({".opentofu-version": pin} if pin else {})
    )
    for arguments in (
        ["apply", "p"],
        ["apply", "-lock-timeout", "1s", "p"],
        ["show", "-json", "p"],
    ):
        assert root.version_of("tf", *arguments) == "OpenTofu v1.9.1"
    (tool,) = root.tenv("why", "tofu", "--json", "--", "apply", "p").ok().json()["tools"]
    assert tool["source"] == "plan"


@pytest.mark.parametrize(("version", "engine"), [("1.5.7", "terraform"), ("1.9.1", "tofu")])
@posix_only
def test_a_plan_by_another_binary_is_refused(root, version, engine):
    root.write({STATE: "", "p": plan(version, engine), ".terraform-version": "1.9.8"})
    assert root.version_of("terraform", "show", "p") == "Terraform v1.9.8"
    refusal = root.run("terraform", "apply", "p").refused(version, "1.9.8", ".terraform-version:1")
    assert f"v{version}\n" in follow(root, refusal, "exec").out


@posix_only
def test_a_plan_does_not_carry_a_change_that_nobody_chose(root):
    root.write({"p": plan("1.15.5", "terraform"), "q": plan("1.9.6", "terraform")})
    root.run("terraform", "apply", "q").refused("1.9.6 is not installed", "made the plan")
    assert root.version_of("terraform", "show", "q") == "Terraform v1.9.8"
    refusal = root.run("terraform", "apply", "p").refused(
        "1.9.8 wrote", "1.15.5, which made the plan"
    )
    default = {"TFENV_TERRAFORM_DEFAULT_VERSION": "1.15.5"}
    assert "will now write" in root.run("terraform", "apply", "p", env=default).ok().err
    follow(root, refusal, "tenv tf use")
    root.run("terraform", "apply", "p").ok()


@posix_only
def test_a_file_that_is_no_plan_is_left_to_the_tool(root):
    root.write(
        {"sealed": encrypted(), "zip": archive({"a": "b"}), "cut": plan("1.5.7", "terraform")[:99]}
    )
    os.mkfifo(root.project / "pipe")
    for name in ("sealed", "zip", "cut", "pipe", "missing", "."):
        assert root.version_of("terraform", "apply", name) == "Terraform v1.9.8"


@pytest.mark.parametrize(
    ("written", "tool", "pin", "objection"),
    [
        (("1.9.8",), "terraform", "1.5.7", "is older"),
        (("1.9.1", "tofu"), "terraform", "1.15.5", "would take it back"),
        (("1.9.8",), "terraform", "latest", "no exact pin or lock entry chose"),
        (("1.9.8",), "tofu", "1.9", "no exact pin or lock entry chose"),
        (("1.9.8",), "terraform", "1.15.5", None),
        (("1.9.8",), "tofu", "1.9.1", None),
        (("1.9.7",), "terraform", "1.9", None),
    ],
)
@posix_only
def test_the_guard(root, written, tool, pin, objection):
    root.write(
        {
            STATE: state(*written),
            ".tool-versions": f"{tool.replace('tofu', 'opentofu')} {pin}",
            **GUARD,
        }
    )
    assert root.version_of(tool, "plan")
    if objection:
        refusal = root.run(tool, "apply").refused("state_guard at tenv.toml:1", objection)
        assert objection in root.tenv("why", tool, "--", "apply").out
        assert backups(root) == []
    env = {"TENV_IGNORE_STATE_GUARD": "true" if objection else None}
    assert "will now write" in root.run(tool, "apply", env=env).ok().err
    if objection:
        followed = follow(root, refusal, "tenv ")
        assert f"v{written[0]}\n" in followed.out or root.run(tool, "apply").ok()


def test_the_guard_takes_a_variable_for_no_pin(root):
    root.write(GUARD)
    newer = {"TFENV_TERRAFORM_VERSION": "1.15.5"}
    root.run("terraform", "apply", env=newer).refused("no exact pin")
    root.tenv("tf", "exec", "1.15.5", "--", "apply").refused("no exact pin")
    root.write({"tenv.lock": 'format = 1\n[roots]\n"." = { terraform = "1.15.5" }\n'})
    root.run("terraform", "apply", env=newer).ok()


def test_the_guard_passes_what_it_cannot_judge(root):
    root.write({STATE: "", **GUARD})
    assert root.version_of("terraform", "apply") == "Terraform v1.15.5"
    root.write({STATE: encrypted()})
    assert "since it is encrypted" in root.run("terraform", "apply").ok().err
    root.write({"b.tf": backend("cos")})
    assert "the cos backend is unsupported" in root.run("terraform", "apply").ok().err


def test_a_variable_turns_the_guard_on_whatever_the_project_says(root):
    root.write({".terraform-version": "1.5.7", "tenv.toml": "state_guard = false"})
    on = {"TENV_STATE_GUARD": "true"}
    root.run("terraform", "apply", env=on).refused("refused by TENV_STATE_GUARD: ", "is older")
    root.run("terraform", "apply", env=on | {"TENV_IGNORE_STATE_GUARD": "true"}).ok()
    root.write({STATE: state("1.5.7"), "tenv.toml": "", "main.tf": backend("http")})
    settle()
    assert root.version_of("terraform", "apply")  # which is saved
    root.run("terraform", "apply", env=on).refused("has no address")


@pytest.mark.parametrize(
    "command",
    [
        "state push in",
        "state push -force in -no-color",
        "workspace new -state=in a",
        "env new -state=in a",
    ],
)
def test_the_guard_checks_a_state_that_comes_in(root, command):
    root.write({".terraform-version": "1.9.8", "in": state("1.15.5")})
    assert root.version_of("terraform", *command.split()) == "Terraform v1.9.8"
    root.write(GUARD)
    root.run("terraform", *command.split()).refused("1.15.5 wrote in", "is older")
    root.write({"in": state("1.5.7")})
    assert root.version_of("terraform", *command.split()) == "Terraform v1.9.8"
    assert backups(root) == []


def test_a_new_workspace_is_not_judged_by_the_selected_one(root):
    root.write({".terraform-version": "1.5.7", "in": state("1.5.7"), **GUARD})
    for flags in ([], ["-state=in"]):
        assert root.version_of("terraform", "workspace", "new", *flags, "a") == "Terraform v1.5.7"
    root.run("terraform", "state", "migrate").refused("`state migrate` is refused", "is older")


def test_an_option_after_the_plan_does_not_hide_it(root):
    root.write({"p": plan("1.15.5", "terraform"), ".terraform-version": "1.9.8"})
    root.run("terraform", "apply", "p", "-no-color").refused("1.15.5 made the plan")


@pytest.mark.parametrize("chooser", [["-w"], []])
def test_a_pre_release_applies_its_own_plan(root, chooser):
    root.put("terraform", "1.16.0-rc2", "1.16.0")
    root.write({"main.tf": "", "p": plan("1.16.0", "terraform"), STATE: state("1.16.0"), **GUARD})
    root.tenv("tf", "use", *chooser, "1.16.0-rc2").ok()
    assert root.version_of("terraform", "apply", "p") == "Terraform v1.16.0-rc2"
    assert root.tenv("state", "--json").ok().json()[0]["change"] == "same"


def test_a_backup_that_git_would_pick_up_is_told(root):
    root.write({".terraform-version": "1.15.5", ".gitignore": "*.tfstate\n*.tfstate.backup\n"})
    root.commit()
    said = root.run("terraform", "apply").ok().err.splitlines()[1]
    assert "git would pick up terraform.tfstate.1.9.8.backup" in said
    root.write({".gitignore": root.read(".gitignore") + said.split("`")[1], STATE: state("1.5.7")})
    assert "git" not in root.run("terraform", "apply").ok().err
    assert "backup" not in root.git("status", "--short") and len(backups(root)) == 2


@posix_only
def test_a_backup_does_not_run_a_git_of_the_projects(root):
    root.write({".terraform-version": "1.15.5"})
    root.commit()
    write_program(root.project / "git", f"#!/bin/sh\ntouch {root.top}/ran\n")
    said = root.run("terraform", "apply", env={"PATH": f".:{root.env['PATH']}"}).ok().err
    assert "git would pick up" in said and not (root.top / "ran").exists()


def test_state_lists_each_root(root):
    root.write({
        "up/main.tf": "", "up/.terraform-version": "1.15.5", f"up/{STATE}": state("1.9.8"),
        "down/main.tf": "", "down/.terraform-version": "1.5.7", f"down/{STATE}": state("1.9.1"),
        "moved/main.tf": "", "moved/.opentofu-version": "1.9.1", f"moved/{STATE}": state("1.9.8"),
        "far/main.tf": backend("http"), "far/.opentofu-version": "1.9.1",
        "odd/main.tf": backend("oss"), "odd/.opentofu-version": "1.9.1",
        "main.tf": backend("local"),
    })  # fmt: skip
    result = root.tenv("state").ok()
    assert result.out == (
        "ROOT   BACKEND  WRITTEN BY       WOULD RUN         CHANGE\n"
        ".      local    terraform 1.9.8  terraform 1.9.8   same\n"
        "down   local    1.9.1            terraform 1.5.7   downgrade\n"
        "far    http     not read         tofu 1.9.1        -\n"
        "moved  local    terraform 1.9.8  tofu 1.9.1        other engine\n"
        "odd    oss      ?                tofu 1.9.1        the oss backend is unsupported\n"
        "up     local    terraform 1.9.8  terraform 1.15.5  upgrade\n"
    )
    assert result.err == "tenv: add --remote to read the state of 1 more root\n"
    selected = {"workspace": "default", "status": "found", "engine": "terraform"}
    selected |= {"version": "1.9.8", "error": None, "change": "upgrade"}
    assert root.tenv("state", "up", "--json").ok().json() == [
        {"path": ".", "backend": "local", **selected, "workspaces": [selected]}
        | {"runs_engine": "terraform", "runs_version": "1.15.5", "runs_error": None}
        | {"refusal": None}
    ]


@pytest.fixture
def engines(box):
    """Real ones, and a root that needs no provider."""
    for tool, version in [("terraform", v) for v in ("1.5.7", "1.9.8", "1.15.5")] + [
        ("tofu", "1.11.5")
    ]:
        box.put(tool, version, content=real(tool, version))
    box.write({"main.tf": requires(">= 1.5") + 'resource "terraform_data" "a" {}\n'})
    return box


def stamped(box, name=STATE):
    return re.search(r'"terraform_version": ?"(.*?)"', box.read(name))[1]


def test_real_engines_a_newer_install_restamps_nothing(engines):
    engines.tenv("tf", "exec", "1.9.8", "--", "apply", "-auto-approve").ok()
    engines.run("terraform", "apply", "-auto-approve").ok()
    assert stamped(engines) == "1.9.8"
    engines.write({".terraform-version": "1.15.5"})
    assert "1.9.8 wrote" in engines.run("terraform", "apply", "-auto-approve").ok().err
    assert (stamped(engines), stamped(engines, f"{STATE}.1.9.8.backup")) == ("1.15.5", "1.9.8")


@pytest.mark.parametrize("workspace", ["default", "prod"])
def test_real_engines_a_first_backend_gets_the_state_with_its_version(engines, workspace):
    old = ("tf", "exec", "1.5.7", "--")
    if workspace != "default":
        engines.tenv(*old, "workspace", "new", workspace).ok()
    engines.tenv(*old, "apply", "-auto-approve").ok()
    engines.tenv(*old, "workspace", "select", "default").ok()
    engines.write({"b.tf": backend("local", path="s/default.tfstate", workspace_dir="s")})
    engines.run("terraform", "init", stdin="yes\n").ok()
    moved = "s/default.tfstate" if workspace == "default" else f"s/prod/{STATE}"
    assert stamped(engines, moved) == "1.5.7"


def test_a_migration_backs_up_every_workspace_and_a_later_init_only_reads(root):
    root.write({f"{STATE}.d/prod/{STATE}": state("1.5.7"), ".terraform-version": "1.15.5"})
    assert root.version_of("terraform", "init") == "Terraform v1.15.5"
    root.write({"b.tf": backend("s3")})
    assert root.version_of("terraform", "init", "-backend=false") == "Terraform v1.15.5"
    assert root.run("terraform", "init").ok().err.count("will now write it") == 2
    assert backups(root) == [f"{STATE}.1.9.8.backup"]
    assert root.read(f"{STATE}.d/prod/{STATE}.1.5.7.backup") == state("1.5.7")


def test_the_destination_of_a_state_move_is_guarded_and_a_dry_run_only_reads(root):
    root.write({"other.tfstate": state("1.15.5"), **GUARD})
    move = ("terraform", "state", "mv", "-state-out=other.tfstate", "a", "b")
    root.run(*move).refused("1.15.5 wrote other.tfstate", "is older")
    assert root.version_of(*move, "-dry-run") == "Terraform v1.9.8"
    root.run(*move, env={"TENV_IGNORE_STATE_GUARD": "true"}).ok()
    assert backups(root) == ["other.tfstate.1.15.5.backup"]


def test_a_writer_that_is_ruled_out_gives_way_to_the_nearest_version(root):
    root.write({STATE: state("1.5.7"), "main.tf": requires(">= 1.6")})
    assert root.run("terraform", "apply").ok().out.startswith("Terraform v1.9.8")


def test_under_auto_install_all_name_the_writer_and_a_failed_download_stops_no_read(root, site):
    root.write({STATE: state("1.6.6")})
    env = {"TENV_AUTO_INSTALL": "true"}
    root.tenv("tf", "which", env=env).fails("Terraform 1.6.6 is not installed")
    result = root.run("terraform", "plan", env=env).ok()
    assert "1.6.6 wrote" in result.err and "404" in result.err
    root.run("terraform", "apply", env=env).fails("1.6.6 is not installed", status=42)
    site.publish("terraform", "1.6.6")
    assert root.tenv("tf", "detect", "-i").ok().out.startswith("Terraform 1.6.6 will be run")


def test_why_follows_a_command_through_terragrunt_and_tf(root):
    root.put("terragrunt", "1.0.6")
    root.write({"terragrunt.hcl": "", ".terraform-version": "1.5.7", **GUARD})
    assert "Terraform 1.5.7\n" in root.tenv("why", "terragrunt", "--", "plan").ok().out
    result = root.tenv("why", "terragrunt", "--", "run", "--", "apply")
    assert result.status == 1 and "is refused by state_guard" in result.out
    root.write({"b/.opentofu-version": "1.9.1"})
    assert "OpenTofu 1.9.1\n" in root.tenv("why", "tf", "--", "-chdir=b", "plan").ok().out


def test_real_engines_a_stale_branch_does_not_take_state_back(engines):
    engines.run("tofu", "apply", "-auto-approve").ok()
    engines.run("terraform", "apply", "-auto-approve").refused("OpenTofu 1.11.5 wrote")
    engines.write({".terraform-version": "1.5.7", **GUARD})
    engines.run("terraform", "apply", "-auto-approve").refused("state_guard")
    assert stamped(engines) == "1.11.5"
    engines.write({"tenv.toml": ""})
    assert "OpenTofu 1.11.5 wrote" in engines.run("terraform", "apply", "-auto-approve").ok().err
    assert (stamped(engines), stamped(engines, f"{STATE}.1.11.5.backup")) == ("1.5.7", "1.11.5")


def test_real_opentofu_is_not_taken_for_terraform_after_a_state_move(engines):
    tofu = real("tofu", "1.9.1")
    mirror = tofu.parents[2] / "terraform-provider-null-3.3.0/plugins/registry.terraform.io"
    for host in ("registry.terraform.io", "registry.opentofu.org"):
        shutil.copytree(mirror, engines.top / "mirror" / host)
    engines.write({"main.tf": 'resource "null_resource" "a" {}'})
    init = ("init", f"-plugin-dir={engines.top / 'mirror'}")
    engines.run(real("terraform", "1.9.1"), *init).ok()
    engines.run(real("terraform", "1.9.1"), "apply", "-auto-approve").ok()
    assert engines.tenv("state", "--json").ok().json()[0]["engine"] == "terraform"
    engines.run(tofu, *init).ok()
    engines.run(tofu, "state", "mv", "null_resource.a", "null_resource.b").ok()
    assert "registry.terraform.io" in engines.read(STATE)
    assert engines.tenv("state", "--json").ok().json()[0]["engine"] is None


def test_real_engines_the_manuals_way_to_finish_a_rollback(engines):
    system_program("jq")
    manual = (Path(__file__).parents[1] / "docs/moves.md").read_text()
    with backends.Server() as server:
        engines.write({"main.tf": backend("http", address=f"{server.url}/a") + 'output "a" { value = 1 }'})  # fmt: skip
        engines.write({".terraform-version": "1.9.8", **GUARD})
        for command in (["init"], ["apply", "-auto-approve"]):
            engines.run("terraform", *command).ok()
        engines.write({".terraform-version": "1.5.7"})
        engines.run("terraform", "init", "-reconfigure").ok()
        engines.run(
            "terraform", "apply", "-auto-approve", env={"TENV_IGNORE_STATE_GUARD": "true"}
        ).ok()
        engines.run("terraform", "apply", "-auto-approve").refused("is older")
        engines.run("sh", "-ec", re.search(r"terraform state pull .*", manual)[0]).ok()
        assert engines.run("terraform", "apply", "-auto-approve").ok().err == ""


def test_real_engines_do_not_apply_each_others_plans(engines):
    engines.put("tofu", "1.9.1", content=real("tofu", "1.9.1"))
    engines.put("terraform", "1.9.1", content=real("terraform", "1.9.1"))
    engines.tenv("tf", "exec", "1.9.1", "--", "plan", "-out=p").ok()
    engines.run("tofu", "apply", "p").refused("Terraform 1.9.1 made the plan")
    engines.tenv("tofu", "exec", "1.9.1", "--", "apply", "p").refused("Terraform 1.9.1 made")
    assert not (engines.project / STATE).exists()
    engines.run("tf", "apply", "p").ok()
    assert stamped(engines) == "1.9.1"


@pytest.mark.parametrize("version", ["0.67.16", "1.0.6"])
def test_real_terragrunt_keeps_state_and_plans_in_its_cache(engines, version):
    engines.put("terragrunt", version, content=real("terragrunt", version))
    engines.write({"m/app/main.tf": engines.read("main.tf")})
    engines.write({"unit/terragrunt.hcl": 'terraform { source = "../m//app" }\n'})
    old = {"TFENV_TERRAFORM_VERSION": "1.9.8"}
    engines.run("terragrunt", "plan", "-out=p", cwd="unit", env=old).ok()
    engines.run("terragrunt", "apply", "p", cwd="unit", env={"TENV_ENGINE": "terraform"}).ok()
    engines.run("terragrunt", "apply", "-auto-approve", cwd="unit").ok()
    (row,) = engines.tenv("state", "unit", "--json").ok().json()
    assert (row["engine"], row["version"], row["change"]) == ("terraform", "1.9.8", "same")
    engines.write({"unit/.terraform-version": "1.15.5"})
    assert "1.9.8 wrote" in engines.run("terragrunt", "apply", "-auto-approve", cwd="unit").ok().err
    assert list(engines.project.glob(f"unit/.terragrunt-cache/*/*/app/{STATE}.1.9.8.backup"))
