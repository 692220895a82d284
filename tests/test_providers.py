"""`migrate` moves the engine, and leaves each provider at its version."""

import json
import re
import shutil

import httpx
import pytest
from support import backends, estates
from support.binaries import linux_only, real
from support.edited import snapshot
from support.states import HOSTS, backend, provider_lock, state

LOCK = ".terraform.lock.hcl"
NULL = {"hashicorp/null": "3.1.1"}
OLD, NEW = provider_lock("terraform", NULL), provider_lock("tofu", NULL, hashes=False)


@pytest.fixture
def project(box, site):
    estates.publish(site)
    box.write({".terraform-version": "1.5.7"})
    return box


def requiring(**sources):
    lines = "".join(f'{name} = {{ source = "{each}" }}\n' for name, each in sources.items())
    return f"terraform {{\nrequired_providers {{\n{lines}}}\n}}\n"


def locked(box, root="."):
    return re.findall(r'provider "(.*)" {\s*version *= "(.*)"', box.read(f"{root}/{LOCK}"))


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_only_providers_whose_address_changes_are_touched(project, encoding, line_end):
    def saved(engine, **options):
        kept = {"example.com/a/own": "1.0.0", "registry.terraform.io/a/spelled": "2.0.0"}
        text = provider_lock(engine, NULL | {"a/short": "1.2.3"}, **options)
        return (text + provider_lock("", kept)).replace("\n", line_end).encode(encoding)

    box = project
    box.write({"main.tf": requiring(short="a/short") + estates.calls("./m")})
    box.write({"m/main.tf": requiring(spelled="Registry.terraform.io/a/spelled")})
    box.write({LOCK: saved("terraform")})
    result = box.tenv("migrate", ".", "--to", "tofu").ok()
    assert (box.project / LOCK).read_bytes() == saved("tofu", hashes=False)
    assert "`tofu init` records the new ones" in result.err
    box.tenv("migrate", ".", "--to", "terraform").ok()
    assert (box.project / LOCK).read_bytes() == saved("terraform", hashes=False)


def test_a_provider_that_is_named_both_ways_keeps_its_version_in_both(project):
    project.write({"main.tf": 'resource "null_resource" "a" {}\n' + estates.calls("./m")})
    project.write({"m/main.tf": requiring(null="registry.terraform.io/hashicorp/null"), LOCK: OLD})
    project.tenv("migrate", ".", "--to", "tofu").ok()
    assert dict(locked(project)) == {f"{host}/hashicorp/null": "3.1.1" for host in HOSTS.values()}
    project.tenv("migrate", ".", "--to", "terraform").ok()
    assert project.read(LOCK).rstrip() == OLD.rstrip()


def test_an_entry_left_by_an_earlier_init_gives_way(project):
    stale = provider_lock("tofu", {"hashicorp/null": "3.3.0"})
    project.write({"main.tf": "", LOCK: stale + OLD})
    project.tenv("migrate", ".", "--to", "tofu").ok()
    assert locked(project) == [("registry.opentofu.org/hashicorp/null", "3.1.1")]


@pytest.mark.parametrize(("writer", "count"), [("terraform", 1), ("tofu", 2)])
def test_terraform_gets_an_entry_for_what_the_state_names(project, writer, count):
    project.write({"a/main.tf": "", f"a/{LOCK}": NEW, "a/.opentofu-version": "1.9.1"})
    project.write({"a/terraform.tfstate": state("1.9.1", writer)})
    project.tenv("migrate", "a", "--to", "terraform").ok()
    assert [version for _, version in locked(project, "a")] == ["3.1.1"] * count


@pytest.mark.parametrize("moving", ["a", "b", "ab"])
def test_a_linked_provider_lock_changes_only_for_the_roots_that_move(project, moving):
    project.write({"a/main.tf": "", "b/main.tf": "", f"a/{LOCK}": OLD})
    (project.project / "b" / LOCK).symlink_to(f"../a/{LOCK}")
    project.commit()
    project.tenv("migrate", *moving, "--to", "tofu").ok()
    for root in "ab":
        assert project.read(f"{root}/{LOCK}") == (NEW if root in moving else OLD)
    assert (project.project / "b" / LOCK).is_symlink() == (moving == "ab")


@pytest.mark.parametrize(
    "files",
    [
        {"main.tf": estates.calls("git::https://example.com/m.git")},
        {"terragrunt.hcl": 'terraform { source = "git::https://example.com/m.git" }'},
    ],
)
def test_the_old_entry_stays_for_a_module_that_may_name_its_registry(project, files):
    project.write(files | {LOCK: OLD})
    project.tenv("migrate", ".", "--to", "tofu").ok()
    assert dict(locked(project)) == {f"{host}/hashicorp/null": "3.1.1" for host in HOSTS.values()}


def test_units_that_take_the_provider_lock_from_their_source(project):
    units = {f"{root}/terragrunt.hcl": 'terraform { source = "..//m" }' for root in "ab"}
    project.write(units | {"m/main.tf": "", f"m/{LOCK}": OLD})
    project.commit()
    project.tenv("migrate", "a", "--to", "tofu").ok()
    assert (project.read(f"a/{LOCK}"), project.read(f"m/{LOCK}")) == (NEW, OLD)
    project.tenv("migrate", "b", "--to", "tofu").ok()
    assert project.read(f"m/{LOCK}") == NEW and not (project.project / "b" / LOCK).exists()


