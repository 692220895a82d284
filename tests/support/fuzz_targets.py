"""What scripts/fuzz feeds: each reader, with sample inputs. A reader may refuse, never crash."""

import contextlib
import gzip
import json
import os
import random
import tempfile
from pathlib import Path

from support import expressions, fuzz_states
from support.site import packed
from tenv.errors import TenvError
from tenv.formats import text
from tenv.hcl.scanner import UnknownValueError
from tenv.install import checksums, unpack
from tenv.project import config, fetched_modules, lockfile, modules
from tenv.project.pins import pin_files
from tenv.project.terragrunt.unit import Unit
from tenv.remote import formats
from tenv.remote.assets import Asset
from tenv.request import Request
from tenv.store.layout import Store
from tenv.tools import OPENTOFU, TERRAFORM
from tenv.version import Version
from tenv.world import World


@contextlib.contextmanager
def holding(name, data):
    with tempfile.TemporaryDirectory() as directory:
        with open(os.path.join(directory, name), "wb") as stream:
            stream.write(data)
        with contextlib.suppress(TenvError):
            yield directory


def stays_in_store(version):
    directory = os.path.normpath(Store(World({}), "/root").directory(OPENTOFU, version))
    assert os.path.dirname(directory) == os.path.normpath("/root/OpenTofu"), directory
    assert Version.release(str(version)) == version


def hcl(data):
    for name in ("a.tf", "a.tf.json"):
        with holding(name, data) as directory:
            modules.Module(World({}), OPENTOFU, directory)
            modules.holds_state(World({}), directory)


def unit(data):
    for name in ("terragrunt.hcl", "terragrunt.hcl.json"):
        with holding(name, data) as directory, contextlib.suppress(UnknownValueError):
            found = Unit(World({}), os.path.join(directory, name))
            found.dependencies()
            found.requirements(TERRAFORM)
            found.generated_pins(TERRAFORM)
            with contextlib.suppress(UnknownValueError):
                found.terraform_binary()
            state = found.remote_state()
            for member in state.names() if state else ():
                state.may_have(member, "a")
                state.value(member)


def _evaluate(text, files):
    """Through `jsonencode`, which asks for every member."""
    settings = b"locals {%b}\nterraform_binary = jsonencode(%b)" % (
        expressions.LOCALS.encode(),
        text,
    )
    with holding("terragrunt.hcl", settings) as directory, contextlib.suppress(UnknownValueError):
        for name, data in files.items():
            Path(directory, name).write_bytes(data)
        Unit(World({}), os.path.join(directory, "terragrunt.hcl")).terraform_binary()


def expression(data):
    _evaluate(data, {})


def data_file(data):
    calls = (b'yamldecode(file("f"))', b'jsondecode(file("f"))', b'templatefile("f", local.o)')
    for call in (*calls, b'replace("1.5/ab", "/${file("f")}/", file("f"))'):
        _evaluate(call, {"f": data})


def module_manifest(data):
    with holding("modules.json", data) as directory:
        Path(directory, "a.tf").write_text('module "m" {\nsource = "a/b/c"\nversion = "> 1"\n}')
        manifest = os.path.join(directory, "modules.json")
        fetched_modules.requirements(World({}), TERRAFORM, directory, manifest)


def pin(data):
    for name in (".terraform-version", ".tool-versions", "mise.toml", ".tfswitch.toml"):
        with contextlib.suppress(TenvError):
            found = pin_files.parse_pin(TERRAFORM, name, text.decode(data))
            if found and (version := found.request().exact):
                stays_in_store(version)
    with contextlib.suppress(TenvError):
        if version := Request(os.fsdecode(data)).exact:
            stays_in_store(version)


def own_files(data):
    with holding("tenv.toml", data) as directory:
        config.config_for(World({}), directory)
    with contextlib.suppress(TenvError):
        for tools in lockfile.parse("/project", data).roots.values():
            for version in tools.values():
                stays_in_store(version)


def sums(data):
    with contextlib.suppress(ValueError):
        assert all(len(digest) == 64 for digest in checksums.parse(data).values())


def listing(data):
    readers = (formats.tofudl_index, formats.hashicorp_index, formats.github_releases)
    for reader in (*readers, formats.git_refs, formats.html_page):
        with contextlib.suppress(ValueError):
            for version in reader(data).versions:
                stays_in_store(version)


