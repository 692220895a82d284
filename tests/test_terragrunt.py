"""The real Terragrunt and engines. The proof is the version in the state that was written."""

import json
import os
import re
import shutil
import sys

import pytest
from support.asking import lock_text
from support.binaries import posix_only, real
from support.box import requires, settle, write_program
from support.starts import watch_starts

from tenv.resolve.inputs.unit_search import digest_of

pytestmark = posix_only

VERSIONS = ["0.67.16", "0.79.3", "0.85.1", "1.0.6"]
OLD, NEW, TOFU = "1.5.7", "1.9.8", "1.11.5"
MODULE = 'variable "x" { default = 0 }\noutput "o" { value = var.x + 1 }\n'
ROOT = """
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
}
"""
UNIT = """
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "${get_repo_root()}/modules//app" }
"""


def depends_on(path):
    return (
        f'dependency "d" {{ config_path = "{path}" }}\ninputs = {{ x = dependency.d.outputs.o }}\n'
    )


class Estate:
    def __init__(self, box, version):
        self.box, self.is_old = box, version == "0.67.16"
        box.put("terragrunt", version, content=real("terragrunt", version))
        for tool, each in (("terraform", OLD), ("terraform", NEW), ("tofu", TOFU)):
            box.put(tool, each, content=real(tool, each))
        box.write({"root.hcl": ROOT, "modules/app/main.tf": MODULE})
        box.git("init", "-q")
        box.env["TERRAGRUNT_NON_INTERACTIVE" if self.is_old else "TG_NON_INTERACTIVE"] = "true"
        self.path_flag = "--terragrunt-tfpath" if self.is_old else "--tf-path"
        self.cache = box.top / "cache"

    def move_cache_outside(self):
        self.box.env["TERRAGRUNT_DOWNLOAD" if self.is_old else "TG_DOWNLOAD_DIR"] = str(self.cache)

    def apply(self, *arguments, **options):
        return self.box.run("terragrunt", "apply", "-auto-approve", *arguments, **options)

    def apply_all(self, **options):
        command = ["run-all"] if self.is_old else ["run", "--all"]
        return self.box.run("terragrunt", *command, "apply", **options).ok()

    def writers(self):
        """By unit. The states are then removed."""
        found = {}
        for path in self.box.project.rglob("terraform.tfstate"):
            if ".terraform" not in path.parts:
                unit = str(path.parent.relative_to(self.box.project)).partition(
                    ".terragrunt-cache"
                )[0]
                found[unit.rstrip("/") or "."] = json.loads(path.read_text())["terraform_version"]
                path.unlink()
        return found


@pytest.fixture(params=VERSIONS)
def estate(request, box):
    return Estate(box, request.param)


def test_a_terraform_pin_is_obeyed_with_opentofu_installed(estate, box):
    box.write({".terraform-version": OLD, "terragrunt.hcl": "", "main.tf": MODULE})
    assert "tenv:" not in estate.apply().ok().err
    assert estate.writers() == {".": OLD}


def test_the_probe_downloads_nothing(estate, box, site):
    site.publish("tofu", TOFU)
    shutil.rmtree(box.root / "OpenTofu")
    box.env |= {"TENV_AUTO_INSTALL": "true", "TOFUENV_TOFU_DEFAULT_VERSION": TOFU}
    assert box.run("terragrunt", "--version").ok().err == ""
    box.write({".terraform-version": OLD, "terragrunt.hcl": "", "main.tf": MODULE})
    estate.apply().ok()
    assert (estate.writers(), site.requests) == ({".": OLD}, [])