def test_a_plan_fails_where_init_would_still_move_a_provider(project, site):
    newer = provider_lock("tofu", {"hashicorp/null": "3.3.0"})
    site.publish("tofu", "1.12.0", f"#!/bin/sh\ncp newer {LOCK}\n".encode())
    project.write({"main.tf": "", LOCK: OLD, "newer": newer})
    result = project.tenv("migrate", ".", "--to", "tofu", "--plan")
    assert result.status == 1 and "hashicorp/null from 3.1.1 to 3.3.0" in result.err


@pytest.fixture
def engines(box, site):
    """The real ones, and the real provider under two numbers in both registries."""
    for tool, version in (("terraform", "1.9.8"), ("tofu", "1.9.1"), ("terragrunt", "1.0.6")):
        site.publish(tool, version)
        box.put(tool, version, content=real(tool, version))
    tools = real("tofu", "1.9.1").parents[2]
    [program] = tools.glob("terraform-provider-null-*/plugins/*/*/*/*/*/terraform-provider-null*")
    for host in HOSTS.values():
        for version in ("3.1.1", "3.3.0"):
            place = box.top / "mirror" / host / "hashicorp/null" / version / program.parent.name
            place.mkdir(parents=True)
            shutil.copy(program, place / f"terraform-provider-null_v{version}")
    mirror = f'provider_installation {{\nfilesystem_mirror {{ path = "{box.top}/mirror" }}\n}}\n'
    box.write({"cli.tfrc": mirror}, box.top)
    box.env |= {"TF_CLI_CONFIG_FILE": box.top / "cli.tfrc", "AWS_EC2_METADATA_DISABLED": "true"}
    return box


RESOURCE = 'variable "size" {}\nresource "null_resource" "a" { triggers = { size = var.size } }\n'
BY_WORKSPACE = '[plan]\nargs = ["-var-file={workspace}.tfvars"]\n'


@linux_only
def test_the_real_engines_there_and_back(engines):
    box, workspaces = engines, ("dev", "prod")
    box.write({"main.tf": backend("s3") + RESOURCE, "tenv.toml": BY_WORKSPACE})
    box.write({f"{name}.tfvars": f'size = "{name}"' for name in workspaces})
    box.write({LOCK: provider_lock("terraform", NULL, hashes=False), ".terraform-version": "1.9.8"})

    def apply(engine, workspace):
        arguments = ("apply", "-auto-approve", f"-var-file={workspace}.tfvars", "-no-color")
        return box.run(engine, *arguments, env={"TF_WORKSPACE": workspace}).ok().out

    with backends.moto() as (url, _):
        httpx.put(f"{url}/there-and-back", trust_env=False).raise_for_status()
        settings = {"bucket": "there-and-back", "region": "us-east-1"}
        settings |= {"access_key": "a", "secret_key": "b", "endpoints": {"s3": url}}
        skipped = ("credentials_validation", "metadata_api_check", "requesting_account_id")
        settings |= {f"skip_{each}": True for each in skipped} | {"use_path_style": True}
        box.write({"backend.json": json.dumps(settings)}, box.top)
        given = (f"-backend-config={box.top}/backend.json", "-backend-config=key=a${b}")
        box.run("terraform", "init", *given).ok()
        for name in workspaces:
            box.run("terraform", "workspace", "new", name).ok()
            apply("terraform", name)

        box.write({"dev.tfvars": 'size = "changed"'})
        before = snapshot(box)
        result = box.tenv("migrate", ".", "--to", "tofu", "--plan")
        assert result.status == 1 and "has changes in dev " in result.out, result
        assert snapshot(box) == before
        box.write({"dev.tfvars": 'size = "dev"'})

        for engine in ("tofu", "terraform"):
            command = ("migrate", ".", "--to", engine, "--plan", "--json")
            [row] = box.tenv(*command, env={"TF_WORKSPACE": "default"}).ok().json()
            assert row["workspaces"] == dict.fromkeys(workspaces, "empty")
            box.run(engine, "init", "-reconfigure", *given).ok()
            for name in workspaces:
                assert "0 added, 0 changed, 0 destroyed" in apply(engine, name)
            assert (f"{HOSTS[engine]}/hashicorp/null", "3.1.1") in locked(box)
            assert {version for _, version in locked(box)} == {"3.1.1"}
            assert not list(box.project.glob(".terraform/providers/*/*/*/3.3.0"))
            assert "h1:" in box.read(LOCK)


@linux_only
def test_a_unit_s_workspaces_and_a_missing_provider_under_the_real_terragrunt(engines):
    box = engines
    box.write({"m/main.tf": RESOURCE, "tenv.toml": "[plan]\n", ".terraform-version": "1.9.8"})
    unit = 'terraform { source = "..//m" }\ninputs = { size = get_env("TF_WORKSPACE", "") }\n'
    box.write(
        {"a/terragrunt.hcl": unit, f"a/{LOCK}": provider_lock("terraform", NULL, hashes=False)}
    )
    box.commit()
    for name in ("dev", "prod"):
        box.run("terragrunt", "apply", "-auto-approve", cwd="a", env={"TF_WORKSPACE": name}).ok()
    [row] = box.tenv("migrate", "a", "--to", "tofu", "--plan", "--json", "--dry-run").ok().json()
    assert row["workspaces"] == {"dev": "empty", "prod": "empty"}
    box.write({"a/terragrunt.hcl": unit + 'locals { env = { TF_WORKSPACE = "dev" } }\n'})
    assert "sets TF_WORKSPACE, so only" in box.tenv("migrate", "a", "--to", "tofu", "--plan").err
    provider = box.top / "mirror" / HOSTS["tofu"] / "hashicorp/null"
    (provider / "3.1.1").rename(provider / "3.2.0")
    result = box.tenv("migrate", "a", "--to", "tofu", "--plan")
    assert result.status == 1 and "could not get the provider hashicorp/null 3.1.1" in result.err
