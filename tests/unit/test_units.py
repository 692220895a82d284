"""What a Terragrunt unit says, asked in process."""

import json

import pytest
from support.asking import answer, lock_text, outcome
from support.box import requires, write_program

from tenv.hcl.scanner import UnknownValueError
from tenv.project.terragrunt.unit import Unit
from tenv.resolve.context import Context
from tenv.resolve.inputs import units
from tenv.resolve.root import Root
from tenv.resolve.terragrunt import own_call
from tenv.world import World

INCLUDE = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
UNKNOWN = "${get_aws_account_id()}"


@pytest.fixture
def box(bare):
    bare.put("terraform", "1.5.7", "1.6.6", "1.9.8")
    bare.put("tofu", "1.9.1")
    bare.put("terragrunt", "0.85.1", "1.0.6", "1.1.4")
    return bare


def generate(path, contents, settings='if_exists = "overwrite"', label="g"):
    return (
        f'generate "{label}" {{\npath = "{path}"\ncontents = <<E\n{contents}\nE\n{settings}\n}}\n'
    )


def constraint(expression):
    return f"terraform_version_constraint = {expression}\n"


def unit_of(box, env=None):
    return Unit(World(env or {}), str(box.project / "a" / "terragrunt.hcl"))


CASES = {
    "a source chosen with &&": {
        "a/terragrunt.hcl": 'locals { s = get_env("S", "prod") }\nterraform {\n'
        'source = local.s != "dev" && length(local.s) > 3 ? "../old" : "../new"\n}',
        "old/v.tf": requires("1.5.7"),
    },
    "an include chosen with fileexists": {
        "a/terragrunt.hcl": 'include { path = fileexists("own.hcl") ? "own.hcl" : "../root.hcl" }',
        "root.hcl": constraint('"1.5.7"'),
    },
    "yaml beside the included file": {
        "root.hcl": constraint('yamldecode(file("versions.yaml")).terraform'),
        "versions.yaml": "account: 012345678901\nterraform: 1.5.7\n",
        "a/versions.yaml": "terraform: 1.6.6\n",
    },
    "try past a missing file": {
        "root.hcl": constraint('try(read_terragrunt_config("env.hcl").locals.v, "1.5.7")'),
    },
    "a stack's values": {
        "root.hcl": constraint('try(values.version, "1.6.6")'),
        "a/terragrunt.values.hcl": 'version = "1.5.7"',
    },
    "generated": {"root.hcl": generate("v.tf", requires('${"1.5"}.7'))},
    "generated beside what is unknown": {
        "root.hcl": generate("v.tf", f'provider "p" {{ id = "{UNKNOWN}" }}\n' + requires("1.5.7")),
    },
    "generated from a template": {
        "root.hcl": 'generate "g" {\npath = "v.tf"\n'
        'contents = templatefile("v.tpl", { v = "1.5.7", id = get_aws_account_id() })\n}',
        "v.tpl": requires("${v}") + 'provider "p" { id = "${id}" }',
    },
    "generated json": {
        "root.hcl": 'generate "g" {\npath = "v.tf.json"\n'
        'contents = jsonencode({ terraform = { required_version = "< 1.6" } })\n}',
    },
    "generate as an attribute": {
        "root.hcl": 'generate = read_terragrunt_config("../common.hcl").generate',
        "common.hcl": generate("v.tf", requires("1.5.7")),
    },
    "a generated override": {
        "root.hcl": generate("v_override.tf", requires("1.5.7")),
        "a/v.tf": requires("1.6.6"),
    },
    "a generated file hides the module's": {
        "root.hcl": generate("v.tf", "") + constraint('"1.5.7"'),
        "a/v.tf": requires("1.6.6"),
    },
    "skipped": {
        "root.hcl": generate("v.tf", requires("1.6.6"), 'if_exists = "skip"'),
        "a/v.tf": requires("1.5.7"),
    },
    "disabled": {
        "root.hcl": generate("v.tf", requires("1.6.6"), "disable = 1 < 2"),
        "a/v.tf": requires("1.5.7"),
    },
    "the unit's block replaces the include's": {
        "root.hcl": generate("v.tf", requires("1.6.6")),
        "a/terragrunt.hcl": INCLUDE + generate("w.tf", requires("1.5.7")),
    },
    "a generated pin": {
        "root.hcl": generate(".terraform-version", "1.5.7"),
        ".opentofu-version": "1.9.1",
        "a/.terraform-version": "1.6.6",
    },
    "a generated .tool-versions": {"root.hcl": generate(".tool-versions", "terraform 1.5.7")},
    "autoinclude": {
        "a/terragrunt.hcl": constraint('"1.6.6"'),
        "a/terragrunt.autoinclude.hcl": constraint('"1.5.7"'),
    },
}