def archive(data):
    for kind in (".zip", ".tar.gz"):
        # A tar is compressed here, or nearly every mutation would only break the gzip layer.
        content = gzip.compress(data) if kind == ".tar.gz" and data[:1] != b"\x1f" else data
        with holding("archive", content) as directory:
            try:
                asset = Asset("archive", kind, "tofu", None)
                unpack.extract(f"{directory}/archive", "", asset, f"{directory}/binary")
            finally:
                assert set(os.listdir(directory)) <= {"archive", "binary"}


_MODULE = {"terraform": [{"required_version": ">= 1.6"}], "module": {"m": {"source": "./m"}}}
_MEMBERS = {"../x": b"x", "y" * 120: b"y", "tofu": b"binary" * 9}
_UNIT = b"""include "r" { path = find_in_parent_folders("x", "terragrunt.hcl") }
locals { a = { b = ["1.5.7", <<E
${lower("X")}
E
] } }
terraform_binary = get_env("X", "a") == "a" ? "tofu" : dirname("\\u00e9/${get_terragrunt_dir()}")
terraform_version_constraint = "= ${local.a.b[0]}"
terraform { source = try(format("%s//m", join("/", [abspath(".")])), "${path_relative_from_include()}") }
dependency "d" { config_path = "../d" }
remote_state {
  backend = "s3"
  config = { key = "a${run_cmd("x")}", b = { c = [1] } }
}
generate "v" {
  path = "v.tf"
  if_exists = "skip"
  contents = <<-E
    terraform { required_version = "${local.a.b[0]}" }
  E
}
generate "p" { path = ".terraform-version", disable = false, contents = "1.5.7" }
"""

TARGETS = {
    hcl: [
        b'terraform {\n required_version = "~> 1.6" /* c */\n backend "s3" {}\n}\n'
        b'module "m" { source = "./${"m"}" }\nx = <<-E\n }\n E\n'
        b'language { compatible_with { opentofu = ">= 1.12" } }',
        json.dumps(_MODULE).encode(),
    ],
    unit: [_UNIT, b'{"locals": {"a": {"b": [1]}}, "terraform_binary": "${local.a.b[0]}"}'],
    expression: [expressions.expression(random.Random(seed)).encode() for seed in range(300)],
    data_file: [
        expressions.FILES["live/app/data.yaml"].encode(),
        expressions.FILES["live/app/data.json"].encode(),
        b"%{ for x in c ~}\n${x}%{ if a == 1 }$${%{ else }${b.a}%{ endif }%{ endfor }",
        b"^(?P<a>[^/]+)/(?:a|b)?\\w{1,2}$1",
    ],
    module_manifest: [
        b'{"Modules": [{"Key": "m", "Source": "a/b/c", "Version": "2.0.0", "Dir": "."},'
        b' {"Key": "m.m", "Source": "a/b/c", "Version": "2.0.0", "Dir": "x"}]}'
    ],
    pin: [
        b"# c\nv1.9.8-rc.1\r\n",
        b">= 1.5, < 1.8",
        b"latest:^1\\.(6|7)+",
        "terraform 1.9.8 1.5.7".encode("utf-16"),
        b'version = "1"\n[tools]\n"aqua:hashicorp/terraform" = [{ version = "prefix:1.9" }]',
    ],
    own_files: [
        b'engine = "tofu"\nci_only = ["apply"]\nrequires_tenv = "~= 0.1"',
        b'format = 1\n[roots]\n"a" = { tofu = "1.9.1" }\n[sha256.tofu."1.9.1"]\n"a.zip" = "00"',
    ],
    sums: [b"a" * 64 + b"  tofu.zip\n" + b"B" * 64 + b" *./x\r\n"],
    listing: [
        b'{"versions": [{"id": "1.6.0"}]}',
        b'{"versions": {"1.6.0": {}}}',
        b'[{"tag_name": "v1.6.0", "prerelease": true}]',
        b"0017a refs/tags/v1.6.0\n0000",
        b'<!DOCTYPE html><a href="x/v1.6.0/?a">1.6.0</a><![if x]>&#1;',
    ],
    archive: [
        packed(".zip", _MEMBERS),
        packed(".tar.gz", _MEMBERS),
        gzip.decompress(packed(".tar.gz", _MEMBERS))[:4608],
    ],
    **fuzz_states.TARGETS,
}
