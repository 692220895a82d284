"""Constraints, as each tool loads them."""

import json

import pytest
from support.binaries import WINDOWS
from support.box import requires
from support.estates import calls


@pytest.fixture(autouse=True)
def _installed(box):
    box.put("terraform", "1.4.6", "1.5.7", "1.6.6", "1.9.8", "1.10.0", "1.10.5", "1.11.0-rc1")
    box.put("tofu", "1.8.3", "1.11.5", "1.12.6", "1.13.9")


DECOYS = r"""
# terraform { required_version = "1.4.6" }
// terraform { required_version = "1.4.6" }
/* terraform {
     required_version = "1.4.6" } */
locals {
  a = <<-EOT
    }
    terraform { required_version = "1.4.6" }
    NOT_EOT
  EOT
  b = "${f("}")} $${ \" %{ if x }{%{ endif }"
  terraform { required_version = "1.4.6" }
}
terraform {
  backend "x" { required_version = "1.4.6" }
  required_version = /* here */ "1.6.6" # at last
}
"""
OLD_SYNTAX = r"""
variable "x" { default = "${replace(var.y, \"a\", "{}")}" }
"terraform" = {
  required_version = "1.5.7",
}
"""
LANGUAGE = 'language {\n  compatible_with {\n    opentofu = "< 1.13"\n    other = "9"\n  }\n}\n'

CASES = {
    "override": ({"versions.tf": requires("1.5.7"), "x_override.tf": requires("1.9.8")}, "1.9.8"),
    "last override": (
        {"a_override.tf": requires("1.5.7"), "override.tf": requires("1.9.8")},
        "1.9.8",
    ),
    "several blocks": ({"a.tf": requires("< 1.10") + requires("!= 1.9.8")}, "1.6.6"),
    "child": (
        {
            "v.tf": requires(">= 1.5") + calls("./m"),
            "m/v.tf": requires("< 1.10.0"),
            "examples/v.tf": requires("1.4.6"),
        },
        "1.9.8",
    ),
    "cycle": (
        {"v.tf": calls("./m"), "m/v.tf": requires("< 1.6") + calls("../") + calls("./", "s")},
        "1.5.7",
    ),
    "overridden source": (
        {"v.tf": calls("./m"), "m/v.tf": requires("1.4.6"), "override.tf": calls("acme/m/aws")},
        "1.10.5",
    ),
    "twin": ({"v.tf": requires(">= 1.10"), "v.tofu": requires("~> 1.8.0")}, "1.10.5"),
    "decoys": (
        {"v.tf": DECOYS, "broken.tf": 'x "${ required_version <<E\n', ".v.tf": requires("1.4.6")},
        "1.6.6",
    ),
    "0.11": ({"v.tf": OLD_SYNTAX}, "1.5.7"),
    "escapes": ({"v.tf": requires(r"\u003c 1.6")}, "1.5.7"),
    "json array": (
        {"v.tf.json": json.dumps({"terraform": [{}, {"required_version": "< 1.6"}]})},
        "1.5.7",
    ),
    "json child": (
        {"v.tf.json": '{"module": {"m": {"source": ".\\/m"}}}', "m/v.tf": requires("1.6.6")},
        "1.6.6",
    ),
    "include": (
        {
            "../estate.hcl": 'terraform_version_constraint = "~> 1.6.0"',
            "terragrunt.hcl": 'include { path = find_in_parent_folders("estate.hcl") }',
        },
        "1.6.6",
    ),
    "unit beats include": (
        {
            "../root.hcl": 'terraform_version_constraint = "1.6.6"',
            "terragrunt.hcl": 'include "r" { path = "../root.hcl" }\nterraform_version_constraint = "1.5.7"',
        },
        "1.5.7",
    ),
    "unmerged include": (
        {
            "../root.hcl": 'locals { v = "1.5.7" }\nterraform_version_constraint = "1.6.6"',
            "terragrunt.hcl": 'include "r" {\npath = "../root.hcl"\nmerge_strategy = "no_merge"\n}',
        },
        "1.10.5",
    ),
    "exposed locals": (
        {
            "../env.hcl": 'locals { all = { prod = "1.5.7", dev = run_cmd("x") } }',
            "../root.hcl": 'locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")) }',
            "terragrunt.hcl": 'include "r" {\nexpose = true\npath = "${dirname(find_in_parent_folders("env.hcl"))}/root.hcl"\n}\n'
            'terraform_version_constraint = include.r.locals.env.locals.all[get_env("STAGE", "prod")]',
        },
        "1.5.7",
    ),
    "more functions": (
        {
            "../x/1.hcl": 'terraform_version_constraint = format("= %s", join(".", ["1", "5", 7]))',
            "terragrunt.hcl": 'include { path = try(abspath("${get_original_terragrunt_dir()}/../x/1.hcl"), "") }',
        },
        "1.5.7",
    ),
    "unit in json": (
        {
            "../root.hcl": 'terraform_version_constraint = "1.6.6"',
            "terragrunt.hcl.json": json.dumps(
                {"include": {"r": {"path": '${find_in_parent_folders("root.hcl")}'}}}
            ),
        },
        "1.6.6",
    ),
    "local source": (
        {
            "../.git/HEAD": "",
            "../modules/app/v.tf": requires("< 1.10") + calls("../base"),
            "../modules/base/v.tf": requires("!= 1.9.8"),
            "terragrunt.hcl": 'terraform { source = "${get_repo_root()}/modules//app" }',
        },
        "1.6.6",
    ),
    "source beside the unit": (
        {
            "src/v.tf": requires("1.5.7"),
            "terragrunt.hcl": 'terraform { source = "${get_terragrunt_dir()}/src" }',
        },
        "1.5.7",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_terraform_s_constraints(box, case):
    files, expected = CASES[case]
    (box.project / "root").mkdir()
    box.write(files, box.project / "root")
    if not WINDOWS:
        (box.project / "root/.#v.tf").symlink_to("someone@somewhere")
    (box.project / "root/directory.tf").mkdir()
    assert box.version_of("terraform", cwd="root") == f"Terraform v{expected}"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"v.tf": requires(">= 1.10"), "v.tofu": requires("~> 1.8.0")}, "1.8.3"),
        ({"v.tf.json": '{"terraform": {"required_version": "< 1.12"}}', "v.tofu": ""}, "1.11.5"),
        ({"v.tf": requires("~> 1.8.0")}, "1.8.3"),
        ({"v.tf": requires("~> 1.8.0") + LANGUAGE}, "1.12.6"),
        ({"v.tofu": requires("< 1.9"), "override.tofu": requires("> 1.10")}, "1.11.5"),
    ],
)
def test_opentofu_s_constraints(box, files, expected):
    box.write(files)
    assert box.version_of("tofu") == f"OpenTofu v{expected}"