@pytest.mark.parametrize("case", CASES)
def test_what_decides_the_version(box, case):
    box.write({"a/terragrunt.hcl": INCLUDE} | CASES[case])
    assert outcome(box, "terraform apply", cwd="a") == "terraform 1.5.7"
    found = answer(box, "terraform apply", cwd="a")
    assert found.warnings + found.notices == ()


def test_a_generated_constraint_is_placed_in_its_block(box):
    box.write({"a/terragrunt.hcl": INCLUDE, "root.hcl": generate("v.tf", requires("1.4.0"))})
    assert 'required_version "1.4.0" at <project>/root.hcl:5' in outcome(box, "terraform", cwd="a")


@pytest.mark.parametrize(
    "root",
    [
        generate("v.tf", requires(UNKNOWN)),
        generate("v.tf", UNKNOWN),
        generate(UNKNOWN, ""),
        generate("v.tf", requires("1.5.7"), f'disable = "{UNKNOWN}" == "1"'),
        generate("v.tf", requires("1.5.7"), 'if_exists = "skip"')
        + 'terraform { source = "git::x" }',
        generate(".terraform-version", UNKNOWN),
        constraint('try(run_cmd("x"), "1.5.7")'),
        constraint('can(dependency.d.outputs.o) ? "1.5.7" : "1.6.6"'),
    ],
)
def test_what_is_unknown_is_warned_of_before_a_write(box, root):
    box.write({"a/terragrunt.hcl": INCLUDE, "root.hcl": root})
    found = answer(box, "terraform apply", cwd="a")
    assert str(found.choice.version) == "1.9.8"
    assert any("root.hcl:" in warning for warning in found.warnings)


def test_a_provider_s_settings_are_not_evaluated(box):
    provider = 'provider "p" {\n  token = "${get_env("TOKEN")}"\n}'
    box.write({"a/terragrunt.hcl": generate("p.tf", provider)})
    world = World({"TOKEN": "x"})
    found = Unit(world, str(box.project / "a/terragrunt.hcl")).generated_files()
    assert found["p.tf"].body((b"required_version",)) is None
    assert "TOKEN" not in {subject for _, subject in world.record}


@pytest.mark.parametrize(
    "text",
    [
        constraint('{ a = 1 }[get_env("TOKEN")]'),
        constraint('file(get_env("TOKEN"))'),
        constraint('get_env(file("token"))'),
        constraint('find_in_parent_folders(get_env("TOKEN"))'),
        constraint('yamldecode("[${file("token")}")'),
        constraint('tonumber(file("token"))'),
        'include { path = get_env("TOKEN") }',
        generate(".terraform-version", '${get_env("TOKEN")}'),
        generate("v.tf", requires('${get_env("TOKEN")}')),
    ],
)
def test_no_message_holds_a_value_from_a_variable_or_a_file(box, text):
    box.write({"a/terragrunt.hcl": text, "a/token": "s3cret"})
    found = answer(box, "terraform apply", cwd="a", env={"TOKEN": "s3cret"})
    said = f"{found.refusal} {found.warnings} {found.notices}"
    assert "terragrunt.hcl:" in said and "s3cret" not in said


@pytest.mark.parametrize(
    "expression",
    [
        "[for a in local.l : [for b in local.l : [for c in local.l : [for d in local.l : 1]]]]",
        'replace(local.long, "", local.long)',
        'replace(local.long, "/a/", "$0${local.long}")',
        'join(local.long, split("", local.long))',
        'indent(999999999999, "\\n")',
        'regex("(a*)*b", local.long)',
        'regex("a*a*a*a*a*b", local.long)',
        "jsonencode(local.d9)",
        "flatten(local.d9)",
        "true ? local.d9 : []",
        "try(" * 40 + "[][0]" + ")" * 40,
        'jsonencode(yamldecode(file("laughs.yaml")))',
        'yamldecode(replace(local.long, "a", "["))',
        'file("large")',
    ],
    ids=lambda text: text[:40],
)
def test_a_bomb_ends(box, expression):
    shared = "".join(f"d{n + 1} = [{f'local.d{n},' * 9}]\n" for n in range(9))
    start = f'l = split("", "{"a" * 99}")\nlong = "{"a" * 9999}"\nd0 = [1]\n'
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
    box.write({"a/laughs.yaml": f"a0: &a0 x\n{laughs}", "a/large": "a" * 2_000_000})
    box.write(
        {"a/terragrunt.hcl": f"locals {{\n{start}{shared}}}\nterraform_binary = {expression}"}
    )
    with pytest.raises(UnknownValueError, match="could not be evaluated") as raised:
        unit_of(box).terraform_binary()
    assert "it is not a string" not in str(raised.value)