def test_each_unit_gets_its_own_engine_and_version(estate, box):
    wrapper = f'#!/bin/sh\necho "$1" >> {box.top}/wrapped\nexec tofu "$@"\n'
    write_program(box.project / "wrap.sh", wrapper)
    box.write(
        {
            "a/terragrunt.hcl": UNIT,
            "a/.terraform-version": OLD,
            "b/terragrunt.hcl": UNIT + depends_on("../a"),
            "b/.opentofu-version": TOFU,
            "c/terragrunt.hcl": UNIT + 'terraform_binary = "terraform"\n' + depends_on("../b"),
            "d/terragrunt.hcl": UNIT + 'terraform_binary = "${get_repo_root()}/wrap.sh"\n',
        }
    )
    estate.apply_all()
    assert estate.writers() == {"a": OLD, "b": TOFU, "c": NEW, "d": TOFU}
    assert "apply" in (box.top / "wrapped").read_text()


def test_a_cache_outside_the_repository_gets_the_unit_s_pin(estate, box):
    estate.move_cache_outside()
    box.tenv("tf", "use", NEW).ok()
    box.write(
        {
            "a/terragrunt.hcl": f'{UNIT}terraform_version_constraint = "{OLD}"',
            "a/.terraform-version": OLD,
        }
    )
    (box.top / "link").symlink_to(box.project)
    estate.apply(cwd=box.top / "link/a", env={"PWD": box.top / "link/a"}).ok()
    assert estate.writers() == {"a": OLD}


def test_the_user_s_own_path_is_left_alone(estate, box):
    estate.move_cache_outside()
    box.write({"a/terragrunt.hcl": UNIT, "a/.opentofu-version": TOFU, ".terraform-version": OLD})
    for arguments, env, expected in (
        ([estate.path_flag, real("terraform", NEW)], {}, NEW),
        ([], {"TG_TF_PATH": real("terraform", NEW)}, NEW),
        ([estate.path_flag, "terraform"], {}, OLD),
        ([], {"TG_TF_PATH": "terraform"}, OLD),
    ):
        estate.apply(*arguments, cwd="a", env=env).ok()
        assert estate.writers() == {"a": expected}


def test_identical_units_get_each_parent_s_version(estate, box):
    box.write({f"{parent}/app/terragrunt.hcl": UNIT for parent in "pqr"})
    box.write(
        {"p/.terraform-version": OLD, "q/.terraform-version": NEW, "r/.opentofu-version": TOFU}
    )
    estate.apply_all()
    assert estate.writers() == {"p/app": OLD, "q/app": NEW, "r/app": TOFU}


def test_a_dependency_s_outputs_are_read_with_an_empty_cache(estate, box):
    estate.move_cache_outside()
    box.write({"a/terragrunt.hcl": UNIT, "a/.opentofu-version": TOFU, "b/.terraform-version": OLD})
    box.write({"b/terragrunt.hcl": UNIT + depends_on("../a")})
    estate.apply(cwd="a").ok()
    shutil.rmtree(estate.cache)
    log = box.top / "audit"
    result = box.run("terragrunt", "plan", "-no-color", cwd="b", env={"TENV_AUDIT_LOG": log}).ok()
    assert "o = 2" in result.out + result.err
    runs = [json.loads(line) for line in log.read_text().splitlines()]
    assert {run["version"] for run in runs if run["subcommand"] == "output"} == {TOFU}


def test_an_undecided_engine_is_refused_but_formatting_works(estate, box):
    box.write({"a/terragrunt.hcl": UNIT})
    box.run("terragrunt", "plan", cwd="a").refused("nothing says whether", "tenv engine tofu -w")
    result = box.run("terragrunt", *(["run-all"] if estate.is_old else ["run", "--all"]), "plan")
    assert result.status != 0 and "nothing says whether" in result.err
    box.run("terragrunt", "--version", cwd="a").ok()
    box.run("terragrunt", *(["hclfmt"] if estate.is_old else ["hcl", "fmt"]), cwd="a").ok()

    shutil.rmtree(box.root / "Terraform")
    box.put_on_path("terraform", real("terraform", OLD))
    box.run("terragrunt", "plan", cwd="a").refused("nothing says whether")
    assert estate.writers() == {}