def test_what_cannot_be_evaluated_is_not_run_and_gets_a_notice(box):
    box.write({"terragrunt.hcl": '\nterraform_version_constraint = run_cmd("touch", "ran")'})
    assert box.run("terraform", "plan") == (
        0,
        "Terraform v1.10.5\nplan\n",
        "tenv: terraform_version_constraint at terragrunt.hcl:2 could not be evaluated "
        "(it calls run_cmd(), which tenv does not run)\n",
    )
    assert not (box.project / "ran").exists()


@pytest.mark.parametrize(
    "expression",
    [
        "local.a",
        "local.b9",
        "(" * 500 + ")" * 500,
        'read_terragrunt_config("terragrunt.hcl").locals.c',
        '"${',
        'get_env("\\ud800")',
    ],
)
def test_endless_expressions_end(box, expression):
    doubling = "".join(f'b{n + 1} = "{("${local.b%d}" % n) * 9}"\n' for n in range(9))  # noqa: UP031
    own = 'c = read_terragrunt_config("terragrunt.hcl").locals.c'
    text = f'locals {{\na = local.a\nb0 = "xx"\n{doubling}{own}\n}}\n'
    box.write({"terragrunt.hcl": f"{text}terraform_version_constraint = {expression}"})
    assert "could not be evaluated" in box.run("terraform", "plan").ok().err


def test_a_bad_or_impossible_constraint_is_an_error_with_its_place(box):
    box.write({"v.tf": requires("~>")})
    box.run("terraform").refused("v.tf:2: required_version '~>' is not a version constraint")
    box.write({"v.tf": requires("> 1.9"), "w.tf": requires("!= 1.0.0"), "x.tf": requires("< 1.6")})
    assert "w.tf" not in box.run("terraform").refused("v.tf:2", "x.tf:2").err
    box.write({"v.tf": requires(">= 1.5.0-beta1"), "x.tf": ""})
    box.run("terraform").refused("a pre-release is not allowed")


