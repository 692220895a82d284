"""Which clues are observations and which are guesses, and the search of other files."""

import pytest
from support.box import requires
from test_clues import CI, SETUP, SETUP_TOFU, Estate, workflow, written_by

from tenv import limits
from tenv.fleet.clues.clue import below
from tenv.fleet.planning.locking import engines
from tenv.fleet.planning.locking.versions import Picker
from tenv.fleet.survey import Use, survey
from tenv.request import Request
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.reasons import Pinned
from tenv.tools import OPENTOFU, TERRAFORM, TERRAGRUNT

OLD = SETUP % "1.5.7"
APPLY = "{run: terraform apply, working-directory: envs/a}"
ANYWHERE = "{run: terraform apply, working-directory: $DIR}"
UNIT = {"envs/a/terragrunt.hcl": ""}
BARE = "{uses: hashicorp/setup-terraform@v3}"


def graded(box, files, fits="latest", states=None):
    """The version of Terraform for `envs/a`, and its basis."""
    estate = Estate(box, files, states)
    root = estate.root()
    demand = Demand(TERRAFORM, Request(fits), reason=Pinned(), directory=root.directory)
    picker = Picker(estate.planner, estate.start, estate.evidence, TERRAFORM, None)
    picker.pick([Use(root, TERRAFORM, Choice(demand))])
    [step] = picker.steps.values()
    return f"{step.version} {step.basis}"


def running(script, directory="."):
    lines = "".join(f"          {line}\n" for line in script.split("\n"))
    steps = f"      - {OLD}\n      - working-directory: {directory}\n        run: |\n{lines}"
    return {CI: "jobs:\n  a:\n    steps:\n" + steps}


def with_variable(name, steps):
    return {CI: f"env: {{{name}: 1.5.7}}\n" + workflow(steps)[CI]}


def job(name, settings, path=CI):
    return {path: f"jobs: {{{name}: {{{settings}}}}}"}


OBSERVED = {
    "an apply": running("terraform apply -auto-approve", "envs/a"),
    "the second directory of a line": running("cd envs/b && terraform init; cd ../a && terraform apply"),
    "behind a wrapper": running("aws-vault exec prod -- bash -c 'terraform apply'", "envs/a"),
    "Terragrunt": running("terragrunt run --all --queue-ignore-errors -- apply", "envs") | UNIT,
    "Terramate": running("terramate script run -C envs --changed deploy") | {"envs/a/stack.tm.hcl": "stack {}"},
    "after a here-document": running("cat <<EOF\nhello\nEOF\nterraform apply", "envs/a"),
    "a retry": workflow(OLD + ', {uses: nick-fields/retry@v3, with: {command: "cd envs/a\\nterraform apply"}}'),
    "an optional destroy": workflow(f"{OLD}, {APPLY}, {{if: inputs.destroy, run: terraform destroy}}"),
    "a variable that is read": with_variable("TF_VERSION", f"{SETUP % '${{ env.TF_VERSION }}'}, {APPLY}"),
    "tfenv's variable": with_variable("TFENV_TERRAFORM_VERSION", f"{{run: tfenv install}}, {APPLY}"),
    "an installer's variable": workflow(f"{{uses: us/terraform-tools-setup@v1, env: {{TERRAFORM_VERSION: 1.5.7}}}}, {APPLY}"),
    "an input's fallback": workflow(SETUP.replace("'%s'", "\"${{ inputs.v || '1.5.7' }}\"") + f", {APPLY}"),
    "a series": workflow(f"{SETUP % '1.5.x'}, {APPLY}"),
    **{text: workflow(f"{SETUP % text}, {APPLY}") for text in ("~> 1.5", "<= 1.5", "=1.5", "1.3 - 1.5", "1.3.9 || 1.5")},
    "an action that applies": workflow("{uses: gruntwork-io/terragrunt-action@v2, with: {tf_version: 1.5.7, tg_command: apply, tg_dir: envs/a}}"),
    "deploying to test": job("deploy-test", f"steps: [{OLD}, {APPLY}]"),
    "Atlantis": {"atlantis.yaml": "projects: [{dir: envs/a, terraform_version: 1.5.7}]"},
    "Atlantis's workflow": {"atlantis.yaml": "projects: [{dir: envs/a, terraform_version: 1.5.7, workflow: w}]\nworkflows: {w: {apply: {steps: [run: terraform$ATLANTIS_TERRAFORM_VERSION apply]}}}"},
    "Atmos's actions": workflow("{uses: cloudposse/github-action-atmos-terraform-apply@v4}") | {"atmos.yaml": "integrations: {github: {gitops: {terraform-version: 1.5.7}}}"},
}  # fmt: skip

