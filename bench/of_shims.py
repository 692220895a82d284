"""What a shim adds to a call."""

import shutil

from measuring import BARE, NOTHING, forgetting, medians, row
from projects import FILE_OF_200_LINES, UNIT
from support.binaries import real
from support.box import TENV, requires, settle, write_program
from support.site import Site


def shims(box):
    box.put("terraform", "1.9.8", content=NOTHING)
    box.write({"pin/.terraform-version": "1.9.8\n", "mise/.tool-versions": "terraform 1.9.8\n"})
    for count in (50, 500):
        box.write({f"{count}/r{index}.tf": FILE_OF_200_LINES for index in range(count - 1)})
        box.write({f"{count}/versions.tf": FILE_OF_200_LINES + requires(">= 1.5")})
    box.tenv("--root-path", box.top / "python", "setup", "--launcher", "python").ok()
    direct, shim = f"{box.binary('terraform', '1.9.8')} plan", f"{box.root}/bin/terraform plan"
    forget = forgetting(box)
    box.env["TENV_ROOT"] = str(box.root)
    commands = [BARE, direct, shim, (shim, forget), f"{box.top}/python/bin/terraform plan"]
    settle()
    targets = {"pin": (0.10, 1.75), "50": (0.15, 3), "500": (0.30, 5)}
    for name, (repeated_target, first_target) in targets.items():
        bare, alone, repeated, first, python = medians(box, commands, 20, name)
        title = "a pin" if name == "pin" else f"{name} files"
        overhead, detail = (repeated - alone) / bare, f"bare start {bare * 1000:.1f} ms"
        yield row(f"{title}: repeated call, over the tool", overhead, repeated_target, detail)
        yield row(f"{title}: first call, whole", first / bare, first_target)
        yield row(f"{title}: Python launcher, whole", python / bare)

    box.env["TENV_AUDIT_LOG"] = str(box.top / "audit.log")
    bare, alone, logged = medians(box, [BARE, direct, shim], 20, "pin")
    del box.env["TENV_AUDIT_LOG"]
    yield row("a pin: repeated call with the audit log", (logged - alone) / bare, 0.3)

    data = box.home / ".local/share/mise"
    write_program(data / "installs/terraform/1.9.8/terraform", NOTHING)
    write_program(data / "shims/terraform", real("mise"))
    box.env["MISE_OFFLINE"] = "1"
    bare, alone, mise = medians(box, [BARE, direct, f"{data}/shims/terraform plan"], 10, "mise")
    yield row("a pin: mise's shim, over the tool", (mise - alone) / bare)


def first_calls(box):
    """Where tenv is really used. Each figure is the time over running the tool directly."""
    site = Site(box.top / "site")
    box.env |= site.variables
    site.publish("terraform", "1.9.8", NOTHING)
    box.put("terragrunt", "1.0.6", content=NOTHING)
    settings = 'engine = "terraform"\nci_only = ["apply"]\n'
    for count in (15, 3000):
        files = {f"team{n // 30}/root{n}/main.tf": requires(">= 1.5") for n in range(count)}
        box.write(files | {"tenv.toml": settings}, box.project / str(count))
        box.git("-C", str(count), "init", "-q")
        box.tenv("lock", cwd=str(count)).ok()
        box.tenv("sync", "--locked", cwd=str(count)).ok()
    files = {".terraform-version": "1.9.8", ".terragrunt-version": "1.0.6", ".git/HEAD": ""}
    files |= {"root.hcl": 'terraform_version_constraint = ">= 1.5"', "live/a/terragrunt.hcl": UNIT}
    box.write(files | {"modules/app/main.tf": requires(">= 1.3")}, box.project / "units")
    box.write({"pin/.terraform-version": "1.9.8"})
    settle()

    direct, forget = f"{box.binary('terraform', '1.9.8')} plan", forgetting(box)
    for title, shim, cwd, target in (
        ("a pin", "terraform", "pin", 1.6),
        ("a Terragrunt unit, terragrunt", "terragrunt", "units/live/a", 2),
        ("a Terragrunt unit, its engine", "tf", "units/live/a", 2),
        ("tenv.toml and a lock of 15 roots", "terraform", "15/team0/root7", 2),
        ("the same with 3,000 roots", "terraform", "3000/team0/root7", 2),
    ):
        first = (f"{box.root}/bin/{shim} plan", forget)
        bare, alone, first = medians(box, [BARE, direct, first], 20, cwd)
        yield row(f"first call: {title}", (first - alone) / bare, target)

    # Those entries are all guesses.
    shutil.copytree(box.project / "3000", box.project / "confirmed")
    box.tenv("lock", "--confirm", cwd="confirmed").ok()
    settle()
    plan = f"{box.root}/bin/terraform -chdir={{}}/team0/root7 plan"
    marked, confirmed = medians(box, [(plan.format(d), forget) for d in ("3000", "confirmed")], 20)
    yield row("first call with 3,000 marks, over none", marked / confirmed, 1.05)

    # hyperfine starts the calls with no PWD, and the install must see the same.
    install = f'sh -c "{forget}; env -u PWD {TENV} install"'
    names = ("init", "validate", "plan")
    calls = [(f"{box.root}/bin/terraform {name}", install) for name in names]
    bare, alone, *times = medians(box, [BARE, (direct, install), *calls], 2, "15/team0/root7")
    for name, time in zip(names, times, strict=True):
        yield row(f"first {name} after `tenv install`", (time - alone) / bare, 0.2)