def test_a_binary_that_cannot_be_evaluated_is_never_overridden(estate, box):
    box.write(
        {
            "a/terragrunt.hcl": UNIT + 'terraform_binary = run_cmd("echo", "terraform")',
            ".opentofu-version": TOFU,
        }
    )
    estate.apply(cwd="a").refused(
        "terragrunt.hcl:4 could not be evaluated", "TENV_ENGINE", "--tf-path"
    )
    estate.apply(cwd="a", env={"TENV_ENGINE": "terraform"}).ok()
    assert estate.writers() == {"a": NEW}


def test_a_linked_unit_takes_the_includes_and_pins_above_the_link(estate, box):
    box.write({".opentofu-version": TOFU, "shared/app/terragrunt.hcl": UNIT})
    box.write(
        {"prod/.terraform-version": OLD, "prod/root.hcl": ROOT + 'terraform_binary = "terraform"'}
    )
    (box.project / "prod/app").symlink_to("../shared/app")
    estate.apply(cwd="prod/app", env={"PWD": box.project / "prod/app"}).ok()
    assert estate.writers() == {"shared/app": OLD}


def test_a_config_file_elsewhere_with_other_pins_is_refused(box):
    estate = Estate(box, "1.0.6")
    box.write({".opentofu-version": TOFU, "a/.terraform-version": OLD, "a/terragrunt.hcl": UNIT})
    estate.apply("--config", "a/terragrunt.hcl").refused(
        "asks for another engine or version", "--working-dir"
    )
    box.write({"a/other.hcl": UNIT + 'terraform_binary = "tofu"'})
    estate.apply("--config", "other.hcl", cwd="a").ok()
    assert estate.writers() == {"a": TOFU}


def test_a_hook_s_terragrunt_in_an_outside_cache_keeps_the_pin(box):
    estate = Estate(box, "1.0.6")
    estate.move_cache_outside()
    box.put("terragrunt", "9.0.0")
    hook = 'before_hook "h" {\ncommands = ["apply"]\nexecute = ["terragrunt", "--version"]\n}'
    box.write({".tool-versions": f"terragrunt 1.0.6\nterraform {OLD}", "a/main.tf": MODULE})
    box.write({"a/terragrunt.hcl": f"terraform {{\n{hook}\n}}"})
    out = estate.apply(cwd="a").ok().out
    assert "terragrunt version" in out and "v9.0.0" not in out


def test_units_that_differ_only_in_a_parent_s_env_hcl_are_checked_apart(box):
    estate = Estate(box, "1.0.6")
    read = 'read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.version'
    box.write(
        {
            "root.hcl": f"{ROOT}terraform_version_constraint = {read}",
            "tenv.toml": 'engine = "terraform"',
        }
    )
    for name, version in (("dev", NEW), ("prod", OLD)):
        box.write(
            {
                f"{name}/env.hcl": f'locals {{ version = "{version}" }}',
                f"{name}/app/terragrunt.hcl": UNIT,
            }
        )
    estate.apply_all(env={"TG_PARALLELISM": "1"})
    assert estate.writers() == {"dev/app": NEW, "prod/app": OLD}


def test_a_terragrunt_that_is_not_ours_is_told_how_to_put_it_right(estate, box):
    box.write({".terraform-version": OLD, "a/terragrunt.hcl": UNIT})
    foreign = next(box.root.glob("Terragrunt/*/terragrunt"))
    result = box.run(foreign, "apply", "-auto-approve", cwd="a")
    assert result.status != 0 and "Terragrunt made this call" in result.err
    assert estate.writers() == {}