GUESSED = {
    "a destroy": running("terraform -chdir=envs/a destroy"),
    "a directory that is no root": running("terraform apply"),
    "any directory": running("terraform apply", "${{ matrix.changed }}"),
    "a pattern": running("terraform apply", "${{ vars.TOP }}/a"),
    "a loop": running("for d in envs/a envs/b; do terraform -chdir=$d apply; done"),
    "a loop over a command's output": workflow(OLD + ", {run: 'for d in $(find . -name x); do terraform -chdir=$d apply; done'}") | {"main.tf": ""},
    "one of Atmos's components": running("atmos terraform deploy vpc -s prod"),
    "Digger's projects": workflow("{uses: diggerhq/digger@v0.6, with: {setup-terraform: true, terraform-version: v1.5.7}}"),
    "a container": running("docker run hashicorp/terraform:1.5.7 apply", "envs/a"),
    "a linter": running("terraform validate", "envs/a"),
    "a plan to destroy": running("terraform plan -destroy -out=apply.plan", "envs/a"),
    "another program's apply": running("terraform output\nhelmfile apply\nkubectl -n x apply -f y", "envs/a"),
    "a message": running('terraform plan\ngh pr comment --body "now run terraform apply"', "envs/a"),
    "a printed message": running('terraform plan\necho "done; terraform apply is next"', "envs/a"),
    "a here-document": running("terraform plan\ncat <<EOF\nterraform apply\nEOF", "envs/a"),
    "a wrapper": running("make deploy"),
    "only a name": job("apply", f"steps: [{OLD}, {{run: terraform plan}}]"),
    "it applies another root": running("terraform -chdir=envs/a validate\nterraform -chdir=envs/b apply"),
    "a loop over other roots": running("for d in envs/b; do terraform -chdir=$d apply; done") | {"a.env": "TF_VERSION=1.5.7"},
    "it applies no root": running("terraform apply", "test/fixture"),
    "it applies below no root": running("terraform apply", "test/${{ matrix.case }}"),
    "it applies other roots by a pattern": running("terraform apply", "${{ vars.TOP }}/b"),
    "an action applies no root": workflow(OLD + ", {uses: us/terraform-apply@v1, with: {path: samples/x}}"),
    "the other engine applies": running("terraform fmt\ntofu apply"),
    "a test job": job("e2e", f"steps: [{OLD}, {APPLY}]"),
    "a test workflow": job("a", f"steps: [{OLD}, {APPLY}]", ".github/workflows/module_tests.yml"),
    "it destroys again": workflow(f"{OLD}, {APPLY}, {{if: always(), run: terraform destroy}}"),
    "an emulator": job("a", f"services: {{aws: {{image: localstack/localstack}}}}, steps: [{OLD}, {APPLY}]"),
    "a step that is switched off": workflow(f"{OLD}, {{if: false, run: terraform -chdir=envs/a apply}}"),
    "a workflow that nothing calls": {CI: "on: workflow_call\n" + workflow(f"{OLD}, {APPLY}")[CI]},
    "an action that nothing uses": {"ci/action.yml": f"runs: {{steps: [{OLD}, {APPLY}]}}"},
    "an image that may never run": {"Dockerfile": "FROM hashicorp/terraform:1.5.7\nCMD terraform apply"},
    "a variable that nothing reads": with_variable("TF_VERSION", APPLY),
    "a variable beside a setup action": with_variable("TF_VERSION", f"{BARE}, {APPLY}"),
    "a variable on the vendor's action": workflow(f"{BARE[:-1]}, env: {{TF_VERSION: 1.5.7}}}}, {APPLY}"),
    "tfenv's variable with no tfenv": with_variable("TFENV_TERRAFORM_VERSION", APPLY),
    "a misspelt input": workflow(f"{BARE[:-1]}, with: {{terraform-version: 1.5.7}}}}, {APPLY}"),
    "another action's input": workflow(f"{{uses: us/cost-report@v1, with: {{terraform_version: 1.5.7}}}}, {APPLY}"),
    "a fallback": workflow(SETUP.replace("'%s'", "\"${{ vars.V || '1.5.7' }}\"") + f", {APPLY}"),
    "a range that npm rejects": workflow(f"{SETUP % '>= 1.5, < 1.6'}, {APPLY}"),
    "a later install that is unknown": workflow(f"{OLD}, {SETUP % '${{ vars.V }}'}, {APPLY}"),
    "its own job hides its version": workflow(f"{OLD}, {ANYWHERE}", f"{SETUP % '${{ vars.V }}'}, {APPLY}"),
    "its own job may apply": workflow(f"{SETUP % '1.9.8'}, {ANYWHERE}", OLD + ", {run: make deploy -C envs/a}"),
    "an equal takes the newest": workflow(f"{OLD}, {APPLY}", f"{BARE}, {APPLY}"),
    "two runners": workflow(f"{SETUP % '1.9.8'}, {APPLY}") | OBSERVED["Atlantis"],
    "Atlantis's own binary": {"atlantis.yaml": "projects: [{dir: envs/a, terraform_version: 1.5.7, workflow: w}]\nworkflows:\n  w:\n    apply:\n      steps:\n      - run: terragrunt apply"},
    "Atmos with no action": {"atmos.yaml": "integrations: {github: {gitops: {terraform-version: 1.5.7}}}"},
    "GitLab's name": {".gitlab-ci.yml": "apply: {image: 'hashicorp/terraform:1.5.7', script: terraform plan}"},
    "a stored file's path": workflow(OLD + ", {uses: actions/cache@v4, with: {path: envs/b}}, {run: pytest}"),
    "other text": {"build.env": "TF_VERSION=1.5.7"},
}  # fmt: skip


