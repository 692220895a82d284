"""Which directories are roots, asked in process."""

import pytest
from support.estates import UNIT, calls

from tenv.fleet.roots.finding import Tree
from tenv.project import globs, tree
from tenv.world import World

RESOURCE = 'resource "null_resource" "x" {}\n'
PROVIDER = 'provider "aws" {}\n'
EMPTY_BACKEND = 'terraform {\n  backend "s3" {}\n}\n'
BACKEND = 'terraform {\n  backend "s3" {\n    key = "x"\n  }\n}\n'


def source(text):
    return f"terraform {{\n  source = {text}\n}}\n"


def judged(box, files, keep=()):
    """The roots beside `prod`, and the reason for each other directory."""
    box.write({"prod/main.tf": RESOURCE} | files)
    scanned = Tree(World(box.env), str(box.project))
    found = scanned.roots([str(box.project / name) for name in keep])
    roots = {tree.relative(each, scanned.top) for each in found} - {"prod"}
    return roots, {tree.relative(d, scanned.top): why for d, why in scanned.left_out.items()}


FALSE_ROOTS = [
    ("modules/spare", {}, "lies among modules"),
    ("shared-modules/net/dns", {}, "lies among modules"),
    ("tests/setup", {}, "lies among modules or tests"),
    ("test/fixtures/one", {"test/fixtures/one/p.tf": PROVIDER}, "as the name fixtures shows"),
    ("templates/service", {}, "as the name templates shows"),
    ("{{ app }}/db", {"{{ app }}/db/b.tf": EMPTY_BACKEND}, "as the name {{ app }} shows"),
    ("lib/net", {"prod/net.tf": calls("../lib/net")}, "prod calls it as a module"),
    ("lib/net", {"prod/net.tf": calls("git::https://example.com/us/project.git//lib/net?ref=v1")}, "prod calls it"),
    ("lib/net", {"prod/terragrunt.hcl": source('"../lib//net"'), "lib/net/b.tf": EMPTY_BACKEND}, "source of the unit prod"),
    ("lib/net", {"prod/terragrunt.hcl": source('"git@example.com:us/project//lib/net"')}, "source of the unit prod"),
    ("lib/net", {"prod/terragrunt.hcl": source('run_cmd("x") ? "git::y" : "../lib//net"')}, "source of the unit prod"),
    ("parts", {"prod/terragrunt.hcl": 'generate "p" { contents = file("../parts/main.tf") }'}, "prod links to or copies"),
    ("parts", {"prod/terragrunt.hcl": 'x = file("${get_repo_root()}/parts/main.tf")'}, "prod links to or copies"),
]  # fmt: skip


@pytest.mark.parametrize(("directory", "files", "reason"), FALSE_ROOTS)
def test_false_roots(bare, directory, files, reason):
    roots, left_out = judged(bare, {f"{directory}/main.tf": RESOURCE} | files)
    assert roots == set() and reason in left_out[directory]


@pytest.mark.parametrize(("directory", "files", "_"), FALSE_ROOTS)
@pytest.mark.parametrize("sign", ["backend", "cloud", "state", "lock", "atlantis", "keep"])
def test_what_always_stays(bare, directory, files, _, sign):
    added = {
        "backend": {f"{directory}/z.tf": BACKEND},
        "cloud": {f"{directory}/z.tf": "terraform {\n  cloud {}\n}\n"},
        "state": {f"{directory}/terraform.tfstate": "{}"},
        "lock": {"tenv.lock": f'format = 1\n[roots]\n"{directory}" = {{ tofu = "1.9.1" }}\n'},
        "atlantis": {"atlantis.yaml": f"projects:\n- dir: './{directory}'\n"},
        "keep": {},
    }[sign]
    keep = [directory] if sign == "keep" else []
    roots, _ = judged(bare, {f"{directory}/main.tf": RESOURCE} | files | added, keep)
    assert roots == {directory}


@pytest.mark.parametrize(
    ("directory", "files"),
    [
        ("envs/test", {}),
        ("stages/network", {"stages/network/v.tf": 'variable "project" {}'}),
        ("root-modules/app", {}),
        ("examples/basic", {}),
        ("modules/app", {"modules/app/p.tf": PROVIDER}),
        ("modules/app", {"modules/app/prod.tfvars": ""}),
        ("modules/app", {"modules/app/b.tf": EMPTY_BACKEND}),
        ("templates/app", {"templates/app/b.tf": EMPTY_BACKEND}),
        ("templates/app", {"templates/app/.terraform.lock.hcl": ""}),
        ("net", {"prod/net.tf": calls("git::https://example.com/us/another.git//net")}),
        ("net", {"net/p.tf": PROVIDER, "prod/terragrunt.hcl": 'x = file("../net/p.tf")'}),
    ],
)
def test_look_alikes_are_kept(bare, directory, files):
    assert judged(bare, {f"{directory}/main.tf": RESOURCE} | files) == ({directory}, {})