def test_a_stand_in_for_terragrunt_1_1_4_which_only_looks_for_tofu_on_path(box):
    Estate(box, "1.0.6")
    script = """#!/bin/sh
engine=${TG_TF_PATH:-$(command -v tofu || echo terraform)}
digest=$(printf %s "$PWD" | openssl sha1 -binary | base64 | tr '+/' '-_' | tr -d =)
"$engine" -version >&2 && mkdir -p "$TG_DOWNLOAD_DIR/$digest/$digest" || exit
unit=$PWD && cd "$TG_DOWNLOAD_DIR/$digest/$digest" && cp "$unit/main.tf" . || exit
"$engine" apply -auto-approve -state="$unit/terraform.tfstate"
"""
    box.put("terragrunt", "1.1.4", content=script)
    box.write({".terraform-version": OLD, "terragrunt.hcl": "", "main.tf": MODULE})
    result = box.run("terragrunt", "apply", env={"TG_DOWNLOAD_DIR": box.top / "cache"}).ok()
    assert result.err.startswith(f"Terraform v{OLD}")
    assert json.loads(box.read("terraform.tfstate"))["terraform_version"] == OLD


def test_a_cache_whose_unit_cannot_be_found_is_refused(box):
    box.put("terraform", NEW)
    cache = box.top / "cache/hZ04H66O1sSRQaP9PZiQ9wjPQwc/ogcaJ3cag85g2svWQWjHUbLGwM4"
    box.write({"terragrunt.hcl": ""}, cache)
    box.run("terraform", "apply", cwd=cache).refused("cannot tell which Terragrunt unit")


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("version", VERSIONS)
def test_thirty_mixed_units_in_one_run(box, version):
    """TENV_TEST_ROUNDS=10 repeats it, since Terragrunt's version checks race."""
    estate = Estate(box, version)
    estate.move_cache_outside()
    expected = {}
    for group, (tool, pinned) in enumerate(
        [("terraform", OLD), ("opentofu", TOFU), ("terraform", NEW)]
    ):
        # A constraint makes Terragrunt fail if it takes one unit's answer for another's.
        checked = (
            f'terraform_version_constraint = "{pinned}"' if version in ("0.67.16", "1.0.6") else ""
        )
        box.write({f"g{group}/.{tool}-version": pinned, f"g{group}/root.hcl": ROOT + checked})
        for index in range(10):
            extra = depends_on(f"../../g{(group + 1) % 3}/u{index - 5}") if index > 6 else ""
            box.write({f"g{group}/u{index}/terragrunt.hcl": UNIT + extra})
            expected[f"g{group}/u{index}"] = pinned
    before = set(box.root.rglob("*"))
    for _ in range(int(os.environ.get("TENV_TEST_ROUNDS", "1"))):
        shutil.rmtree(estate.cache, ignore_errors=True)
        estate.apply_all()
        assert estate.writers() == expected
    assert {path.name for path in set(box.root.rglob("*")) - before} == {"last-use.txt"}


@pytest.mark.parametrize("version", ["0.67.16", "1.0.6"])
def test_a_dependency_s_engine_is_found_whatever_its_state_is_called(box, version):
    estate = Estate(box, version)
    estate.move_cache_outside()
    path = "${get_repo_root()}/states/${path_relative_to_include()}.tfstate"
    box.write({"root.hcl": ROOT.replace("${get_terragrunt_dir()}/terraform.tfstate", path)})
    box.write({"z/terragrunt.hcl": UNIT, "z/.opentofu-version": TOFU, ".terraform-version": OLD})
    box.write({"a/terragrunt.hcl": UNIT, "b/terragrunt.hcl": UNIT + depends_on("../z")})
    with (box.project / "b/terragrunt.hcl").open("a") as unit:
        unit.write('dependencies { paths = ["../a"] }\n')
    estate.apply(cwd="z").ok()
    shutil.rmtree(estate.cache)
    log = box.top / "audit"
    box.run("terragrunt", "plan", cwd="b", env={"TENV_AUDIT_LOG": log}).ok()
    runs = [json.loads(line) for line in log.read_text().splitlines()]
    assert {run["version"] for run in runs if run["subcommand"] == "output"} == {TOFU}