@pytest.mark.parametrize("case", OBSERVED)
def test_what_a_runner_applies_with_is_observed(bare, case):
    assert graded(bare, OBSERVED[case]) == "1.5.7 observed"


@pytest.mark.parametrize("case", GUESSED)
def test_anything_less_is_a_guess(bare, case):
    assert graded(bare, GUESSED[case]) == "1.5.7 guessed"


@pytest.mark.parametrize(
    ("text", "fits", "expected"),
    [
        ("latest", "latest", "1.15.5 guessed"),
        (">=1.5", "latest", "1.15.5 guessed"),
        ("^1.5.2", "latest", "1.15.5 guessed"),
        ("~1.15.0", "latest", "1.15.5 observed"),
        (">=1.3 <1.10", "latest", "1.9.8 observed"),
        (">=1.3 <1.10", "< 1.6", "1.5.7 guessed"),
    ],
)
def test_a_range_is_observed_only_where_its_newest_release_runs_and_stays(
    bare, text, fits, expected
):
    assert graded(bare, workflow(f"{SETUP % text}, {APPLY}"), fits) == expected


def test_a_job_that_may_apply_a_newer_minor_overrules_a_backend_as_a_guess(bare):
    states = {n: r.replace(is_remote=True) for n, r in written_by(TERRAFORM, "1.5.7").items()}
    files = workflow(f"{SETUP % '1.9.8'}, {ANYWHERE}")
    assert graded(bare, files, states=states) == "1.9.8 guessed"


def test_only_a_setup_action_reads_a_range_as_npm_does(bare):
    files = {"atlantis.yaml": "projects: [{dir: envs/a, terraform_version: '~> 1.5'}]"}
    assert graded(bare, files) == "1.15.5 guessed"


