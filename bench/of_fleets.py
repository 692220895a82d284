"""The commands that work on thousands of roots."""

import itertools
import statistics
import sys

from measuring import BARE, NOTHING, PEAK, medians, row
from projects import FILE_OF_200_LINES, UNIT
from support.box import TENV, requires
from support.site import Site

WORKFLOW = """\
on:
  push:
    paths: ["{team}/**", "modules/**"]
env:
  TF_VERSION: 1.9.8
jobs:
  apply:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        root: [{roots}]
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: ${{{{ env.TF_VERSION }}}}
      - working-directory: {team}/${{{{ matrix.root }}}}
        run: |
          terraform init
          terraform apply -auto-approve
"""
CIRCLECI = "jobs:\n  apply:\n    docker:\n      - image: hashicorp/terraform:1.9.8\n"
# About 3 KB each. The script names the tools, so the search must read its lines.
OTHER_FILES = {
    "py": "def total(items):\n    return sum(item.price * 1.25 for item in items)\n" * 45,
    "ts": "export const total = (items: Item[]) => items.length; // since 2.4.1\n" * 45,
    "yaml": "- name: web\n  image: registry.example.com/web:1.25.3\n  replicas: 2\n" * 45,
    "json": '{"name": "web", "version": "1.25.3", "private": true, "files": []}\n' * 45,
    "md": "Run `terraform plan` with Terraform 1.5.7 or later, and read the result.\n" * 45,
    "sh": 'cp "build/$name.zip" "dist/$name.zip" # for the next step, as usual\n' * 45
    + "terraform init\nterraform plan -out=plan\n",
}


def write_fleets(box):
    """Repositories named 300 and 3000, with that many roots."""
    plain = requires(">= 1.5") + 'terraform {\n  backend "s3" {}\n}\n'
    plain += 'module "app" { source = "../../modules/app" }\n'
    for count in (300, 3000):
        files = {"tenv.toml": 'engine = "terraform"', ".terragrunt-version": "1.0.6"}
        files |= {"root.hcl": 'terraform_version_constraint = ">= 1.5"'}
        files |= {"modules/app/main.tf": requires(">= 1.3") + FILE_OF_200_LINES}
        for index in range(count):
            root = f"team{index // 30}/root{index}"
            if index % 3 == 0:
                files[f"{root}/terragrunt.hcl"] = UNIT
            else:
                files |= {f"{root}/versions.tf": plain, f"{root}/main.tf": FILE_OF_200_LINES}
                files |= {f"{root}/.terraform-version": "1.9.8"} if index % 3 == 1 else {}
        box.write(files, box.project / str(count))
        for arguments in (["init", "-q"], ["add", "-A"]):
            box.git("-C", str(count), *arguments)


def scans(box):
    box.put("terraform", "1.9.8", content=NOTHING)
    box.put("terragrunt", "1.0.6", content=NOTHING)
    write_fleets(box)
    for count in (300, 3000):
        found = box.tenv("scan", str(count), "--json").ok().json()
        assert len({each["path"] for each in found if each["installed"]}) == count
    commands = [BARE] * 5 + [f"{TENV} scan 300", f"{TENV} scan 3000"]
    *bare, small, large = medians(box, commands, 2, rounds=3)
    yield row("scan of 300 roots", small / statistics.median(bare), 60)
    yield row("scan of 3,000 roots, over 300", large / small, 11)


def locks(box):
    site = Site(box.top / "site")
    box.env |= site.variables
    site.publish_all("terraform", "1.5.7", "1.9.8", "1.15.5")
    site.publish("terragrunt", "1.0.6")
    write_fleets(box)
    first = [(f"{TENV} lock {count}", f"rm -f {count}/tenv.lock") for count in (300, 3000)]
    small, large = medians(box, first, 1, rounds=3)
    yield row("first lock of 3,000 roots, over 300", large / small, 11)
    box.tenv("lock", "3000").ok()
    for command in ("lock", "check", "upgrade --dry-run"):
        printed = box.run(sys.executable, "-c", PEAK, TENV, *command.split(), "3000").ok().out
        yield row(f"{command} of 3,000 roots, peak MiB", int(printed.split()[-1]) / 1024, 128)
        if command != "lock":
            small, large = medians(
                box, [f"{TENV} {command} {count}" for count in (300, 3000)], 1, rounds=3
            )
            yield row(f"{command} of 3,000 roots, over 300", large / small, 11)


