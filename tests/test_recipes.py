"""The action, and the recipes of docs/ci.md and docs/recipes.md, on a mixed repository."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import servers
from support.binaries import linux_only, real, system_program
from support.box import SCRIPTS, write_program
from support.github_runner import Runner
from support.states import backend

from tenv.tools import TOOLS

pytestmark = linux_only

CHECKOUT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"```\w+\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


_, GITHUB, GITLAB = blocks("docs/ci.md")  # the first is an ordinary example
# The last two, for bots, are tested with the page on upgrading.
ATLANTIS_IMAGE, ATLANTIS, RUNNER_IMAGE, PRE_COMMIT, FIND_TF, VS_CODE, NEOVIM, _, _ = blocks(
    "docs/recipes.md"
)

VERSIONS = {"tofu": "1.9.1", "terraform": "1.5.7", "terragrunt": "1.0.6"}
ENGINES = {"network": "1.9.1", "billing": "1.5.7", "live/app": "1.9.1"}
RESOURCES = 'resource "terraform_data" "x" {}\nresource "terraform_data" "y" {\n  for_each = toset(["a, b"])\n}\n'
REMOTE_STATE = """
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    path          = "${get_terragrunt_dir()}/terraform.tfstate"
    workspace_dir = "${get_terragrunt_dir()}/terraform.tfstate.d"
  }
}
"""
MIXED = {
    ".gitignore": ".tenv\n",
    "tenv.toml": 'engine = "tofu"',
    ".opentofu-version": VERSIONS["tofu"],
    "network/main.tf": RESOURCES,
    "billing/main.tf": RESOURCES,
    "billing/tenv.toml": 'engine = "terraform"',
    "billing/.terraform-version": VERSIONS["terraform"],
    "modules/app/main.tf": RESOURCES,
    "live/.terragrunt-version": VERSIONS["terragrunt"],
    "live/app/terragrunt.hcl": 'terraform { source = "../../modules/app" }' + REMOTE_STATE,
}


@pytest.fixture
def repository(online, site, clone):
    """Locked, on a machine that has no tenv yet."""
    for tool, version in VERSIONS.items():
        # Each release starts the real program, which would take seconds to pack.
        site.publish(tool, version, f'#!/bin/sh\nexec {real(tool, version)} "$@"\n'.encode())
    online.write(MIXED)
    online.tenv("lock").ok()
    online.commit()
    online.put_on_path("uv", SCRIPTS / "uv")
    online.env["TENV_GIT_URL"] = clone.as_uri()
    return online


@pytest.fixture
def laptop(box):
    box.write(MIXED)
    for tool, version in VERSIONS.items():
        box.put(tool, version, content=real(tool, version))
    return box


def installed(store):
    return sorted(path.parent.name for path in store.glob("*/*/receipt.json"))


def build_image(box, dockerfile):
    """Run its steps below a scratch directory, but for those that need Alpine or its users."""
    image = box.top / "image"
    for name in ("opt", "tmp", "usr/local/bin"):
        (image / name).mkdir(parents=True)
    box.env["PATH"] = f"{image}/usr/local/bin:{box.env['PATH']}"
    for line in re.sub(r"(?<=[ =])/(?=opt|tmp|usr)", f"{image}/", dockerfile).splitlines():
        instruction, rest = line.split(" ", 1)
        if instruction == "ENV":
            box.env |= dict([rest.split("=", 1)])
        elif instruction == "COPY":
            source, target = rest.split()
            box.write({source: box.read(source)}, Path(target))
        elif instruction == "RUN" and not rest.startswith(("apk ", "chown ")):
            box.run("sh", "-c", rest, cwd=image).ok()
    return image / "opt/tenv"


def test_the_workflows_and_the_action_s_scripts_pass_their_linters(bare):
    shutil.copytree(CHECKOUT / ".github", bare.project / ".github")
    bare.write({".github/workflows/plan.yml": GITHUB.replace("your-org/tenv@main", "./")})
    shutil.copy(CHECKOUT / "action.yml", bare.project)
    bare.commit()
    assert bare.run(real("actionlint"), f"-shellcheck={SCRIPTS / 'shellcheck'}") == (0, "", "")
    for step in yaml.safe_load(bare.read("action.yml"))["runs"]["steps"]:
        script = "#!/bin/sh\nset -e\n" + step.get("run", "")
        bare.run(SCRIPTS / "shellcheck", "-", stdin=script).ok()


def test_the_action_caches_every_tool_s_folder():
    cached = re.findall(r"outputs\.root \}\}/(.*)", (CHECKOUT / "action.yml").read_text())
    assert set(cached) == {"bin", "environments", "libexec"} | {tool.title for tool in TOOLS}


def test_github_actions_on_a_runner_with_no_python_of_its_own(repository, clone):
    box, jobs = repository, yaml.safe_load(GITHUB)["jobs"]
    system_program("jq")
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    box.write({f"{name}/more.tf": "" for name in ("network", "billing", "modules/app")})
    box.env |= {"GITHUB_BASE_REF": "main", "TENV_PYTHON": "absent"}
    # Like setup-python's in a container, this one starts only with LD_LIBRARY_PATH.
    python = write_program(
        box.top / "toolcache/bin/python",
        f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = {box.top}/toolcache/lib ] && exec {sys.executable} "$@"\n',
    )
    store = box.top / "runner-temp/tenv"

    matrix = json.loads(Runner(box, clone, python).run_job(jobs["roots"])["roots"])
    commands = {row["path"]: row["command"] for row in matrix}
    assert commands == {"billing": "terraform", "live/app": "terragrunt", "network": "tofu"}
    assert installed(store) == []
    assert list(store.glob("environments/*/lib/*/site-packages/botocore"))

    box.put_on_path("uv", "#!/bin/sh\nexit 1")  # from here on, tenv must come from the cache
    tools = {"billing": ["1.5.7"], "live/app": ["1.0.6", "1.9.1"], "network": ["1.9.1"]}
    for row in matrix:
        runner = Runner(box, clone, python)
        runner.run_job(jobs["plan"], **row)
        assert "will perform the following actions" in runner.log
        assert installed(store) == tools[row["path"]]

    box.env["TENV_OFFLINE"] = "true"
    Runner(box, clone, python).run_job(jobs["plan"], **matrix[0])
    del box.env["TENV_OFFLINE"]
    Runner(box, clone, python).run_job({"steps": [{"uses": "your-org/tenv@main"}]})
    assert installed(store) == sorted(VERSIONS.values())


def test_the_action_can_leave_out_the_extra(online, clone):
    online.put_on_path("uv", SCRIPTS / "uv")
    step = {"uses": "your-org/tenv@main", "with": {"extra": "none", "install": "false"}}
    Runner(online, clone).run_job({"steps": [step]})
    [packages] = online.top.glob("runner-temp/tenv/environments/*/lib/*/site-packages")
    assert (packages / "tenv").exists() and not (packages / "botocore").exists()


def test_gitlab(repository):
    box, pipeline = repository, yaml.safe_load(GITLAB)
    box.env["CI_PROJECT_DIR"] = box.project
    before, drift = pipeline["default"]["before_script"], pipeline["drift"]
    box.run("sh", "-ec", "\n".join(before + pipeline["check"]["script"])).ok()
    exports = [line for line in before if line.startswith("export")]

    def status(lines, **variables):
        return box.run("sh", "-ec", "\n".join(exports + lines), env=variables).status

    for row in drift["parallel"]["matrix"]:
        for root in [row["ROOT"]] if isinstance(row["ROOT"], str) else row["ROOT"]:
            assert status(drift["script"], ROOT=root, COMMAND=row["COMMAND"]) == 2
    assert status(["tf -chdir=network apply -auto-approve"]) == 0
    assert status(drift["script"], ROOT="network", COMMAND="tf") == 0


def test_atlantis(repository):
    box, workflow = repository, yaml.safe_load(ATLANTIS)["workflows"]["default"]
    box.put_on_path("terraform", "#!/bin/sh\necho Atlantis has its own")
    build_image(box, ATLANTIS_IMAGE)
    assert box.run("terraform", "version", cwd=box.top).out == "Atlantis has its own\n"
    assert box.env["TENV_STATE_GUARD"] == "true"

    def comment(command, root, *arguments, workspace="staging"):
        variables = {
            "ATLANTIS_TERRAFORM_VERSION": "1.15.5",
            "COMMENT_ARGS": ",".join(re.sub("(.)", r"\\\1", each) for each in arguments),
            "PLANFILE": box.project / root / f"{workspace}.tfplan",
            "WORKSPACE": workspace,
        }
        for step in workflow[command]["steps"]:
            line = step["env"]["command"] if "env" in step else step["run"]
            result = box.run("sh", "-c", line, cwd=root, env=variables, stderr=subprocess.STDOUT)
            if "env" in step:  # Atlantis takes both streams for the value
                variables[step["env"]["name"]] = result.out.removesuffix("\n")
            result.ok()

    def state(root, path="terraform.tfstate.d/staging/terraform.tfstate"):
        found = json.loads(box.read(f"{root}/{path}"))
        resources = {r["name"]: r["instances"][0]["attributes"]["id"] for r in found["resources"]}
        return found["terraform_version"], resources

    address = 'terraform_data.y["a, b"]'
    for root, version in ENGINES.items():
        comment("import", root, address, "one,two $(exit)")
        assert state(root) == (version, {"y": "one,two $(exit)"})
        comment("plan", root)
        comment("apply", root)
        comment("state_rm", root, address)
        assert list(state(root)[1]) == ["x"] and state(root)[0] == version
        assert not list(box.project.glob(f"{root}/*.tfplan"))
        assert not (box.project / root / "terraform.tfstate").exists()

    box.write({"other/main.tf": RESOURCES, "other/tenv.toml": 'ci_only = ["apply"]'})
    box.tenv("lock").ok()
    comment("plan", "other", "-target=terraform_data.x", workspace="default")
    comment("apply", "other", workspace="default")
    assert list(state("other", "terraform.tfstate")[1]) == ["x"]


def test_tofu_controller(repository):
    """With the backend that the controller writes, and a pod's files in a private /var/run."""
    box = repository
    store = build_image(box, RUNNER_IMAGE)
    assert not (store / "OpenTofu/1.9.1").stat().st_mode & 0o222
    shutil.rmtree(box.project / ".git")  # the runner gets an archive of the files
    box.env |= dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), "http://127.0.0.1:9")
    account = "kubernetes.io/serviceaccount"
    pod = f'mount -t tmpfs pod /var/run && ln -s {box.top}/secrets /var/run/ && exec terraform "$@"'

    def run(root, *arguments):
        return box.run("unshare", "--map-root-user", "--mount", "sh", "-c", pod, "sh", *arguments, cwd=root)  # fmt: skip

    with servers.kubernetes(box.top) as cluster:
        box.write({f"secrets/{account}/token": servers.PASSWORD, f"secrets/{account}/ca.crt": cluster.authority}, box.top)  # fmt: skip
        box.env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": cluster.url.rpartition(":")[2]}  # fmt: skip
        for root in ("network", "billing"):
            block = backend("kubernetes", secret_suffix=root, in_cluster_config=True, namespace="default", labels={})  # fmt: skip
            box.write({f"{root}/backend_override.tf": block})
            assert run(root, "version", "-json").ok().json()["terraform_version"] == ENGINES[root]
            for arguments in (["init"], ["plan", "-out=tfplan"], ["apply", "tfplan"]):
                assert run(root, *arguments).ok().err == ""
        box.write({"billing/backend_override.tf": block.replace("billing", "network")})
        run("billing", "init", "-reconfigure").ok()
        run("billing", "destroy", "-auto-approve").refused("by TENV_STATE_GUARD", "1.9.1 wrote")
    box.run("chmod", "-R", "u+w", store).ok()