def test_to_ask_again_gives_the_same_answer(box):
    box.write({"a/v.yaml": "binary: tofu\n" + "# a comment\n" * 20_000})
    box.write({"a/terragrunt.hcl": 'terraform_binary = yamldecode(file("v.yaml")).binary'})
    unit = unit_of(box)
    assert {unit.terraform_binary()[0] for _ in range(9)} == {"tofu"}


def test_each_member_of_remote_state_is_evaluated_alone(box):
    config = f'bucket = "b-{UNKNOWN}"\nkey = "${{path_relative_to_include()}}.tfstate"\n'
    config += 'encrypt = true\nendpoints = { s3 = "u" }\n'
    root = f'remote_state {{\nbackend = "s3"\nconfig = merge({{\n{config}}})\n}}'
    box.write({"a/terragrunt.hcl": INCLUDE, "root.hcl": root})
    state = unit_of(box).remote_state()
    assert (state.backend, state.names()) == ("s3", ["bucket", "encrypt", "endpoints", "key"])
    assert [state.text(name) for name in ("key", "encrypt", "none")] == ["a.tfstate", "true", None]
    assert (state.value("endpoints"), state.text("endpoints", "s3")) == ({"s3": "u"}, "u")
    assert state.may_have("bucket", "b-1") and not state.may_have("bucket", "c-1")
    with pytest.raises(UnknownValueError, match=r"remote_state\.bucket at .*root\.hcl:1"):
        state.text("bucket")


@pytest.mark.parametrize(
    ("files", "env", "engine"),
    [
        ({}, {}, "tofu 1.9.1"),
        ({".terragrunt-version": "1.1.4"}, {}, "tofu 1.9.1"),
        ({".terragrunt-version": "1.0"}, {}, "terraform 1.9.8"),
        ({"tenv.lock": lock_text(a="terragrunt 1.0.6, terraform 1.9.8")}, {}, "terraform 1.9.8"),
        ({}, {units.AUTOINCLUDE_VARIABLE: "0"}, "terraform 1.9.8"),
    ],
)
def test_an_autoinclude_counts_only_for_a_terragrunt_that_reads_it(box, files, env, engine):
    box.write(files | {"a/terragrunt.hcl": 'terraform_binary = "terraform"'})
    box.write({"a/terragrunt.autoinclude.hcl": 'terraform_binary = "tofu"'})
    assert outcome(box, "tf plan", cwd="a", env=env) == engine


@pytest.mark.parametrize(
    "line", ["run --all plan", "run-all plan", "plan -a", "stack run plan", "run --filter x plan"]
)
def test_a_run_over_many_units_heeds_their_constraints(box, line):
    box.write({"live/root.hcl": 'terragrunt_version_constraint = "< 1.1"'})
    box.write({"live/a/terragrunt.hcl": INCLUDE, "live/a/.terragrunt-cache/terragrunt.hcl": "x"})
    assert outcome(box, f"terragrunt {line}") == "terragrunt 1.0.6"
    box.write({"live/b/terragrunt.hcl": 'terragrunt_version_constraint = "< 1.0"'})
    assert outcome(box, f"terragrunt {line}") == "terragrunt 0.85.1"
    assert outcome(box, "terragrunt hcl fmt") == "terragrunt 1.1.4"


def test_units_that_disagree_get_a_notice_since_a_filter_may_part_them(box):
    for name, wanted in (("a", "< 1.0"), ("b", ">= 1.0")):
        box.write({f"{name}/terragrunt.hcl": f'terragrunt_version_constraint = "{wanted}"'})
    found = answer(box, "terragrunt run --all plan")
    assert not found.refusal and "no Terragrunt fits all the units" in found.notices[0]


def test_a_stack_that_is_not_generated_yet_heeds_the_root_file(box):
    box.write({"root.hcl": 'terragrunt_version_constraint = "< 1.1"', "s/terragrunt.stack.hcl": ""})
    assert outcome(box, "terragrunt stack generate", cwd="s") == "terragrunt 1.0.6"


@pytest.mark.parametrize(
    ("program", "is_own"),
    [
        ("/usr/bin/tofu", True),
        ("./bin/terraform_1.5.7", True),
        ("tofu", False),
        ("./wrap.sh", False),
        ("./shim/tofu", False),
    ],
)
def test_whether_a_unit_runs_an_engine_of_its_own(box, program, is_own):
    box.write({"terragrunt.hcl": f'terraform_binary = "{program}"'})
    write_program(box.project / "shim/tofu", "# The tenv-iac launcher")
    found = own_call.own_program(Root(Context(World({}), str(box.root)), str(box.project)))
    assert (found and found[0]) == (program if is_own else None)


