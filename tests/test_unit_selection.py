"""Only the units that a run selects choose Terragrunt's version. The real one says which they are."""

import shlex

import pytest
from support.asking import lock_text
from support.binaries import posix_only, real
from support.box import write_program

pytestmark = posix_only

OLD, NEW = "0.85.1", "1.0.6"
UNITS = {
    "live/vpc": 'include "root" { path = find_in_parent_folders("root.hcl") }',
    "live/db": 'dependencies { paths = ["../vpc"] }',
    "live/app": 'dependencies { paths = ["../db"] }\nterraform { source = "../../modules//app" }',
    "live/eu/app": 'locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")) }',
    "tools/dns": 'locals { zones = mark_as_read("../../zones.txt") }',
    "tools/off": 'exclude {\n  if = true\n  actions = ["apply"]\n}',
}
FILES = {
    "root.hcl": "",
    "live/env.hcl": "locals { a = 1 }",
    "zones.txt": "",
    "modules/app/m.tf": "",
}
ENGINE = """#!/bin/sh
case $1 in -version | --version) echo Terraform v1.9.8 ;; plan | apply) echo "$TF_VAR_unit" >> {} ;; esac
"""

BOTH = [
    "run --all plan",
    "run --all apply",
    "run --all --queue-exclude-dir live/app plan",
    "run --all --queue-exclude-dir=./live/eu/* --queue-exclude-dir tools/dns plan",
    "run --all --queue-include-dir tools/* plan",
    "run --all --queue-strict-include --queue-include-dir live/app plan",
    "run --all --queue-include-dir live/db plan",
    "run --all --queue-include-units-reading live/env.hcl plan",
    "run --all --queue-excludes-file left-out.txt plan",
    "TG_QUEUE_EXCLUDE_DIR=live/app,tools/dns run --all plan",
    "cd=live/db run --graph plan",
]
# These narrow the choice too, for the sake of a Terragrunt before 1.0.
DEPENDENCIES = {
    "run --all --queue-strict-include --queue-include-dir live/app plan": ["db", "vpc"],
    "run --all --queue-include-dir live/db plan": ["vpc"],
}
FILTERS = [
    "app",
    "./live/*",
    "./live/** | !name=app",
    "{tools/dns}",
    "!./live/**",
    "live/db...",
    "...db",
    "...^vpc",
    "./live/app...1",
    "reading=zones.txt",
    "reading=root.hcl",
    "source=**app",
    "type=unit | d*",
    "[HEAD~1]",
    "[HEAD~2...HEAD~1]",
]
RUNS = [
    *((version, line) for version in (OLD, NEW) for line in BOTH),
    (OLD, "run --all --units-that-include root.hcl plan"),
    *((NEW, f"run --filter '{query}' plan") for query in FILTERS),
    (NEW, "run --filter ./live/** --filter dns --filter '!vpc' plan"),
    (NEW, "run --all --filters-file picked.txt plan"),
    (NEW, "run --all --filter-affected plan"),
]


@pytest.fixture
def estate(box):
    """Each unit has a constraint that any version fits, so `why` lists those that it heeds."""
    box.write(FILES | {"left-out.txt": "# old\r\n./live/app\r\n", "picked.txt": "db...\n"})
    for name, text in UNITS.items():
        own = f'terragrunt_version_constraint = ">= 0"\ninputs = {{ unit = "{name}" }}\n'
        box.write({f"{name}/terragrunt.hcl": f"{own}{text}\n", f"{name}/main.tf": ""})
    box.commit()
    box.git("switch", "-qc", "change")
    for change in ({"zones.txt": "a"}, {"live/db/main.tf": "# b"}):
        box.write(change)
        box.commit()
    return box


@pytest.mark.parametrize(("version", "line"), RUNS)
def test_the_units_that_have_a_say_are_those_that_run(estate, version, line):
    words = shlex.split(line)
    env = dict([words.pop(0).split("=")]) if "=" in words[0] else {}
    cwd = env.pop("cd", ".")
    log = estate.top / "ran"
    engine = write_program(estate.top / "engine", ENGINE.format(log))
    told = {"TG_TF_PATH": engine, "TG_NON_INTERACTIVE": "true"}
    estate.run(real("terragrunt", version), *words, cwd=cwd, env=env | told).ok()

    estate.put("terragrunt", version)
    [tool] = estate.tenv("why", "tg", "--json", "--", *words, cwd=cwd, env=env).ok().json()["tools"]
    heeded = {each["file"].removeprefix("<project>/") for each in tool["constraints"]}
    ran = {f"{name}/terragrunt.hcl" for name in log.read_text().split()}
    assert heeded == ran | {f"live/{name}/terragrunt.hcl" for name in DEPENDENCIES.get(line, ())}


