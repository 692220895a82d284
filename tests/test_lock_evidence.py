"""How sure a first lock is of what CI and other files say, through the installed command."""

import json

import pytest
from support import teams
from support.teams import root

WORKFLOW = """\
env:
  TF_VERSION: 1.6.2
jobs:
  ship:
    steps:
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: "~> 1.5"
      - run: terraform -chdir=a apply
      - run: terraform -chdir=b validate
  other:
    steps:
      - uses: hashicorp/setup-terraform@v3
      - run: terraform -chdir=c apply
"""


@pytest.fixture
def team(box, site):
    site.publish_all("terraform", *teams.RELEASES)
    box.write({f"{name}/main.tf": root(name) for name in "abc"})
    return box


def rows_of(result):
    return {row["path"]: (row["to"], row["basis"], row["reason"]) for row in result.json()}


def test_only_what_a_job_applies_with_is_observed(team):
    team.write({".github/workflows/ci.yml": WORKFLOW})
    team.commit()
    result = team.tenv("lock", "--json").ok()
    assert rows_of(result) == {
        "a": ("1.5.7", "observed", "from .github/workflows/ci.yml:8"),
        "b": ("1.6.2", "guessed", "from .github/workflows/ci.yml:2"),
        "c": ("1.6.2", "guessed", "from .github/workflows/ci.yml:2"),
    }
    assert "ci.yml:13 goes on installing the newest Terraform, but c is locked" in result.err


CI, CALLED, GITLAB = ".github/workflows/ci.yml", ".github/workflows/called.yml", ".gitlab-ci.yml"
OLD, NEW = "hashicorp/terraform:1.5.7", "hashicorp/terraform:1.9.8"
SCRIPT = ["cd a", "terraform apply"]


def setup(version="1.9.8"):
    return {"uses": "hashicorp/setup-terraform@v3", "with": {"terraform_version": version}}


def run(script="terraform apply", directory="a", when=""):
    return {"run": script, "working-directory": directory, "if": when}


def github(*steps, path=CI, key="ship", top=None, **settings):
    return {path: (top or {}) | {"jobs": {key: {"steps": steps, **settings}}}}


def matrix(when="", **axes):
    return github(setup(), run(directory="${{ matrix.d }}", when=when), strategy={"matrix": axes})


def calls(when, **by_root):
    jobs = {d: {"uses": f"./{CALLED}", "with": {"d": d, "do": do}} for d, do in by_root.items()}
    steps = (
        setup(),
        run("terraform plan", "${{ inputs.d }}"),
        run(directory="${{ inputs.d }}", when=when),
    )
    return {CI: {"name": "Terraform", "jobs": jobs}} | github(
        *steps, path=CALLED, top={"on": "workflow_call"}
    )


def gitlab(top=None, **settings):
    return {GITLAB: {"image": NEW, "ship": {"script": SCRIPT, **settings}} | (top or {})}


def atlantis(*steps, others=(), name="w"):
    project = {"dir": "a", "terraform_version": "1.9.8", "workflow": name}
    workflows = {"w": {"apply": {"steps": steps}}}
    return {"atlantis.yaml": {"projects": [project, *others], "workflows": workflows}}


FROM_V = {"image": "hashicorp/terraform:$V"}
WITH_V = {"env": {"V": "1.9.8"}}
UNITS = {"a/terragrunt.hcl": "", "b/terragrunt.hcl": ""}