def test_the_repository_is_known_by_its_remote(bare):
    bare.commit()
    bare.git("remote", "add", "origin", "git@example.com:fork/Platform.git")
    files = {"net/main.tf": RESOURCE, "prod/net.tf": calls("example.com/us/platform//net")}
    assert judged(bare, files) == (set(), {"net": "prod calls it as a module"})


def test_an_ignored_provider_lock_makes_no_root(bare):
    bare.commit()
    files = {"modules/a/main.tf": "", "modules/a/.terraform.lock.hcl": "", ".gitignore": "*.hcl"}
    assert judged(bare, files)[0] == set()


def test_a_folder_of_linked_files(bare):
    bare.write({"shared/provider.tf": PROVIDER, "shared/spare.tf": 'variable "x" {}', "prod/x": ""})
    try:
        (bare.project / "prod/provider.tf").symlink_to("../shared/provider.tf")
    except OSError:
        pytest.skip("links cannot be made here")
    assert judged(bare, {})[1] == {"shared": "it holds files that prod links to or copies"}


def test_a_stray_state_in_a_called_module_leaves_a_lock_current(bare):
    files = {"prod/net.tf": calls("../net"), "net/main.tf": "", "net/terraform.tfstate": "{}"}
    assert judged(bare, files | {"tenv.lock": "format = 1\n"})[0] == set()


def test_a_library_of_modules_keeps_them(bare):
    bare.write({"modules/a/main.tf": calls("../b"), "modules/b/main.tf": ""})
    assert Tree(World(bare.env), str(bare.project)).roots() == [str(bare.project / "modules/a")]


def test_the_templates_of_stacks(bare):
    stack = 'locals { top = "../.." }\nunit "a" { source = "${local.top}/parts/a" }\n'
    stack += 'stack "s" { source = "example.com/us/project//parts/s?ref=${values.ref}" }\n'
    files = {
        "live/eu/terragrunt.stack.hcl": stack,
        "parts/a/terragrunt.hcl": UNIT,
        "parts/s/terragrunt.stack.hcl": "",
        "units/unused/terragrunt.hcl": UNIT,
        "stacks/unused/terragrunt.stack.hcl": "locals { name = values.name }",
        "elsewhere/terragrunt.hcl": UNIT + "inputs = { name = values.name }",
        "modules/db/.boilerplate/terragrunt.hcl": UNIT,
        "live/broken/terragrunt.hcl": UNIT,
        "units/helm/terragrunt.hcl": 'inputs = { values = file("values.yaml") }',
        "units/generated/terragrunt.hcl": "inputs = { name = values.name }",
        "units/generated/terragrunt.values.hcl": 'name = "x"',
    }
    roots, left_out = judged(bare, files)
    assert roots == {"live/eu", "live/broken", "units/helm", "units/generated"}
    assert left_out["parts/a"] == "it is a template that the stack live/eu generates from"


def test_a_parent_with_files_for_its_units(bare):
    files = {"live/terragrunt.hcl": "", "live/common.tf": PROVIDER}
    files["live/a/terragrunt.hcl"] = "include { path = find_in_parent_folders() }"
    reason = "the unit live/a includes its terragrunt.hcl"
    assert judged(bare, files) == ({"live/a"}, {"live": reason})


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        ("old", {".", "a/old", "a/b/old"}),
        ("./old/", {".", "a/old", "a/b/old"}),
        ("old/*", {".", "old", "a/old", "a/b/old"}),
        ("*/old", {".", "old", "old/x", "a/b/old"}),
        ("**/old", {"."}),
        (".", {"old", "old/x", "a/old", "a/b/old"}),
    ],
)
def test_exclude_beats_a_backend_and_keep(bare, pattern, kept):
    files = {f"{name}/main.tf": BACKEND for name in (".", "old", "old/x", "a/old", "a/b/old")}
    roots, left_out = judged(bare, files | {"tenv.toml": f'\nexclude = ["{pattern}"]'}, ["old"])
    assert roots == kept and set(left_out.values()) == {"tenv.toml:2 excludes it"}


def test_many_wildcards_do_not_backtrack():
    assert not globs.matches("**/a/" * 40 + "b", "a/" * 80 + "c")


@pytest.mark.parametrize("module", ["modules/m", "vpc"])
@pytest.mark.parametrize(
    "fixture",
    [
        lambda path: {"tests/fixtures/x/main.tf": calls(path) + PROVIDER},
        lambda path: {"test/testdata/x/terragrunt.hcl": source(f'"{path}"')},
    ],
)
def test_a_library_s_module_is_a_root_though_a_fixture_calls_it(bare, module, fixture):
    bare.write({f"{module}/main.tf": RESOURCE} | fixture(f"../../../{module}"))
    scanned = Tree(World(bare.env), str(bare.project))
    assert scanned.roots() == [str(bare.project / module)]
    assert list(scanned.left_out.values()) == [
        f"it is a fixture or a template, as the name {name} shows"
        for name in ("fixtures", "testdata")
        if any(bare.project.glob(f"*/{name}"))
    ]
    assert judged(bare, {})[0] == set()  # beside a real root it stays a module