@pytest.fixture
def split(box):
    box.put("terragrunt", "0.79.3", OLD, NEW)
    for name, constraint in (("old", "< 1.0"), ("new", ">= 1.0")):
        box.write({f"{name}/terragrunt.hcl": f'terragrunt_version_constraint = "{constraint}"\n'})
    return box


def test_the_real_terragrunt_runs_the_unit_that_is_left(split):
    split.put("terragrunt", OLD, content=real("terragrunt", OLD))
    split.put("terraform", "1.9.8", content=real("terraform", "1.9.8"))
    split.write({".terraform-version": "1.9.8", "old/main.tf": 'output "o" { value = 1 }'})
    arguments = ["run", "--all", "--non-interactive", "--queue-exclude-dir", "new", "apply"]
    assert "tenv:" not in split.run("terragrunt", *arguments).ok().err
    assert '"terraform_version": "1.9.8"' in split.read("old/terraform.tfstate")


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("run-all plan --terragrunt-exclude-dir new", {}),
        ("run --all plan", {".terragrunt-excludes": "new"}),
        ("run --all plan", {".terragrunt-filters": "# only\nold".encode("utf-16")}),
    ],
)  # fmt: skip
def test_the_older_spellings_and_the_default_files_select_too(split, arguments, files):
    split.write(files)
    assert split.version_of("terragrunt", *arguments.split()) == f"Terragrunt v{OLD}"


@pytest.mark.parametrize(
    "arguments",
    ["--filter owner=us", "--filter [none...HEAD]", "--filter none", "-- --filter old", "--filter !"],
)  # fmt: skip
def test_where_the_selection_is_unknown_or_empty_every_unit_has_a_say(split, arguments):
    result = split.run("terragrunt", "run", "--all", "plan", *arguments.split()).ok()
    assert "no Terragrunt fits all the units here" in result.err


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({".terragrunt-excludes": "new\n" * 300_000}, ""),
        ({"new/terragrunt.hcl": 'terragrunt_version_constraint = ">= 1"\nskip = true'}, ""),
        ({"old/a.hcl": "", "x/terragrunt.hcl": 'locals { a = mark_as_read("../old/a.hcl") }',
          "y/terragrunt.hcl": 'locals { a = read_terragrunt_config(run_cmd("x")) }'}, "--filter reading=old/a.hcl"),
    ],
    ids=["too long a file", "skip, which only an old Terragrunt knows", "an unknown file is read"],
)  # fmt: skip
def test_every_unit_has_a_say_with(split, files, arguments):
    split.write(files)
    result = split.run("terragrunt", "run", "--all", "plan", *arguments.split()).ok()
    assert "no Terragrunt fits all the units here" in result.err


def test_a_dependency_that_is_left_out_narrows_the_choice_where_it_can(split):
    split.write({"base/terragrunt.hcl": 'terragrunt_version_constraint = "< 0.80"'})
    for name in ("old", "new"):
        path = f"{name}/terragrunt.hcl"
        split.write({path: split.read(path) + 'dependency "b" { config_path = "../base" }'})
    for name, version in (("old", "0.79.3"), ("new", NEW)):
        arguments = ["run", "--all", "--queue-include-dir", name, "plan"]
        assert split.version_of("terragrunt", *arguments) == f"Terragrunt v{version}"


def test_an_old_terragrunt_would_run_a_dependency_that_is_locked_to_another(split):
    split.write({"tenv.lock": lock_text(app=f"terragrunt {OLD}", new=f"terragrunt {NEW}")})
    split.write({"app/terragrunt.hcl": 'dependencies { paths = ["../new"] }'})
    arguments = ["run", "--all", "--queue-include-dir", "app", "plan"]
    split.run("terragrunt", *arguments).refused("the roots below here lock")
    strictly = [*arguments, "--queue-strict-include"]
    assert split.version_of("terragrunt", *strictly) == f"Terragrunt v{OLD}"


def test_only_the_selected_units_entries_in_the_lock_must_agree(split):
    split.write({"tenv.lock": lock_text(old="terragrunt 0.79.3", new=f"terragrunt {NEW}")})
    split.run("terragrunt", "run", "--all", "plan").refused("the roots below here lock")
    arguments = ["run", "--all", "--queue-exclude-dir", "new", "plan"]
    assert split.version_of("terragrunt", *arguments) == "Terragrunt v0.79.3"
