"""Random changes to a project, a store and an environment."""

import os
import shutil

from support.asking import lock_text, receipt
from support.box import requires
from support.states import plan, record, state
from tenv.resolve.inputs.unit_search import digest_of


class Changes:
    """Random edits to all that a decision can rest on."""

    VERSIONS = ("1.6.1", "1.6.2", "1.7.0")

    def __init__(self, box, chance):
        self.box, self.chance, self.env = box, chance, {}
        (box.project / "a/m").mkdir(parents=True)
        (box.project / ".config").mkdir()
        self.working = box.project / "a"  # where the engine runs

    def under_terragrunt(self):
        """Makes `a` a unit, and returns its cache."""
        unit = self.box.project / "a"
        self.working = unit / ".terragrunt-cache" / digest_of(str(unit)) / digest_of("source")
        self.working.mkdir(parents=True)
        self.env["_TENV_TERRAGRUNT_DIR"] = str(self.box.project)
        self.box.write({"a/terragrunt.hcl": 'terraform_binary = "tofu"'})
        return self.working

    def make_one(self):
        kinds = [self.edit, self.replace, self.link, self.move, self.delete, self.delete]
        self.chance.choice([*kinds, self.set_variable, self.change_store, self.work, self.work])()

    def work(self):
        """What an engine leaves where it runs."""
        pick, version = self.chance.choice, self.chance.choice(self.VERSIONS)
        backends = [record("s3"), record("s3"), record("local", path="other.tfstate"), "{}"]
        files = {
            ".terraform/terraform.tfstate": pick(backends),
            ".terraform/environment": pick(["default", "prod"]),
            "terraform.tfstate.d/prod/terraform.tfstate": state(version, "tofu"),
            "other.tfstate": state(version, pick(["tofu", "terraform"])),
            "tfplan": plan(version, pick(["tofu", "terraform"])),
        }
        name = pick([*files, ".terraform/terraform.tfstate"])
        shutil.rmtree(self.working / "terraform.tfstate.d", ignore_errors=True)
        (self.working / pick(list(files))).unlink(missing_ok=True)
        self.box.write({name: files[name]}, self.working)

    def content(self, name):
        pick, version = self.chance.choice, self.chance.choice(self.VERSIONS)
        if name.endswith((".tf", ".tofu")):
            return pick(
                [
                    requires(f"<= {version}"),
                    requires(f"!= {version}"),
                    'module "m" { source = "./m" }',
                ]
            )
        return {
            ".tool-versions": f"{pick(['opentofu', 'nodejs'])} {version}",
            "tenv.toml": pick(
                [
                    'engine = "tofu"',
                    f'ci_only = ["{pick(["apply", "plan", "destroy", "state list"])}"]',
                    "state_guard = true",
                    "x = 1",
                    f'[allow]\ntofu = "!= {version}"',
                ]
            ),
            "tenv.lock": lock_text(
                **{pick("ab"): f"tofu {version}", "c": f"tofu {pick(self.VERSIONS)}"}
            )
            + pick(["", '\n[unconfirmed]\n"a" = ["engine", "version"]\n'])
            + f'[sha256.tofu."{version}"]\n"a.zip" = "good"\n',
            "mise.toml": f'[tools]\n{pick(["opentofu", "node"])} = "{version}"',
            "terraform.tfstate": state(version, "tofu"),
            "receipt.json": receipt(pick(["good", "good", "other"])),
            "terragrunt.hcl": pick(
                [f'terraform_version_constraint = "<= {version}"', 'terraform_binary = "tofu"']
            ),
            "constraint": f"!= {version}",
        }.get(name, pick([version, version, "1.6"]))

    def data(self, name):
        return os.fsencode(self.content(name))

    def place(self):
        names = [
            "a/.opentofu-version",
            ".opentofu-version",
            ".terraform-version",
            ".tool-versions",
            "tenv.toml",
        ]
        names += [
            "a/v.tf",
            "a/w.tf",
            "a/v.tofu",
            "a/override.tf",
            "a/m/v.tf",
            "tenv.lock",
            "a/terragrunt.hcl",
            "a/terraform.tfstate",
            ".config/mise.toml",
            "a/mise.toml",
            "../.opentofu-version",
            "../home/.tenv/OpenTofu/1.6.1/receipt.json",
        ]
        names += [
            "../home/.opentofu-version",
            "../home/.tenv/OpenTofu/version",
            "../home/.tenv/OpenTofu/constraint",
        ]
        return self.box.project / self.chance.choice(names)

    def edit(self):
        path = self.place()
        before = path.stat() if path.exists() else None
        path.write_bytes(self.data(path.name))
        if before:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def replace(self):
        path = self.place()
        (self.box.top / "new").write_bytes(self.data(path.name))
        (self.box.top / "new").replace(path)

    def link(self):
        path = self.place()
        target = self.box.top / f"target{path.name}"
        target.write_bytes(self.data(path.name))
        path.unlink(missing_ok=True)
        path.symlink_to(target)

    def move(self):
        for path in self.chance.sample(sorted(self.box.project.glob("**/*")), 1):
            other = self.box.project / self.chance.choice(["", "a", "a/m"]) / path.name
            if path.is_file():
                path.replace(other)

    def delete(self):
        for _ in range(4):
            self.place().unlink(missing_ok=True)

    def set_variable(self):
        name, values = self.chance.choice(
            [("TOFUENV_TOFU_VERSION", ["1.6"]), ("TOFUENV_TOFU_DEFAULT_VERSION", self.VERSIONS), ("TENV_ENGINE", ["tofu"]), ("CI", ["true"]), ("TENV_QUIET", ["1"]),
             ("TF_WORKSPACE", ["prod"]), ("TF_CLI_ARGS_plan", ["-state=other.tfstate", "-no-color"])]
        )  # fmt: skip
        self.env[name] = None if self.env.get(name) else self.chance.choice(values)

    def change_store(self):
        version = self.chance.choice(self.VERSIONS[1:])
        binary = self.box.binary("tofu", version)
        if binary.exists():
            self.chance.choice([binary.unlink, lambda: shutil.rmtree(binary.parent)])()
        else:
            self.box.put("tofu", version)