ENGINES = {
    "an apply": (workflow("{run: tofu -chdir=envs/a apply}"), "tofu observed"),
    "Terragrunt's only engine": (workflow(f"{SETUP_TOFU % '1.9.1'}, {{run: cd envs/a; terragrunt apply}}"), "tofu observed"),
    "Digger's switch": (workflow("{uses: diggerhq/digger@v0.6, with: {setup-opentofu: true}}"), "tofu guessed"),
    "the one that applies": (workflow("{run: 'cd envs/a; terraform fmt; tofu apply'}"), "tofu observed"),
    "a variable": (workflow("{run: terragrunt apply, env: {TF_VERSION: 1.5.7}}"), "terraform guessed"),
    "a word": (workflow("{run: terragrunt apply, env: {CACHE: tofu}}"), "tofu guessed"),
    "a test": (job("test", "steps: [run: tofu apply]"), "tofu guessed"),
    "a script": ({"run.sh": "tofu init"}, "tofu guessed"),
    "an image": ({".circleci/config.yml": "image: hashicorp/terraform:1.5.7"}, "terraform guessed"),
    "a stack": ({"ci.tf": 'terraform_version = "1.9.1"\nterraform_workflow_tool = "OPEN_TOFU"'}, "tofu guessed"),
    "scripts for both": ({"a.sh": "tofu init", "b.sh": "terraform init"}, None),
    "a script of one root": ({"envs/a/run.sh": "tofu init"}, None),
    "a hint at the other": ({"a.sh": "terraform init", "flake.nix": "pkgs.opentofu"}, None),
}  # fmt: skip


@pytest.mark.parametrize("case", ENGINES)
def test_the_basis_of_the_engine(bare, case):
    files, expected = ENGINES[case]
    estate = Estate(bare, files)
    [use] = [use for use in survey([estate.root()], use_lock=False) if use.is_undecided]
    found = engines.settle(estate.start, estate.evidence, [use], [use], None).values()
    assert next((f"{each.engine.name} {each.basis}" for each in found), None) == expected


FOUND = {
    ".circleci/config.yml": ("jobs:\n  a:\n    docker:\n      - image: hashicorp/terraform:1.5.7", 4),
    "cloudbuild.yaml": ("- name: 'docker.io/hashicorp/terraform:1.5'", 1),
    "pipelines/templates/install.yml": ("displayName: Install Terraform 1.9.8\nterraformVersion: '1.5.7'", 2),
    "azure-pipelines.yml": ("variables:\n  - name: terraformVersion\n    value: 1.5.7", 3),
    "stacks.tf": ('resource "spacelift_stack" "a" {\n  terraform_version = "1.5.7"\n}', 2),
    "variables.tf": ('variable "tf_version" {\n  type = string\n\n  default = "1.5.7"\n}', 4),
    "build.env": ("# TF_VERSION=1.9.8\nexport TERRAFORM_IMAGE_TAG=1.5.7-alpine # was 1.3.9", 2),
    "Makefile": ("TERRAFORM_VERSION ?= 1.5.7", 1),
    "setup.sh": ('v="${TF_VERSION:-1.5.7}"', 1),
    "get.sh": ("curl -O https://example.com/terraform_1.5.7_linux_amd64.zip", 1),
    "use.sh": ("tfenv use 1.5.7", 1),
    "run.ps1": ('<# $TerraformVersion = "1.9.8"\n#>\n$TerraformVersion = "1.5.7"', 3),
    "Jenkinsfile": ("/* terraform-1.9.8\n*/ // terraform-1.9.8\ntool name: 'terraform-1.5.7'", 3),
    "ci.groovy": ('sh """\n  make\n"""\nenv.TF_VERSION = "1.5.7"', 4),
    "settings.json": ('{"terraform_version": "1.5.7"}', 1),
    "tools.yaml": ("terraform:\n  version: v1.5.7", 2),
    "versions.txt": ("terraform 1.5.7", 1),
    "build.xml": ("<!-- <tfVersion>1.9.8</tfVersion> -->\n<terraform.version>1.5.7</terraform.version>", 2),
}  # fmt: skip