def test_what_is_generated_or_read_from_yaml_chooses_the_version(box):
    estate = Estate(box, "1.0.6")
    block = 'generate "g" {\npath = "%s"\nif_exists = "overwrite"\ncontents = <<E\n%s\nE\n}\n'
    box.write(
        {
            "tenv.toml": 'engine = "terraform"',
            "a/terragrunt.hcl": UNIT + block % ("v.tf", requires("< 1.6")),
            "b/terragrunt.hcl": UNIT + block % (".opentofu-version", TOFU),
            "c/terragrunt.hcl": UNIT + 'terraform_version_constraint = yamldecode(file("v.yml")).v',
            "c/v.yml": "v: ~> 1.5.0",
            "c/terragrunt.autoinclude.hcl": 'terraform_binary = "tofu"',  # not for this version
        }
    )
    estate.apply_all()
    assert estate.writers() == {"a": OLD, "b": TOFU, "c": OLD}


def test_abspath_starts_where_terragrunt_was_started(box):
    estate = Estate(box, "1.0.6")
    box.write({"a/terragrunt.hcl": UNIT + 'terraform_version_constraint = file(abspath("v"))'})
    box.write({"tenv.toml": 'engine = "terraform"', "v": OLD, "a/v": NEW})
    estate.apply("--working-dir", "a").ok()
    assert estate.writers() == {"a": OLD}
    assert f"Terraform {NEW}" in box.tenv("why", cwd="a").out


def test_a_run_from_above_takes_a_terragrunt_that_the_units_accept(box, site):
    box.put("terragrunt", "9.0.0")
    site.publish("terragrunt", "1.0.6")
    site.publish("terragrunt", "1.2.0")
    box.write({"root.hcl": 'terragrunt_version_constraint = "< 1.1"', "a/terragrunt.hcl": UNIT})
    box.run("terragrunt", "run", "--all", "plan").refused("tenv tg install '< 1.1'")
    box.tenv("tg", "install", "< 1.1").ok()
    assert box.version_of("terragrunt", "run", "--all", "plan") == "Terragrunt v1.0.6"


@pytest.mark.parametrize(
    ("version", "arguments", "told"),
    [
        ("1.0.6", ["--experiment-mode"], "0"),
        ("1.0.8", [], "0"),
        ("1.0.8", ["--experiment", "stack-dependencies"], "1"),
        ("1.0.8", ["--experiment-mode"], "1"),
        ("1.1.0", [], "1"),
    ],
)
def test_the_dispatcher_learns_whether_an_autoinclude_is_read(box, version, arguments, told):
    box.put("terragrunt", version, content='#!/bin/sh\nexec "$TG_TF_PATH" plan\n')
    box.put("terraform", NEW)
    box.put("tofu", TOFU)
    box.write({"terragrunt.hcl": 'terraform_binary = "terraform"'})
    box.write({"terragrunt.autoinclude.hcl": 'terraform_binary = "tofu"'})
    ran = box.version_of("terragrunt", "plan", *arguments)
    assert ran == (f"OpenTofu v{TOFU}" if told == "1" else f"Terraform v{NEW}")


def test_why_reads_the_file_that_tg_config_names(box):
    box.put("terraform", OLD, NEW)
    box.put("terragrunt", "0.85.1", "1.0.6")
    unit = 'terraform_binary = "terraform"\nterraform_version_constraint = "< 1.6"\n'
    box.write({"other.hcl": unit + 'terragrunt_version_constraint = "< 1.0"'})
    out = box.tenv("why", env={"TG_CONFIG": "other.hcl"}).ok().out
    assert f"Terraform {OLD}" in out and "Terragrunt 0.85.1" in out and "other.hcl:1" in out


