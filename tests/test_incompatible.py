"""What `migrate` warns of. The real engines are the oracle."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import estates
from support.binaries import posix_only, real
from support.states import backend, encrypted, record

from tenv.fleet.planning.incompatible import FEATURES

BUILTIN = 'terraform {\nrequired_providers { terraform = { source = "terraform.io/builtin/terraform" } }\n}\n'
DATA = 'resource "terraform_data" "a" {}\n'
CALLS = {
    "provider::terraform::decode_tfvars": '"a = 1"',
    "provider::terraform::encode_expr": "1",
    "provider::terraform::encode_tfvars": "{ a = 1 }",
    "ephemeralasnull": "1",
    "convert": "1, string",
    "base64gunzip": 'base64gzip("a")',
    "cidrcontains": '"10.0.0.0/8", "10.0.0.1"',
    "urldecode": '"a"',
}
OPTIONS = (("s3", "use_lockfile"), ("azurerm", "use_cli"), ("azurerm", "lookup_blob_endpoint"))
EXAMPLES = {
    **{f"{name}()": f'output "a" {{\nvalue = {name}({given})\n}}\n{BUILTIN}' for name, given in CALLS.items()},
    "action *": '\naction "terraform_x" "a" {}\n',
    "ephemeral *": '\nephemeral "terraform_x" "a" {}\n',
    "variable */ephemeral": 'variable "a" {\nephemeral = true\ndefault = 1\n}\n',
    "variable */const": 'variable "a" {\nconst = true\ndefault = 1\n}\n',
    "output */type": 'output "a" {\ntype = string\nvalue = 1\n}\n',
    "import/identity": "import {\nidentity = {}\nto = terraform_data.a\n}\n" + DATA,
    "removed/lifecycle": "removed {\nlifecycle { destroy = false }\nfrom = terraform_data.a\n}\n",
    "terraform/encryption": "terraform {\nencryption {}\n}\n",
    "provider */for_each": 'provider "terraform" {\nfor_each = toset([])\nalias = "a"\n}\n',
    "resource */lifecycle/enabled": 'resource "terraform_data" "a" {\nlifecycle { enabled = true }\n}\n',
    "terraform/backend oci": 'terraform {\nbackend "oci" {}\n}\n',
    # The unknown option stops every engine before it can look for a login or a host.
    **{f"terraform/backend {kind}/{name}": backend(kind, unknown=1, **{name: True}) for kind, name in OPTIONS},
}  # fmt: skip
REFUSALS = ("not expected here", "no function named", "is reserved", "no backend type named")
REFUSALS += ("unknown function", "not found in provider", "reserved for use", "Invalid reference")


@posix_only
@pytest.mark.parametrize(
    ("engine", "version"), [("tofu", "1.9.1"), ("tofu", "1.11.5"), ("terraform", "1.15.5")]
)
def test_it_warns_of_just_what_the_real_engine_refuses(box, site, engine, version):
    site.publish(engine, version)
    other = {"tofu": (".terraform-version", "1.15.5"), "terraform": (".opentofu-version", "1.11.5")}
    roots = {
        f"r{n}": feature for n, feature in enumerate(FEATURES) if feature.engine.name == engine
    }
    box.write({f"{root}/main.tf": EXAMPLES[feature.path] for root, feature in roots.items()})
    box.write(dict([other[engine]]))
    box.env["AWS_EC2_METADATA_DISABLED"] = "true"
    said = box.tenv("migrate", ".", "--to", f"{engine}@{version}", "--dry-run").ok().err

    def is_refused(root):
        command = "init" if "backend" in roots[root].path else "plan"
        text = " ".join(box.run(real(engine, version), command, "-no-color", cwd=root).err.split())
        if "terraform provider has no functions" in text:  # as it crashes
            return True
        errors = [each for each in text.split("Error:") if roots[root].word in each]
        return any(phrase in error for error in errors for phrase in REFUSALS)

    with ThreadPoolExecutor(2) as pool:
        refused = dict(zip(roots, pool.map(is_refused, roots), strict=True))
    for root, feature in roots.items():
        lines = EXAMPLES[feature.path].splitlines()
        line = next(number for number, text in enumerate(lines, 1) if feature.word in text)
        assert (f" {root}/main.tf:{line}: " in said) == refused[root], feature


def warnings(box, target):
    lines = box.tenv("migrate", ".", "--to", target, "--dry-run").ok().err.splitlines()
    return [line.removeprefix("tenv: warning: ") for line in lines if "warning" in line]


def test_it_looks_into_modules_and_units_but_not_into_comments(box, site):
    estates.publish(site)
    talk = '# convert(a)\nlocals {\na = "convert(b)"\nb = provider::x::convert(1)\n}\n'
    box.write({".terraform-version": "1.15.5", "a/main.tf": talk + estates.calls("../m")})
    box.write({"m/main.tf.json": '{\n"locals": {"a": "https://${convert(1, string)}"}}'})
    state = 'remote_state {\nbackend = "s3"\nconfig = { use_lockfile = true }\n}\n'
    box.write({"b/terragrunt.hcl": estates.UNIT, "root.hcl": state})
    assert warnings(box, "tofu@1.9.1") == [
        "m/main.tf.json:2: OpenTofu 1.9.1 does not know the function `convert`, which came in 1.13.0",
        "root.hcl:1: OpenTofu 1.9.1 does not know `use_lockfile` in `backend s3`, which came in 1.10.0",
    ]  # fmt: skip


@posix_only
def test_a_block_for_hcp_terraform_needs_a_hostname(box, site):
    estates.publish(site)
    inner = 'organization = "a"\nworkspaces { name = "b" }\n'
    box.write({".terraform-version": "1.9.8", "named/main.tf": backend("remote", hostname="a.b")})
    box.write({"cloud/main.tf": f"terraform {{\ncloud {{\n{inner}}}\n}}\n"})
    box.write({"remote/main.tf": f'terraform {{\nbackend "remote" {{\n{inner}}}\n}}\n'})
    box.write({"given/main.tf": backend("remote")})
    box.write({"given/.terraform/terraform.tfstate": record("remote", hostname="a.b")})
    [warning] = warnings(box, "tofu")
    assert warning.startswith("cloud/main.tf:2, remote/main.tf:2: OpenTofu has no default host")
    for root in ("cloud", "remote"):
        assert "Hostname is required" in box.run(real("tofu", "1.11.5"), "init", cwd=root).err


@posix_only
def test_the_way_back_from_an_encrypted_state_and_tofu_files(box, site):
    estates.publish(site)
    box.write({".opentofu-version": "1.9.1", "main.tf": "", "more.tofu": ""})
    box.write({"terraform.tfstate": encrypted()})
    assert [each.split(";")[0] for each in warnings(box, "terraform")] == [
        "more.tofu:1: Terraform does not read .tofu files",
        "terraform.tfstate: Terraform cannot read an encrypted state",
    ]
    assert box.run(real("terraform", "1.15.5"), "plan").status == 1
