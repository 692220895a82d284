"""A small mixed repository, and the releases that it can use."""

from support.box import requires

UNIT = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
SOURCE = 'terraform { source = "../../modules//app" }\n'


def calls(source, name="m"):
    return f'module "{name}" {{\n  source = "{source}"\n}}\n'


FILES = {
    "tenv.toml": 'engine = "terraform"\n',
    ".gitignore": "/ignored\n",
    "modules/app/main.tf": requires(">= 1.5") + calls("../base"),
    "modules/base/main.tf": requires("< 1.10"),
    "plain/main.tf": calls("../modules/app"),
    "pinned/main.tf": requires(">= 1.0"),
    "pinned/.terraform-version": "1.5.7\n",
    "tofu/main.tf": requires("~> 1.9.0"),
    "tofu/tenv.toml": 'engine = "tofu"\n',
    "live/root.hcl": 'terragrunt_version_constraint = ">= 0.60"\n',
    "live/a/terragrunt.hcl": UNIT + SOURCE,
    "ignored/main.tf": "",
    "plain/.terraform/modules/x/main.tf": "",
    "live/a/.terragrunt-cache/x/terragrunt.hcl": "",
}


def publish(site):
    site.publish_all("terraform", "1.5.7", "1.9.8", "1.10.5")
    site.publish_all("tofu", "1.9.1", "1.11.5")
    site.publish_all("terragrunt", "0.85.1", "1.0.6")


def versions(box, *arguments, **options):
    rows = box.tenv("scan", "--json", *arguments, **options).ok().json()
    return {(row["path"], row["tool"]): row["version"] for row in rows}