# The versions of the first roots, in order. A guess has a question mark.
JOBS = {
    "a directory from a setting": (github(setup(), run(directory="${{ vars.DIR }}")), "1.9.8? 1.9.8?"),
    "a directory's fallback": (github(setup(), run(directory="${{ vars.DIR || 'a' }}")), "1.9.8?"),
    "a temporary directory": (github(setup(), run('cd "$(mktemp -d)"\nterraform apply')), "1.9.8?"),
    "a subshell": (github(setup(), run("(cd a && terraform init)\n(cd b && terraform apply)", ".")), "1.9.8? 1.9.8"),
    "another repository": (github({"uses": "actions/checkout@v4", "with": {"repository": "us/other"}}, setup(), run()), "1.9.8?"),
    "a matrix from a step": (matrix(d="${{ fromJson(needs.find.outputs.roots) }}"), "1.9.8? 1.9.8?"),
    "every unit": (github(setup(), run("terragrunt run-all apply", ".")) | UNITS, "1.9.8 1.9.8 1.9.8?"),
    "some units": (github(setup(), run("terragrunt run-all apply --terragrunt-exclude-dir b", ".")) | UNITS, "1.9.8? 1.9.8?"),
    "a test by its title": (github(setup(), run(), name="Integration tests"), "1.9.8?"),
    "a test before a release": (github(setup(), run(), key="smoke", top={"name": "Release"}), "1.9.8?"),
    "no backend": (github(setup(), run("terraform init -backend=false\nterraform apply")), "1.9.8?"),
    "it only destroys": (github(setup(), run("terraform destroy")), "1.9.8?"),
    "a wrapper beats a destroy": (github(setup(), run("terraform destroy")) | github(setup("1.5.7"), run("./deploy.sh a", "."), path=CALLED), "1.5.7?"),
    "a wrapper disputes an apply": (github(setup(), run()) | github(setup("1.5.7"), run("make apply"), path=CALLED), "1.9.8?"),
    "a caller's switch": (calls("inputs.do", a=True, b=False), "1.9.8 1.9.8?"),
    "a caller's command": (calls("inputs.do == 'apply'", a="apply", b="plan"), "1.9.8 1.9.8?"),
    "a matrix's switch": (matrix("matrix.do", include=[{"d": "a", "do": True}, {"d": "b", "do": False}]), "1.9.8 1.9.8?"),
    "two conditions": (matrix("github.ref == 'refs/heads/main' && matrix.d == 'a'", d=["a", "b"]), "1.9.8 1.9.8?"),
    "a condition that is not read": (matrix("startsWith(matrix.d, 'a')", d=["a", "b"]), "1.9.8? 1.9.8?"),
    "an exclusion": (matrix(d=["a", "b"], exclude=[{"d": "b"}]), "1.9.8 1.9.8?"),
    "a branch of a script": (github(setup(), run('if [ "$DO" ]; then\n  terraform apply\nfi')), "1.9.8?"),
    "a message of several lines": (github(setup(), run('echo "Planned.\nRun terraform apply now\n"')), "1.9.8?"),
    "a variable that a step resets": (github(run('echo "V=$(cat v)" >> $GITHUB_ENV'), setup("${{ env.V }}"), run(), top=WITH_V), "1.9.8?"),
    "one that it leaves alone": (github(run('echo "W=1" >> $GITHUB_ENV'), setup("${{ env.V }}"), run(), top=WITH_V), "1.9.8"),
    "one that its script resets": (github(run("V=$(cat v)\ntfenv use $V"), run(), top=WITH_V), "1.9.8?"),
    "a later switch": (github(run("tfenv install 1.9.8\ntfenv use latest"), run()), "1.9.8?"),
    "a linter's container": (github(run(f"docker run {NEW} fmt"), run()), "1.9.8?"),
    "an apply in a container": (github(setup(), run("docker run us/tools terraform apply")), "1.9.8?"),
    "an action with its own tools": (github(setup(), {"uses": "dflook/terraform-apply@v1", "with": {"path": "a"}}), "1.9.8?"),
    "a setup after the apply": (github(run(), setup()), "1.9.8?"),
    "a setup for other runs": (github(setup() | {"if": "github.head_ref"}, run()), "1.9.8?"),
    "a setup for the same runs": (github(setup() | {"if": "github.head_ref"}, run(when="github.head_ref")), "1.9.8"),
    "two child pipelines": ({
        GITLAB: {d: {"trigger": {"include": f"{d}/ci.yml"}} for d in "ab"},
        "a/ci.yml": {"image": NEW, "ship": {"script": SCRIPT}},
        "b/ci.yml": {"image": OLD, "ship": {"script": ["cd b", "terraform apply"]}},
    }, "1.9.8 1.5.7"),
    "a trigger's variable": ({
        GITLAB: {"go": {"variables": {"V": "1.5.7"}, "trigger": {"include": "c.yml"}}},
        "c.yml": gitlab(FROM_V | {"variables": {"V": "1.9.8"}})[GITLAB],
    }, "1.5.7"),
    "the later include": (gitlab(FROM_V | {"include": ["x.yml", "y.yml"]}) | {"x.yml": {"variables": {"V": "1.9.8"}}, "y.yml": {"variables": {"V": "1.5.7"}}}, "1.5.7"),
    "a job in two files": (gitlab({"include": "x.yml"}) | {"x.yml": {"ship": {"image": OLD}}}, "1.5.7"),
    "a rule's variable": (gitlab(FROM_V | {"variables": {"V": "1.9.8"}}, rules=[{"variables": {"V": "1.5.7"}}]), "1.9.8?"),
    "a rule on a variable": (gitlab(variables={"DO": "plan"}, rules=[{"if": '$DO == "apply"'}]), "1.9.8?"),
    "a rule on a branch": (gitlab(rules=[{"if": '$CI_COMMIT_BRANCH == "main"'}, {"when": "never"}]), "1.9.8"),
    "a job that never runs": (gitlab(rules=[{"when": "never"}]), "1.9.8?"),
    "another project's file": (gitlab({"include": {"project": "us/ci", "file": "x.yml"}}), "1.9.8?"),
    "a base that is not here": (gitlab(extends=".terraform"), "1.9.8?"),
    "no defaults": (gitlab(inherit={"default": False}), "1.9.8?"),
    "a stage of tests": (gitlab(stage="test"), "1.9.8?"),
    "a destroy afterwards": (gitlab(after_script=["terraform destroy"]), "1.9.8?"),
    "GitLab's wrapper": (gitlab(variables={"TF_ROOT": "a"}, script="gitlab-terraform apply"), "1.9.8"),
    "Atlantis's own step": (atlantis({"run": "./check.sh"}, "apply"), "1.9.8"),
    "a workspace with no version": (atlantis("apply", others=[{"dir": "a", "workspace": "prod"}]), "1.9.8?"),
    "a job beside Atlantis's default": ({"atlantis.yaml": {"projects": [{"dir": "a"}]}} | github(setup(), run()), "1.9.8?"),
    "Atlantis runs a wrapper": (atlantis({"run": "./ship.sh"}), "1.9.8?"),
    "Atlantis runs another binary": (atlantis({"run": "terraform1.5.7 apply $PLANFILE"}), "1.9.8?"),
    "a workflow on the server": (atlantis(name="elsewhere"), "1.9.8?"),
}  # fmt: skip


@pytest.mark.parametrize("case", JOBS)
def test_a_job_confirms_only_what_the_files_show(team, site, case):
    files, expected = JOBS[case]
    site.publish("terragrunt", "0.72.6")
    team.write({name: json.dumps(data) if data else "" for name, data in files.items()})
    team.write({"tenv.toml": 'engine = "terraform"'})
    team.tenv("lock").ok()
    marks = teams.marks(team)
    found = [f"{v}{'?' * (name in marks)}" for name, v in teams.locked_versions(team).items()]
    assert found[: len(expected.split())] == expected.split()


@pytest.mark.parametrize("with_git", [True, False])
def test_a_version_in_another_file_is_a_guess_with_its_place(team, with_git):
    team.write({".circleci/config.yml": "docker:\n  - image: hashicorp/terraform:1.6.2\n"})
    if with_git:
        team.write({".gitignore": "*.env\n", "a/mine.env": "TF_VERSION=1.5.7\n"})
        team.commit()
    found = ("1.6.2", "guessed", "from .circleci/config.yml:2")
    assert rows_of(team.tenv("lock", "--json").ok()) == dict.fromkeys("abc", found)
    team.tenv("check").ok()