def test_pre_commit(laptop):
    ours, theirs = yaml.safe_load(PRE_COMMIT)["repos"]
    assert ours["hooks"][0]["id"] in (CHECKOUT / ".pre-commit-hooks.yaml").read_text()
    laptop.env["PRE_COMMIT"] = "1"
    laptop.run("terraform", "validate", cwd="network").refused("PCT_TFPATH")
    for hook in theirs["hooks"]:
        program = hook["args"][0].removeprefix("--hook-config=--tf-path=")
        for directory in ("network", "billing", "modules/app"):
            laptop.run(program, hook["id"].removeprefix("terraform_"), cwd=directory).ok()


def test_editors(laptop):
    (path,) = {*json.loads(VS_CODE).values(), re.search('"(/.*)"', NEOVIM)[1]}
    assert laptop.run("sh", "-c", FIND_TF).out == path.replace("/home/you", "~") + "\n"
    tf = path.replace("/home/you", str(laptop.home))
    laptop.env["PATH"] = "/usr/bin:/bin"  # as from the desktop
    for root in ("network", "billing"):
        version = laptop.run(tf, "version", "-json", cwd=root).ok().json()
        assert version["terraform_version"] == ENGINES[root]
        assert (
            laptop.run(tf, "providers", "schema", "-json", cwd=root).ok().json()["provider_schemas"]
        )
        assert laptop.run(tf, "fmt", "-", cwd=root, stdin="a=1\n") == (0, "a = 1\n", "")
