"""The tour behind scripts/demo."""

import shlex
import subprocess
import tempfile

from support.box import Box, requires
from support.site import Site

INTRODUCTION = """\
This runs in a scratch home, with no network. The releases come from a site on loopback, signed
with a throw-away key, and the tools are STAND-INS that only print their version and arguments."""


def tour(box, site):
    def say(text):
        print(f"\n# {text}")

    def run(command, status=0, cwd="."):
        print(f"{cwd.strip('.')}$ {command}")
        result = box.run(*shlex.split(command), cwd=cwd, stderr=subprocess.STDOUT)
        print(result.out, end="")
        assert result.status == status, result

    site.publish_all("tofu", "1.8.3", "1.9.1")
    site.publish_all("terraform", "1.5.7", "1.9.8")
    box.write({"network/main.tf": requires("~> 1.8.0"), "network/tenv.toml": 'engine = "tofu"\n'})
    box.write({"legacy/main.tf": requires(">= 1.5"), "legacy/.terraform-version": "1.5.7\n"})

    say("Write the shims, and choose a default.")
    run("tenv setup")
    run("tenv tofu use --install latest")
    say("A project's constraint beats the default, and nothing is downloaded unasked.")
    run("tofu plan", 42, "network")
    run("tenv install", cwd="network")
    run("tofu plan", cwd="network")
    run("tenv why", cwd="network")
    say("The guard: OpenTofu does not run where Terraform is declared. `tf` picks the right one.")
    run("tofu apply", 42, "legacy")
    run("tenv install", cwd="legacy")
    run("tf apply", cwd="legacy")
    say("Lock the whole repository, and see what could move.")
    run("tenv lock")
    run("tenv scan")
    run("tenv check")
    run("tenv outdated")
    say("A download that does not match its signed checksum is refused.")
    site.publish("terraform", "1.10.5").asset.write_bytes(b"something else")
    run("tenv tf install 1.10.5", 1)
    run("tenv tf list")


if __name__ == "__main__":
    print(INTRODUCTION)
    with tempfile.TemporaryDirectory() as scratch:
        box = Box(scratch)
        site = Site(box.top / "site")
        box.env |= site.variables
        tour(box, site)