def backend(key, bucket):
    return f'terraform {{\nbackend "s3" {{\nbucket = "{bucket}"\nkey = "{key}"\n}}\n}}'


@pytest.mark.parametrize(
    ("key", "written"),
    [
        ("${path_relative_to_include()}.tfstate", "x/app.tfstate"),
        ("org/${path_relative_to_include()}/state", "org/x/app/state"),
        ('${replace(path_relative_to_include(), "/", "-")}', "x-app"),
    ],
)
@pytest.mark.parametrize("bucket", ["", UNKNOWN])
def test_a_dependency_is_found_by_its_backend(box, key, written, bucket):
    for stage in ("dev", "prod"):
        config = f'{{ bucket = "{stage}-{bucket}", key = "{key}" }}'
        box.write({f"{stage}/root.hcl": f'remote_state {{\nbackend = "s3"\nconfig = {config}\n}}'})
        box.write({f"{stage}/{name}/terragrunt.hcl": INCLUDE for name in ("app", "x", "x/app")})
    box.write({".terraform-version": "1.9.8", "prod/x/app/.opentofu-version": "1.9.1"})
    box.write({"../cache/123/backend.tf": backend(written, "prod-1" if bucket else "prod-")})
    env = {units.LAUNCH_VARIABLE: str(box.project), "TG_TF_PATH": "tf"}
    assert outcome(box, "tf output", cwd="../cache/123", env=env) == "tofu 1.9.1"

    box.write({"prod/x/app/.opentofu-version": "1.8.0"})
    found = answer(box, "tf output", cwd="../cache/123", env=env)
    assert not found.refusal and "OpenTofu 1.8.0 is not installed" in found.warnings[0]
    found = answer(box, "tf output", cwd="../cache/123", env=env | {"TENV_AUTO_INSTALL": "true"})
    assert found.may_install and str(found.choice.version) == "1.8.0"


def manifest(*entries):
    names = ("Key", "Source", "Dir", "Version")
    return json.dumps({"Modules": [dict(zip(names, each, strict=False)) for each in entries]})


FETCHED = ("m", "registry.terraform.io/a/b/c", ".terraform/modules/m", "2.1.0")


@pytest.mark.parametrize(
    ("call", "entries", "version"),
    [
        ('source = "a/b/c"\nversion = "~> 2.0"', [FETCHED], "1.6.6"),
        ('source = "a/b/c"', [("m.n", "./n", ".terraform/modules/m/n"), FETCHED], "1.5.7"),
        ('source = "github.com/a/b?ref=1"', [("m", "git::https://github.com/a/b.git?ref=1", FETCHED[2])], "1.6.6"),
        ('source = "git@h:a/b.git//x"', [("m", "git::ssh://git@h/a/b.git//x", FETCHED[2])], "1.6.6"),
        ('source = "github.com/a/b?ref=2"', [("m", "git::https://github.com/a/b.git?ref=1", FETCHED[2])], "1.9.8"),
        ('source = "a/b/c"\nversion = "3.0.0"', [FETCHED, ("m.n", "./n", ".terraform/modules/m/n")], "1.9.8"),
        ('source = "a/b/d"', [FETCHED], "1.9.8"),
        ('source = "a/b/c"', [("gone", *FETCHED[1:])], "1.9.8"),
        ('source = "a/b/c"', [(*FETCHED[:2], "deleted")], "1.9.8"),
    ],
)  # fmt: skip
def test_fetched_modules_narrow_a_range_unless_stale(box, call, entries, version):
    box.write(
        {
            "main.tf": f'module "m" {{\n{call}\n}}',
            ".terraform/modules/modules.json": manifest(("", "", "."), *entries),
            ".terraform/modules/m/v.tf": requires("< 1.7") + 'module "n" { source = "./n" }',
            ".terraform/modules/m/n/v.tf": requires("< 1.6"),
        }
    )
    assert outcome(box, "terraform plan") == f"terraform {version}"


def test_fetched_modules_cause_no_conflict_and_leave_a_lock_alone(box):
    box.write({"main.tf": 'module "m" { source = "a/b/c" }', "d/m/v.tf": requires("< 1.7")})
    box.write({"d/modules/modules.json": manifest((*FETCHED[:2], "d/m"))})
    env = {"TF_DATA_DIR": "d"}
    assert outcome(box, "terraform plan", env=env) == "terraform 1.6.6"
    box.write({"tenv.lock": lock_text(**{".": "terraform 1.9.8"})})
    assert outcome(box, "terraform plan", env=env) == "terraform 1.9.8"
    (box.project / "tenv.lock").unlink()
    box.write({"v.tf": requires("> 1.8")})
    assert outcome(box, "terraform init -upgrade", env=env) == "terraform 1.9.8"