def adoption(box):
    """A first lock, where only CI knows the engine and the version; then a changed root."""
    site = Site(box.top / "site")
    box.env |= site.variables
    site.publish_all("terraform", "1.9.8", "1.15.5")
    plain = requires(">= 1.5") + 'terraform {\n  backend "s3" {}\n}\n'
    plain += 'module "app" { source = "../../modules/app" }\n'
    for count in (600, 3000):
        files = {"modules/app/main.tf": requires(">= 1.3") + FILE_OF_200_LINES}
        roots = [f"root{index}" for index in range(30)]
        for team in (f"team{index}" for index in range(count // 30)):
            text = WORKFLOW.format(team=team, roots=", ".join(roots))
            files[f".github/workflows/{team}.yml"] = text
            files |= {f"{team}/{root}/versions.tf": plain for root in roots}
            files |= {f"{team}/{root}/main.tf": FILE_OF_200_LINES for root in roots}
        box.write(files, box.project / str(count))
        box.git("-C", str(count), "init", "-q")
        box.tenv("lock", str(count)).ok()
        assert box.read(f"{count}/tenv.lock").count('terraform = "1.9.8"') == count
        for arguments in (["add", "-A"], ["commit", "-qm", "A lock"]):
            box.git("-C", str(count), *arguments)

    box.write({"600/team0/root0/main.tf": ""})
    assert len(box.tenv("scan", "600", "--changed", "HEAD", "--json").ok().json()) == 1
    scan, changed = medians(box, [f"{TENV} scan 600", f"{TENV} scan 600 --changed HEAD"], 1)
    yield row("scan --changed over scan, 600 locked roots", changed / scan, 2)

    box.tenv("upgrade", "3000").ok()
    assert box.tenv("check", "3000", "--since", "HEAD").ok().out.count("/root") == 3000
    commands = [f"{TENV} check 3000", f"{TENV} check 3000 --since HEAD"]
    check, since = medians(box, commands, 1, rounds=3)
    yield row("check --since over check, 3,000 roots that moved", since / check, 2.5)

    unlock = "rm -f 3000/tenv.lock"
    scan, lock = medians(
        box, [(f"{TENV} scan 3000", unlock), (f"{TENV} lock 3000", unlock)], 1, rounds=3
    )
    yield row("first lock over scan, 3,000 roots, 100 workflows", lock / scan, 2)


def searches(box):
    """A first lock, where only the search of other files finds the engine and the version."""
    site = Site(box.top / "site")
    box.env |= site.variables
    site.publish_all("terraform", "1.5.7", "1.9.8", "1.15.5")
    plain = requires(">= 1.5") + 'terraform {\n  backend "s3" {}\n}\n'
    files = {".circleci/config.yml": CIRCLECI}
    for root in (f"team{index // 30}/root{index}" for index in range(3000)):
        files |= {f"{root}/versions.tf": plain, f"{root}/main.tf": FILE_OF_200_LINES}
    for index, (suffix, text) in zip(range(20_000), itertools.cycle(OTHER_FILES.items())):
        files[f"apps/app{index // 200}/part{index // 20}/file{index}.{suffix}"] = f"{text}{index}\n"
    box.write(files)
    for arguments in (["init", "-q"], ["add", "-A"]):
        box.git(*arguments)
    box.tenv("lock").ok()
    assert box.read("tenv.lock").count('terraform = "1.9.8"') >= 3000

    unlock = "rm -f tenv.lock"
    scan, lock = medians(box, [(f"{TENV} scan", unlock), (f"{TENV} lock", unlock)], 1, rounds=3)
    yield row("first lock over scan, 3,000 roots, 20,000 files", lock / scan, 2.5)