@pytest.mark.parametrize("name", FOUND)
def test_the_search_finds(bare, name):
    text, line = FOUND[name]
    estate = Estate(bare, {name: text})
    assert (estate.version(known={"envs/b": "1.6.6"}), estate.notes()) == (
        f"1.5.7 {name}:{line}",
        [],
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_the_search_reads_files_as_people_save_them(bare, encoding, end):
    text = f"# café{end}TF_VERSION=1.5.7{end}"
    assert Estate(bare, {"build.env": text.encode(encoding)}).version() == "1.5.7 build.env:2"


def test_the_search_passes_over(bare):
    setting = "TERRAFORM_VERSION=1.5.7\n"
    places = ("README", "a.md", "docs/a.sh", "vendor/a.sh", "x/node_modules/a.sh", "tests/a.sh")
    files = dict.fromkeys((*places, "envs/b/a.env", "a.tfstate.backup", "test/a.env", "examples/x/a.env"), setting) | {
        "envs/a/m.tf": 'module "a" {\n  source = "s3::https://b/modules/terraform/1.5.7/vpc.zip"\n}\n',
        "large.sh": setting + "\n" * limits.SEARCHED_FILE_BYTES,
        "binary": setting + "\0",
        "plan.json": '{"format_version": "1.2",\n"terraform_version": "1.5.7"}',
        "a.env": "MIN_TF_VERSION=1.5.7\nPLATFORM_VERSION=1.5.7\nTF_VERSION=1.5.77\nTERRAFORM_DOCS_VERSION=1.5.7",
        "model.env": "TF_VERSION=1.15.5\nPACKAGE=tensorflow",
        "orb.yml": "orbs:\n  terraform: circleci/terraform@1.5.7",
        "a.py": '"""\nterraform_version = 1.5.7\n"""\nraise Error("it needs terraform 1.5.7 or later")',
        "envs/a/v.tf": 'terraform {\n  required_providers {\n    a = {\n      version = "1.5.7"\n    }\n  }\n}\n'
        + 'variable "a" {\n  description = "such as terraform_version = 1.5.7"\n}\n' + requires(">= 1.5.7"),
    }  # fmt: skip
    bare.write({"outside.env": setting}, bare.home)
    (bare.project / "link.env").symlink_to(bare.home / "outside.env")
    assert Estate(bare, files).version() is None


def test_a_root_that_is_named_like_a_sample_keeps_its_own_files(bare):
    estate = Estate(bare, {"envs/test/main.tf": "", "envs/test/ci/a.env": "TF_VERSION=1.5.7"})
    [clue] = estate.evidence.of_other_text
    assert clue.places == {below(str(bare.project / "envs/test"))}


def test_the_nearest_text_wins_and_then_the_commonest(bare):
    files = {f"ci/{n}.env": f"TF_VERSION={v}" for n, v in enumerate(("1.6.6", "1.6.6", "1.9.8"))}
    estate = Estate(bare, files | {"envs/ci/a.env": "TF_VERSION=1.5.7\nTG_VERSION=0.72.6"})
    found = [estate.version(fits=f">= 1.{minor}") for minor in (5, 6, 7, 10)]
    assert found == ["1.5.7 envs/ci/a.env:1", "1.6.6 ci/0.env:1", "1.9.8 ci/2.env:1", None]
    assert estate.version(TERRAGRUNT) == "0.72.6 envs/ci/a.env:2"


@pytest.mark.parametrize("text", ["TF_VERSION=1.9.1\ntofu apply", "TERRAFORM_TAG=1.9.1-tofu"])
def test_a_setting_keeps_its_name_after_a_move_to_opentofu(bare, text):
    estate = Estate(bare, {"run.sh": text})
    assert (estate.version(OPENTOFU), estate.version()) == ("1.9.1 run.sh:1", None)


def test_text_does_not_speak_for_a_job_that_applies_with_the_newest(bare):
    files = workflow(f"{BARE}, {APPLY}") | {"old.env": "TF_VERSION=1.5.7"}
    assert graded(bare, files) == "1.15.5 guessed"


@pytest.mark.parametrize(("limit", "value"), [("SEARCHED_FILES", 1), ("SEARCHED_BYTES", 5)])
def test_the_search_ends_at_its_limits_and_starts_only_when_needed(bare, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    files = {"a.env": "TF_VERSION=1.5.7", "envs/a/a.env": "TF_VERSION=1.6.6"}
    estate = Estate(
        bare, files | {"atlantis.yaml": "projects: [{dir: envs/a, terraform_version: 1.3.9}]"}
    )
    assert (estate.version(), estate.notes()) == ("1.3.9 atlantis.yaml:1", [])
    assert estate.version(fits=">= 1.5") == "1.5.7 a.env:1"
    assert estate.notes() == ["the search for versions ends at its limit, before envs/a/a.env"]