def test_an_ordinary_unit_needs_no_slow_module(box):
    box.put("terraform", NEW)
    provider = 'generate "p" {\npath = "p.tf"\ncontents = <<E\nprovider "p" {}\nE\n}\n'
    box.write({"root.hcl": ROOT + provider, "modules/app/v.tf": requires("< 2"), ".git/HEAD": ""})
    name = 'locals { v = lower(format("%s", "1.9")) }\n'
    box.write({"a/terragrunt.hcl": UNIT + name + 'terraform_version_constraint = "> ${local.v}"'})
    digest = digest_of(str(box.project / "a"))
    cache = box.project / "a/.terragrunt-cache" / digest / digest
    cache.mkdir(parents=True)
    box.tenv("setup", "--launcher", "python").ok()
    python = [sys.executable, "-I", "-S", "-X", "importtime", box.root / "bin/terraform", "plan"]
    result = box.run(*python, cwd=cache, env={"TENV_CALLER_PATH": box.env["PATH"]}).ok()
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert result.out.startswith(f"Terraform v{NEW}") and "tenv.hcl.expressions" in imported
    assert not imported & {"re", "typing", "functools", "collections", "enum", "json", "_hashlib"}


def test_units_with_one_engine_share_terragrunt_s_version_check(box):
    estate = Estate(box, "1.0.6")
    box.write({f"u{n}/terragrunt.hcl": f"{UNIT}inputs = {{ x = {n} }}" for n in range(4)})
    box.write({"tenv.toml": 'engine = "terraform"'})
    log = box.top / "audit"
    estate.apply_all(env={"TENV_AUDIT_LOG": log, "TG_PARALLELISM": "1"})
    runs = [json.loads(line) for line in log.read_text().splitlines()]
    assert len([run for run in runs if run["tool"] == "terraform" and not run["subcommand"]]) <= 2
    assert set(estate.writers().values()) == {NEW}

    for name, version in (("u1", OLD), ("u2", NEW)):
        box.write({f"{name}/terragrunt.hcl": f'{UNIT}terraform_version_constraint = "{version}"'})
    estate.apply_all(env={"TG_PARALLELISM": "1"})
    assert estate.writers() == {"u0": NEW, "u1": OLD, "u2": NEW, "u3": NEW}


def test_a_run_over_all_decides_for_its_units_in_one_process(estate, box):
    if "launcher=native" not in (box.root / "libexec/launcher.conf").read_text():
        pytest.skip("tenv was built without the native launcher")
    box.write({"root.hcl": re.sub("config .*", "config = {}", ROOT.replace("local", "inmem"))})
    box.commit()
    sources = [
        "../modules//app",
        "../modules/app",
        "git::https://example.invalid/m.git//modules/app?ref=master",
    ]
    sources += ["git@example.invalid:m.git//modules/app", "github.com/o/m//modules/app"]
    # git is told to take each from this repository, so none is fetched.
    addresses = [
        "https://example.invalid/m.git",
        "ssh://git@example.invalid/m.git",
        "https://github.com/o/m.git",
    ]
    for address in addresses:
        box.git("config", "--global", "--add", f"url.{box.project}.insteadOf", address)
    box.git("branch", "-M", "master")
    for index, source in enumerate(sources):
        box.write(
            {f"u{index}/terragrunt.hcl": UNIT.replace("${get_repo_root()}/modules//app", source)}
        )
    box.write({".terraform-version": NEW, "u0/.terraform-version": OLD})
    starts = watch_starts(box)
    settle()
    result = estate.apply_all()
    assert (result.out + result.err).count("Apply complete") == len(sources)
    # Terragrunt's look for `tofu`, and its query where it was started, are not prepared.
    assert starts()[1:] in (["tofu -version"], ["tofu -version", "tf -version"])


