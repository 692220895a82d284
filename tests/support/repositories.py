"""Random repositories, each on a random machine. The same seed gives the same one."""

import json
import random

from support.asking import lock_text
from support.box import requires
from support.states import HOSTS, backend, state

RELEASES = {
    "terraform": ("1.5.7", "1.6.2", "1.6.6", "1.9.1", "1.9.8", "1.14.0"),
    "tofu": ("1.6.2", "1.9.1", "1.9.4", "1.11.5", "1.14.0"),
}
ENGINES = tuple(RELEASES)
PIN_FILES = {"terraform": ".terraform-version", "tofu": ".opentofu-version"}
_PLACES = ("app", "app/dns", "envs/dev", "envs/prod", "envs/eu/prod", ".")
_CONSTRAINTS = (">= 1.5", ">= 1.6", "~> 1.9.0", "< 1.9", "~> 1.5.0", "1.9.1", ">= 1.6, < 1.12")
_BANS = ("!= 1.9.1", "!= 1.6.2", ">= 1.9", "< 1.14")
_SETUP = {
    "terraform": "{uses: hashicorp/setup-terraform@v3, with: {terraform_version: %s}}",
    "tofu": "{uses: opentofu/setup-opentofu@v1, with: {tofu_version: %s}}",
}


def provider_lock(engine):
    return f'provider "{HOSTS[engine]}/hashicorp/null" {{\n  version = "3.2.4"\n}}\n'


def job(engine, version, command, directory=None):
    place = f", working-directory: {directory}" if directory else ""
    steps = f"{_SETUP[engine] % version}, {{run: {engine} {command}{place}}}"
    return {".github/workflows/ci.yml": f"jobs: {{one: {{steps: [{steps}]}}}}\n"}


def generate(box, seed):
    """Fills the project, the store and the home. Returns the names of the roots."""
    return _Generator(box, seed).write()


class _Generator:
    def __init__(self, box, seed):
        self._box = box
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._usual = self._pick(ENGINES)
        self._files = {}

    def write(self):
        roots = sorted(self._random.sample(_PLACES, self._pick([2, 3, 3, 4])))
        for root in roots:
            self._root(root)
        self._shared_files(roots)
        self._box.write(self._files)
        self._machine()
        return roots

    def _sometimes(self, share):
        return self._random.random() < share

    def _engine(self):
        return self._usual if self._sometimes(0.7) else self._pick(ENGINES)

    def _release(self):
        engine = self._engine()
        return engine, self._pick(RELEASES[engine])

    def _pin(self, directory):
        engine, version = self._release()
        text = version if self._sometimes(0.7) else self._pick(["1.9", "latest", "< 1.9"])
        self._files[f"{directory}/{PIN_FILES[engine]}"] = text

    def _root(self, root):
        files = self._files
        files[f"{root}/main.tf"] = f'provider "null" {{}}\noutput "at" {{ value = "{root}" }}\n'
        if self._sometimes(0.45):
            files[f"{root}/versions.tf"] = requires(self._pick(_CONSTRAINTS))
        if self._sometimes(0.3):
            self._pin(root)
        if self._sometimes(0.45):
            engine, version = self._release()
            files[f"{root}/terraform.tfstate"] = state(version, self._pick([engine, engine, None]))
        elif self._sometimes(0.5):
            files[f"{root}/backend.tf"] = backend("http", address="http://127.0.0.1:9/state")
        if self._sometimes(0.3):
            files[f"{root}/.terraform.lock.hcl"] = provider_lock(self._engine())
        if self._sometimes(0.04):
            files[f"{root}/only.tofu"] = ""

    def _shared_files(self, roots):
        files, settings = self._files, []
        if self._sometimes(0.2):
            self._pin(self._pick([".", "envs"]))
        if self._sometimes(0.15):
            settings.append(f'engine = "{self._engine()}"')
        if self._sometimes(0.2):
            settings.append(f'[allow]\n{self._engine()} = "{self._pick(_BANS)}"')
        if settings:
            files["tenv.toml"] = "\n".join(settings) + "\n"
        if self._sometimes(0.45):
            locked = [root for root in roots if self._sometimes(0.85)]
            files["tenv.lock"] = lock_text(**{root: " ".join(self._release()) for root in locked})
        if self._sometimes(0.2):
            place = self._pick([None, *roots])
            files |= job(*self._release(), self._pick(["apply", "validate"]), place)
        if self._sometimes(0.15):
            engine, version = self._release()
            project = {
                "dir": self._pick(["envs/*", "envs/**", *roots]),
                "terraform_version": version,
            }
            if engine == "tofu":
                project["terraform_distribution"] = "opentofu"
            files["atlantis.yaml"] = f"projects:\n- {json.dumps(project)}\n"

    def _machine(self):
        box = self._box
        for engine, versions in RELEASES.items():
            box.put(engine, *(version for version in versions if self._sometimes(0.8)))
        if self._sometimes(0.2):
            engine, version = self._release()
            box.write({box.binary(engine, version).parents[1] / "version": version})
        if self._sometimes(0.15):
            box.write({"engine": self._engine()}, box.root)
