"""Locals count wherever an engine evaluates them before it plans."""

import json

import pytest
from support.binaries import posix_only, real
from support.box import requires
from support.states import state

CALL = 'module "m" {\n  count  = 1\n  source = %s\n}\n'


@pytest.fixture(autouse=True)
def _installed(box):
    box.put("tofu", "1.9.1", "1.11.5")
    box.write({"mods/m/main.tf": requires("< 1.10")})


@posix_only
@pytest.mark.parametrize(
    "files",
    [
        {"main.tf": CALL % '"${local.at}/m"', "l.tf": 'locals { at = "./mods" }'},
        {"main.tf": CALL % '"${path.module}/mods/m"'},
        {"main.tf": CALL % "local.m", "l.tf": 'locals {\n  up = "."\n  m = format("%s/mods/m", local.up)\n}'},
        {"main.tf": CALL % "local.m", "l.tf": 'locals { m = "./none" }', "override.tf": 'locals { m = "./mods/m" }'},
        {"main.tf": CALL % "local.m", "l.tf": 'locals { m = "./none" }', "l.tofu": 'locals { m = "./mods/m" }'},
        {"main.tf.json": json.dumps({"module": {"m": {"source": "${local.m}"}}}), "l.tf": 'locals { m = "./mods/m" }'},
    ],
)  # fmt: skip
def test_a_source_from_locals_leads_to_the_module_s_constraint(box, files):
    box.write(files)
    assert box.version_of("tofu", "init") == "OpenTofu v1.9.1"
    assert "Unsupported OpenTofu Core version" in box.run(real("tofu", "1.11.5"), "init").err
    box.run(real("tofu", "1.9.1"), "init").ok()


def test_a_source_that_needs_a_variable_is_said_to_be_unread(box):
    box.write({"main.tf": CALL % '"${local.at}/m"', "l.tf": "locals { at = var.at }"})
    said = "main.tf:3 could not be evaluated (it needs a variable, so it was not read)"
    assert said in box.tenv("why", "tofu").ok().out and said in box.run("tofu", "apply").ok().err
    assert box.version_of("tofu", "plan") == "OpenTofu v1.11.5"


def test_a_fetched_module_s_source_and_version_may_be_locals(box):
    entry = {
        "Key": "m",
        "Source": "registry.opentofu.org/a/b/c",
        "Version": "2.0.1",
        "Dir": "mods/m",
    }
    box.write({".terraform/modules/modules.json": json.dumps({"Modules": [entry]})})
    call = 'module "m" {\n  source = local.s\n  version = local.v\n}\n'
    for wanted, version in (("~> 2.0", "1.9.1"), ("~> 3.0", "1.11.5")):
        box.write({"main.tf": f'{call}locals {{\n  s = "a/b/c"\n  v = "{wanted}"\n}}'})
        assert box.version_of("tofu") == f"OpenTofu v{version}"


@posix_only
def test_a_backend_s_setting_may_be_a_local(box):
    block = 'terraform {\n  backend "local" { path = "${local.name}.tfstate" }\n}\n'
    box.write({"main.tf": block, "l.tf": 'locals { name = lower("PROD") }'})
    box.write({"prod.tfstate": state("1.9.1")})
    assert box.version_of("tofu") == "OpenTofu v1.9.1"
    box.run(real("tofu", "1.9.1"), "init").ok()
    assert "null_resource.a" in box.run(real("tofu", "1.9.1"), "state", "list").ok().out