@pytest.mark.parametrize("way", ["flag", "variable", "map", "all"])
def test_a_source_on_the_command_line_limits_the_engine(estate, box, way):
    remote = "git::https://example.invalid/modules.git"
    unit = UNIT.replace("${get_repo_root()}/modules", remote) + 'terraform_binary = "terraform"'
    box.write({"a/terragrunt.hcl": unit, "part/app/main.tf": MODULE + requires("< 1.6")})
    flag = "--terragrunt-source" if estate.is_old else "--source"
    variable = "TERRAGRUNT_SOURCE" if estate.is_old else "TG_SOURCE"
    if way == "all":
        estate.apply_all(env={variable: box.project / "part"})
    elif way == "variable":
        estate.apply(cwd="a", env={variable: "../part/app"}).ok()
    else:
        mapped = [f"{flag}-map", f"{remote}={box.project}/part"]
        estate.apply(*([flag, "../part//app"] if way == "flag" else mapped), cwd="a").ok()
    assert estate.writers() == {"a": OLD}


def test_why_says_which_source_it_read(box):
    box.put("terraform", OLD, NEW)
    box.put("terragrunt", "1.0.6")
    unit = 'terraform_binary = "terraform"\nterraform { source = "%s" }'
    box.write({"part/main.tf": requires("< 1.6"), "own/main.tf": requires("> 1.6")})
    box.write({"a/terragrunt.hcl": unit % "../own", "b/terragrunt.hcl": unit % "tfr:///a/b/c"})
    told = box.tenv("why", "tg", "--", "plan", "--source", "../part", cwd="a").ok().out
    assert f"Terraform {OLD}" in told and "own/main.tf" not in told and "note" not in told
    box.write({"own/main.tf": requires(OLD), "part/main.tf": requires(">= 1.0")})
    assert box.version_of("terraform", cwd="a", env={"TG_SOURCE": "../part"}).endswith(OLD)
    assert "the source from terragrunt.hcl:2 is remote, so its" in box.tenv("why", cwd="b").ok().out
    assert "remote" not in box.run("terraform", "apply", cwd="b").ok().err


def test_another_source_never_moves_a_locked_unit_and_is_never_saved(box):
    box.put("terraform", OLD, NEW)
    box.put("terragrunt", "1.0.6")
    box.write({"a/terragrunt.hcl": "", "part/main.tf": requires("< 1.6")})
    box.write({"tenv.lock": lock_text(a=f"terraform {NEW}")})
    assert box.version_of("terraform", cwd="a", env={"TG_SOURCE": "../part"}).endswith(NEW)
    settle()
    box.run(
        "terragrunt", "plan", "--source", "git::https://hunter2@example.invalid/m", cwd="a"
    ).ok()
    saved = [path.read_bytes() for path in box.home.rglob("*") if "decisions" in path.parent.parts]
    assert not any(b"hunter2" in each for each in saved)


@pytest.mark.parametrize(
    ("version", "arguments", "env"),
    [
        ("0.85.1", [], {}),
        ("0.85.1", [], {"TG_EXPERIMENTAL_ENGINE": "1"}),
        ("1.0.6", [], {}),
        ("1.0.6", ["--experiment", "iac-engine"], {}),
        ("1.0.6", ["--no-engine"], {"TG_EXPERIMENTAL_ENGINE": "true"}),
    ],
)
def test_why_says_where_an_engine_block_s_plugin_picks_the_binary(box, version, arguments, env):
    Estate(box, version)
    plugin = write_program(box.top / "plugin", f"#!/bin/sh\ntouch {box.top}/started\n")
    unit = f'terraform_binary = "tofu"\nengine {{ source = "{plugin}" }}'
    box.write({"a/terragrunt.hcl": unit, "a/main.tf": MODULE})
    box.run("terragrunt", "plan", *arguments, cwd="a", env=env)
    told = box.tenv("why", "tg", "--", "plan", *arguments, cwd="a", env=env).ok().out
    said = "the engine block at terragrunt.hcl:2 hands the run to a plugin" in told
    assert (
        said
        == (box.top / "started").exists()
        == (bool(env or arguments) and "--no-engine" not in arguments)
    )
    assert (
        "a plugin picks the binary for the engine block at a/terragrunt.hcl:2"
        in box.tenv("check").ok().err
    )
