"""The machines and repositories in which the manual's examples start."""

from support import states
from support.binaries import TITLES, python_program
from support.box import requires
from support.estates import calls
from support.site import HERE

RELEASES = {
    "terraform": ("1.5.7", "1.6.6", "1.9.8", "1.10.5"),
    "tofu": ("1.8.3", "1.9.1", "1.11.5"),
    "terragrunt": ("0.85.1", "1.0.6"),
    "tflint": ("0.61.0", "0.62.1"),
    "terraform-docs": ("0.20.0",),
}

_ENGINE = """
import os, sys
if "apply" in sys.argv:
    place = "terraform.tfstate.d/" + os.environ["TF_WORKSPACE"] if "TF_WORKSPACE" in os.environ else "."
    os.makedirs(place, exist_ok=True)
    open(place + "/terraform.tfstate", "w").write({state!r})
if sys.argv[-1].startswith("-out="):
    open(sys.argv[-1][5:], "wb").write({plan!r})
print({banner!r})
"""

_WORKFLOW = """\
on: push
jobs:
  apply:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.9.8
      - run: terraform init && terraform apply -auto-approve
        working-directory: app
"""


def _program(tool, version):
    """An engine's stand-in writes a state on `apply`, and a plan for `-out=FILE`."""
    if tool not in ("terraform", "tofu"):
        return None
    return python_program(
        _ENGINE.format(
            state=states.state(version, tool),
            plan=states.plan(version, tool),
            banner=f"{TITLES[tool]} v{version}",
        )
    )


def empty(box, site):
    """tenv is set up, and nothing is installed."""
    box.git("init", "-q", "-b", "main")
    box.write({".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"}, box.home)
    for tool, versions in RELEASES.items():
        for version in versions:
            platforms = sorted({HERE, "linux_amd64", "darwin_arm64"})
            site.publish(tool, version, _program(tool, version), platforms)


def installed(box, site):
    """Each release of the engines and of Terragrunt is installed."""
    empty(box, site)
    for tool in ("terraform", "tofu", "terragrunt"):
        for version in RELEASES[tool]:
            box.put(tool, version, content=_program(tool, version))


def unadopted(box, site):
    """A repository whose versions stand in a pin, a workflow, atlantis.yaml and a state."""
    empty(box, site)
    box.write(
        {
            ".github/workflows/deploy.yml": _WORKFLOW,
            ".gitignore": "*.tfstate*\n",
            "atlantis.yaml": "version: 3\nprojects:\n- dir: billing\n  terraform_version: 1.5.7\n",
            "app/main.tf": requires(">= 1.5") + calls("../modules/vpc"),
            "billing/main.tf": requires(">= 1.0"),
            "dns/main.tf": requires(">= 1.6"),
            "dns/terraform.tfstate": states.state("1.8.3", "tofu"),
            "network/main.tf": calls("../modules/vpc"),
            "network/.terraform-version": "1.5.7\n",
            "modules/vpc/main.tf": requires(">= 1.3"),
        }
    )
    box.commit()


def unadopted_with_backends(box, site):
    """Only their states show what `billing` and `dns` run. The site keeps those as Consul would."""
    empty(box, site)
    box.write(
        {
            ".github/workflows/deploy.yml": _WORKFLOW,
            "app/main.tf": requires(">= 1.5"),
            "billing/main.tf": states.backend("consul", path="billing"),
            "dns/main.tf": states.backend("consul", path="dns"),
            "network/main.tf": requires(">= 1.3"),
            "network/.terraform-version": "1.5.7\n",
        }
    )
    box.commit()
    keys = {
        "billing": states.state("1.6.6", "terraform"),
        "dns-env:": '["dns-env:dev", "dns-env:prod"]',
        "dns-env:dev": states.state("1.9.8", "terraform"),
        "dns-env:prod": states.state("1.6.6", "terraform"),
    }
    box.write(keys, site.directory / "v1/kv")


def with_remote_state(box, site):
    """`dns` is new to the lock. Terraform 1.5.7 wrote its state, which the site keeps."""
    locked(box, site)
    box.write({"dns.tfstate": states.state("1.5.7", "terraform")}, site.directory)
    box.write({"dns/main.tf": states.backend("http")})


def locked(box, site):
    """`network` is locked to Terraform 1.5.7, and `app` to 1.9.8. Both call `modules/vpc`."""
    installed(box, site)
    box.write(
        {
            "tenv.toml": 'engine = "terraform"\n',
            "app/main.tf": requires(">= 1.9, < 1.10") + calls("../modules/vpc"),
            "network/main.tf": requires(">= 1.5") + calls("../modules/vpc"),
            "modules/vpc/main.tf": requires(">= 1.3"),
        }
    )
    box.tenv("lock", "--to", "terraform@min-required").ok()
    box.commit()
