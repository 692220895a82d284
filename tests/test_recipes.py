"""The action and the CI recipes: linted, and their shell steps run."""

import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support.binaries import linux_only, real, system_program
from support.box import SCRIPTS, TENV

pytestmark = linux_only

CHECKOUT = Path(__file__).parents[1]
PAGE = (CHECKOUT / "docs/ci.md").read_text()
GITHUB, GITLAB, ATLANTIS, DOCKERFILE, PRE_COMMIT = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def repository(online, site):
    """Locked to the real OpenTofu, on a machine that has no shims yet."""
    site.publish("tofu", "1.9.1", real("tofu", "1.9.1").read_bytes())
    online.write(
        {
            "tenv.toml": 'engine = "tofu"',
            "network/main.tf": 'resource "terraform_data" "x" {}',
            "other/main.tf": "",
        }
    )
    online.tenv("lock").ok()
    online.commit()
    online.put_on_path("uv", SCRIPTS / "uv")
    return online


def test_the_workflows_pass_actionlint(bare):
    bare.write({".github/workflows/plan.yml": GITHUB.replace("your-org/tenv@main", "./")})
    shutil.copy(CHECKOUT / "action.yml", bare.project)
    shutil.copy(CHECKOUT / ".github/workflows/ci.yml", bare.project / ".github/workflows")
    bare.commit()
    assert bare.run(real("actionlint"), f"-shellcheck={SCRIPTS / 'shellcheck'}") == (0, "", "")
    assert (
        yaml.safe_load(PRE_COMMIT)["repos"][0]["hooks"][0]["id"]
        in (CHECKOUT / ".pre-commit-hooks.yaml").read_text()
    )


def test_github_actions(repository, clone):
    box = repository
    system_program("jq")
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    box.write({"network/more.tf": ""})
    files = {name: box.top / name for name in ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT")}
    box.env |= files | {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": clone,
        "RUNNER_TEMP": box.top / "tmp",
        "GITHUB_BASE_REF": "main",
    }

    def run(steps):
        for step in (step for step in steps if "run" in step):
            directory = "network" if "matrix" in step.get("working-directory", "") else "."
            result = box.run("bash", "-eo", "pipefail", "-c", step["run"], cwd=directory).ok()
            box.env |= dict(
                line.split("=", 1) for line in files["GITHUB_ENV"].read_text().splitlines()
            )
            box.env["PATH"] = ":".join(
                [*files["GITHUB_PATH"].read_text().splitlines(), box.env["PATH"]]
            )
        return result.out

    run(yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"])
    jobs = yaml.safe_load(GITHUB)["jobs"]
    run(jobs["roots"]["steps"])
    assert "OpenTofu will perform" in run(jobs["plan"]["steps"])
    lock = box.git("hash-object", "tenv.lock")
    assert (
        files["GITHUB_OUTPUT"].read_text()
        == f'root={box.top}/tmp/tenv\nlock={lock}paths=["network"]\n'
    )


def test_gitlab_s_drift_job(repository, clone):
    box, pipeline = repository, yaml.safe_load(GITLAB)
    box.run(sys.executable, "-m", "venv", box.top / "image").ok()
    box.env |= {"CI_PROJECT_DIR": box.project, "TENV_GIT_URL": clone.as_uri(), "ROOT": "network"}
    box.env["PATH"] = f"{box.top}/image/bin:{box.env['PATH']}"
    before, drift = pipeline["default"]["before_script"], pipeline["drift"]["script"]
    assert (
        box.run("sh", "-ec", "\n".join([*before, *pipeline["check"]["script"], *drift])).status == 2
    )
    box.run(
        "sh", "-ec", "\n".join([*before[1:], "tf -chdir=network apply -auto-approve", *drift])
    ).ok()


def test_atlantis(repository):
    box, workflow = repository, yaml.safe_load(ATLANTIS)["workflows"]["tenv"]
    box.tenv("setup").ok()
    box.put_on_path("tenv", TENV)
    box.write({"network/tenv.toml": 'ci_only = ["apply"]'})
    box.env |= {"PLANFILE": box.top / "default.tfplan", "ATLANTIS_TERRAFORM_VERSION": "1.5.7"}
    for step in workflow["plan"]["steps"] + workflow["apply"]["steps"]:
        box.run("sh", "-c", step["run"], cwd="network").ok()
    assert '"1.9.1"' in box.read("network/terraform.tfstate")


def test_the_runner_image_s_steps_give_a_read_only_store_that_runs(repository, clone):
    box = repository
    text = (
        DOCKERFILE.replace("/tmp/repository", "$PROJECT")
        .replace("/tmp/", "$TMPDIR/")
        .replace("/opt/tenv", "$TMPDIR/opt")
    )
    lines = [
        line.replace("ENV ", "export ").removeprefix("RUN ")
        for line in text.splitlines()
        if line.startswith(("ENV", "RUN"))
    ]
    script = "\n".join(line for line in lines if not line.startswith("apk"))
    box.run("sh", "-ec", script, env={"TENV_GIT_URL": clone.as_uri(), "PROJECT": box.project}).ok()
    store = box.top / "tmp/opt"
    assert not (store / "OpenTofu/1.9.1").stat().st_mode & 0o222
    assert (
        "will perform" in box.run("env", "-i", store / "bin/tofu", "plan", cwd="network").ok().out
    )
    box.run("chmod", "-R", "u+w", store).ok()