def test_broken_json_is_the_engine_s_to_report_but_gets_a_notice(box):
    box.write({"v.tf.json": '{"terraform":\n{"required_version": "1.5.7",}}'})
    assert (
        "v.tf.json:2 is not valid JSON, so it was not read" in box.run("terraform", "plan").ok().err
    )


def test_a_value_from_the_environment_is_not_shown(box):
    box.write({"terragrunt.hcl": 'terraform_version_constraint = get_env("TOKEN")'})
    assert (
        "s3cret"
        not in box.run("terraform", env={"TOKEN": "s3cret"}).refused("terragrunt.hcl:1").err
    )


def test_terragrunt_s_own_constraint(box):
    box.put("terragrunt", "0.67.16", "0.85.1", "1.0.6")
    box.write({"root.hcl": 'terragrunt_version_constraint = "< 1.0"'})
    box.write({"a/terragrunt.hcl": 'include "root" { path = find_in_parent_folders("root.hcl") }'})
    assert box.version_of("terragrunt", "--version", cwd="a") == "Terragrunt v0.85.1"
    box.write({".terragrunt-version": "0.67"})
    assert box.version_of("terragrunt", "--version", cwd="a") == "Terragrunt v0.67.16"


@pytest.mark.parametrize("marker", [".git/HEAD", "README"])
def test_terramate_s_constraint_is_at_the_project_s_root(box, marker):
    box.put("terramate", "0.9.5", "0.17.2", "0.18.0-rc1")
    box.write({marker: "", "stacks/a/stack.tm.hcl": "stack {}"})
    box.write({"terramate.tm": 'terramate {\n  required_version = "~> 0.9.0"\n}'})
    assert box.version_of("terramate", cwd="stacks/a") == "Terramate v0.9.5"


@pytest.mark.parametrize("name", ["atmos.yaml", ".atmos.yaml", "atmos.d/version.yaml"])
def test_atmos_s_constraint(box, name):
    box.put("atmos", "1.201.0", "1.210.0", "1.233.2")
    text = "base: !env X\r\nversion:\r\n  constraint:\r\n    require: '>= 1.201, < 1.230' # é\r\n"
    box.write({name: text.encode("utf-16"), "stacks/a.yaml": ""})
    assert box.version_of("atmos", cwd="stacks") == "Atmos v1.210.0"
    box.write({"elsewhere/atmos.yaml": "version: {constraint: {require: 1.201}}"})
    assert box.version_of("atmos", env={"ATMOS_CLI_CONFIG_PATH": "elsewhere"}) == "Atmos v1.201.0"
    assert box.version_of("atmos", "--config-path", "elsewhere") == "Atmos v1.201.0"
    box.write({name: "version:\n  constraint:\n    require:\xa01.201\n"})
    box.run("atmos").refused(f"{name}:3: version.constraint is not a mapping")
    box.write({name: "version:\n  constraint: [\n"})
    box.run("atmos").refused(f"{name}:3: not valid YAML")


def test_a_fetched_module_shows_in_why_and_never_moves_the_lock(box, site):
    site.publish("terraform", "1.5.7")
    site.publish("terraform", "1.10.5")
    entry = {"Key": "m", "Source": "registry.terraform.io/a/b/c", "Dir": ".terraform/modules/m"}
    box.write(
        {
            "tenv.toml": 'engine = "terraform"',
            "main.tf": requires(">= 1.5") + 'module "m" { source = "a/b/c" }',
            ".terraform/modules/modules.json": json.dumps({"Modules": [entry]}),
            ".terraform/modules/m/v.tf": requires("< 1.6"),
        }
    )
    assert box.version_of("terraform") == "Terraform v1.5.7"
    assert '"< 1.6" at .terraform/modules/m/v.tf:2' in box.tenv("why").ok().out
    box.tenv("lock").ok()
    assert 'terraform = "1.10.5"' in box.read("tenv.lock")
    box.tenv("check").ok()

    (box.project / "tenv.lock").unlink()
    box.write({".terraform/modules/modules.json": "{"})
    assert "modules.json is damaged" in box.run("terraform", "plan").ok().err
