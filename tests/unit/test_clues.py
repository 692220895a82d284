"""What `lock` learns from state, Atlantis, CI and neighbours, asked in process."""

import textwrap

import pytest
from support import planning
from support.box import requires
from support.estates import UNIT

from tenv.fleet.clues import mismatches
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.planning.locking import engines
from tenv.fleet.planning.locking.versions import Picker
from tenv.fleet.planning.moves import Newest
from tenv.fleet.survey import Use, survey
from tenv.fleet.workspaces import Workspaces
from tenv.formats.text import Origin
from tenv.project.state import writers
from tenv.request import Request
from tenv.resolve.demand import Choice, Demand
from tenv.resolve.reasons import Pinned
from tenv.resolve.root import Root
from tenv.tools import OPENTOFU, TERRAFORM, TERRAFORM_DOCS, TERRAGRUNT, TERRAMATE, TFLINT, TRIVY
from tenv.version import Version

CI = ".github/workflows/ci.yml"
SETUP = "{uses: hashicorp/setup-terraform@v3, with: {terraform_version: '%s'}}"
SETUP_TOFU = "{uses: opentofu/setup-opentofu@v1, with: {tofu_version: '%s'}}"


def workflow(*jobs):
    """Each job is the text of its steps, and has a line to itself, from the second on."""
    lines = [f"  job{n}: {{steps: [{steps}]}}\n" for n, steps in enumerate(jobs)]
    return {CI: "jobs:\n" + "".join(lines)}


class Estate:
    """Has the roots `envs/a` and `envs/b`, and whatever the files add."""

    def __init__(self, box, files, states=None):
        self.top = box.project
        box.write({"envs/a/main.tf": "", "envs/b/main.tf": ""})
        box.write({n: textwrap.dedent(t) if isinstance(t, str) else t for n, t in files.items()})
        self.start = planning.start_of(box)
        self.planner = planner = planning.planner_of(box, self.start.project)
        self.evidence = Evidence(
            planner.project,
            planner.notes,
            lambda tool: planner.releases.listing(tool).versions,
            self.at({root: Workspaces.of(its, [its]) for root, its in (states or {}).items()}),
        )

    def at(self, by_name):
        return {str(self.top / name): value for name, value in by_name.items()}

    def root(self, name="envs/a"):
        return Root(self.planner.project.context, str(self.top / name))

    def notes(self):
        return planning.notes_of(self.planner)

    def version(self, tool=TERRAFORM, fits="latest", known=None):
        for name, text in (known or {}).items():
            self.start.lock.roots[name] = {tool.name: Version.parse(text)}
        root = self.root()
        demand = Demand(tool, Request(fits), reason=Pinned(), directory=root.directory)
        picker = Picker(self.planner, self.start, self.evidence, tool, None)
        picker.pick([Use(root, tool, Choice(demand))])
        for step in picker.steps.values():
            if not isinstance(step.reason, Newest):
                return f"{step.version} {step.reason.brief.removeprefix('from ')}"
        return None

    def engine(self, known=None, named=None):
        """With the name of the file that showed it, or else the reason."""
        [use] = [use for use in survey([self.root()], use_lock=False) if use.is_undecided]
        uses = [use, *(Use(self.root(name), tool) for name, tool in (known or {}).items())]
        for found in engines.settle(self.start, self.evidence, uses, [use], named).values():
            place = found.reason.brief.removeprefix("from ").partition(":")[0]
            return f"{found.engine.name} {place.rpartition('/')[2]}"
        return None


def written_by(engine, version):
    writer = writers.Writer(Version.parse(version), engine, Origin("/state"))
    return {"envs/a": writers.Reading(writers.FOUND, writer)}


READ = {
    "an input": (workflow(SETUP % "v1.5.7"), TERRAFORM, f"1.5.7 {CI}:2"),
    "npm's x": (workflow(SETUP % "1.5.x"), TERRAFORM, f"1.5.7 {CI}:2"),
    "npm's tilde": (workflow(SETUP % "~1.9.1"), TERRAFORM, f"1.9.8 {CI}:2"),
    "npm's caret": (workflow(SETUP % "^1.5.2"), TERRAFORM, f"1.15.5 {CI}:2"),
    "npm's range": (workflow(SETUP % ">=1.3 <1.6"), TERRAFORM, f"1.5.7 {CI}:2"),
    "latest": (workflow(SETUP % "latest"), TERRAFORM, None),
    "a step's output": (workflow(SETUP % "${{ steps.a.outputs.b }}"), TERRAFORM, None),
    "a fallback": (workflow(SETUP.replace("'%s'", "\"${{ vars.V || '1.6.6' }}\"")), TERRAFORM, f"1.6.6 {CI}:2"),
    "a number": ({CI: "env: {V: 1.10}\n" + workflow(SETUP % "${{ env.V }}")[CI]}, TERRAFORM, f"1.10.5 {CI}:1"),
    "a variable alone": ({CI: "env: {TG_VERSION: 0.72.6}\n" + workflow("{run: make}")[CI]}, TERRAGRUNT, f"0.72.6 {CI}:1"),
    "a lower bound": ({CI: "env: {MIN_TERRAFORM_VERSION: 1.3.9}\n" + workflow("{run: make}")[CI]}, TERRAFORM, None),
    "the old name": ({CI: "env: {TF_VERSION: 1.9.1}\n" + workflow("{run: tofu plan}")[CI]}, OPENTOFU, f"1.9.1 {CI}:1"),
    "not for the old engine": ({CI: "env: {TF_VERSION: 1.9.1}\n" + workflow(SETUP_TOFU % "${{ env.TF_VERSION }}")[CI]}, TERRAFORM, None),
    "a plain version": (workflow("{uses: terramate-io/terramate-action@v3, with: {version: 0.15.1}}"), TERRAMATE, f"0.15.1 {CI}:2"),
    "a linter": (workflow("{uses: terraform-linters/setup-tflint@v4, with: {tflint_version: v0.59.1}}"), TFLINT, f"0.59.1 {CI}:2"),
    "a scanner": (workflow("{uses: aquasecurity/trivy-action@0.28.0, with: {version: v0.70.0}}"), TRIVY, f"0.70.0 {CI}:2"),
    "a longer name": (workflow("{run: make, env: {TERRAFORM_DOCS_VERSION: v0.20.0}}"), TERRAFORM_DOCS, f"0.20.0 {CI}:2"),
    "a container": ({CI: "jobs: {a: {container: {image: 'hashicorp/terraform:1.6.6'}}}"}, TERRAFORM, f"1.6.6 {CI}:1"),
    "an image of two": ({CI: "jobs: {a: {container: 'alpine/terragrunt:1.6.6'}}"}, TERRAFORM, f"1.6.6 {CI}:1"),
    "a script": ({CI: """\
        jobs:
          a:
            steps:
              - run: |
                  # tfenv install 1.9.8
                  echo "terraform 1.9.1 is next"
                  tfenv install 1.5.2
        """}, TERRAFORM, f"1.5.2 {CI}:7"),
    "a matrix": ({CI: """\
        jobs:
          a:
            strategy:
              matrix:
                env: [a, b]
                include:
                  - {env: a, v: 1.5.7}
                  - {env: b, v: 1.9.8}
            steps:
              - """ + SETUP % "${{ matrix.v }}" + """
              - run: terraform -chdir=envs/${{ matrix.env }} apply
        """}, TERRAFORM, f"1.5.7 {CI}:7"),
    "a composite action": (workflow("{uses: ./tools, with: {v: 1.5.7}}") | {"tools/action.yml": """\
        inputs: {v: {default: 1.9.8}}
        runs: {steps: [""" + SETUP % "${{ inputs.v }}" + "]}"}, TERRAFORM, f"1.5.7 {CI}:2"),
    "an action's default": ({"tools/action.yaml": "inputs: {terraform-version: {default: 1.9.8}}"}, TERRAFORM, "1.9.8 tools/action.yaml:1"),
    "a called workflow": ({
        CI: "on: push\njobs: {a: {uses: ./.github/workflows/a.yml, with: {v: 1.5.7}}}",
        ".github/workflows/a.yml": "on: {workflow_call: {inputs: {v: {default: 1.9.8}}}}\n" + workflow(SETUP % "${{ inputs.v }}")[CI],
    }, TERRAFORM, f"1.5.7 {CI}:2"),
    "GitLab": ({".gitlab-ci.yml": """\
        include: [{local: /ci/*.yml}]
        variables: {V: 1.5.7}
        lint: {image: 'hashicorp/terraform:1.9.8', script: terraform fmt}
        ship: {extends: .base, script: [!reference [.go, script]]}
        """, "ci/base.yml": """\
        .base: {image: {name: 'hashicorp/terraform:$V'}}
        .go: {script: [cd $CI_PROJECT_DIR/envs/a, terraform apply]}
        """}, TERRAFORM, "1.5.7 .gitlab-ci.yml:2"),
    "GitLab's matrix": ({".gitlab-ci.yml": """\
        plan:
          parallel:
            matrix:
              - {TF_ROOT: envs/a, TF_VERSION: 1.5.7}
              - {TF_ROOT: [envs/b], TF_VERSION: 1.9.8}
        """}, TERRAFORM, "1.5.7 .gitlab-ci.yml:4"),
    "GitLab's component": ({".gitlab-ci.yml": """\
        include:
          - component: $CI_SERVER_FQDN/components/opentofu/full-pipeline@2.0.0
            inputs: {version: 2.0.0, opentofu_version: 1.9.1}
        """}, OPENTOFU, "1.9.1 .gitlab-ci.yml:3"),
    "an image's argument": ({"ci/Dockerfile": "ARG V=1.9.1\nFROM ghcr.io/opentofu/opentofu:${V}-minimal AS tofu"}, OPENTOFU, "1.9.1 ci/Dockerfile:1"),
    "a download": ({"tools.Dockerfile": "FROM alpine\nRUN true \\\n && wget https://example.com/terraform/1.5.2/x.zip"}, TERRAFORM, "1.5.2 tools.Dockerfile:3"),
    "the old ENV": ({"Containerfile": "ENV TERRAGRUNT_VERSION v0.72.6"}, TERRAGRUNT, "0.72.6 Containerfile:1"),
    "another TF": ({"Dockerfile": "ARG TF_VERSION=1.15.5\nRUN pip install tensorflow==$TF_VERSION"}, TERRAFORM, None),
    "aqua": ({"aqua.yaml": "packages:\n- name: opentofu/opentofu\n  version: v1.9.1"}, OPENTOFU, "1.9.1 aqua.yaml:3"),
    "the nearest aqua": ({
        ".aqua.yml": "packages: [name: hashicorp/terraform@v1.9.8]",
        "envs/a/aqua/imports/tf.yaml": "packages: [name: hashicorp/terraform@v1.5.7]",
    }, TERRAFORM, "1.5.7 envs/a/aqua/imports/tf.yaml:1"),
    "another root's aqua": ({"envs/b/aqua.yaml": "packages: [name: hashicorp/terraform@v1.5.7]"}, TERRAFORM, None),
    "Atmos": ({"etc/atmos.yaml": "integrations: {github: {gitops: {terraform-version: 1.5.7}}}"}, TERRAFORM, "1.5.7 etc/atmos.yaml:1"),
    "Atlantis": ({"atlantis.yaml": "projects:\n- {dir: envs/b, terraform_version: v1.9.8}\n- {dir: ./envs/a/, terraform_version: v1.5.7}"}, TERRAFORM, "1.5.7 atlantis.yaml:3"),
    "Atlantis's pattern": ({"atlantis.yaml": "projects: [{dir: 'envs/*', terraform_version: 1.9.1}]"}, OPENTOFU, "1.9.1 atlantis.yaml:1"),
    "UTF-16": ({CI: workflow(SETUP % "1.5.7")[CI].replace("\n", "\r\n").encode("utf-16")}, TERRAFORM, f"1.5.7 {CI}:2"),
}  # fmt: skip


@pytest.mark.parametrize("case", READ)
def test_the_readers(bare, case):
    files, tool, expected = READ[case]
    estate = Estate(bare, files)
    assert (estate.version(tool), estate.notes()) == (expected, [])


def test_the_first_clue_that_fits(bare):
    files = workflow(SETUP % "1.9.8")
    files["atlantis.yaml"] = "projects: [{dir: envs/a, terraform_version: 1.6.6}]"
    estate = Estate(bare, files, written_by(None, "1.5.7"))
    known = {"envs/b": "1.10.5"}
    assert estate.version(known=known) == "1.5.7 its state"
    assert estate.notes() == []
    assert estate.version(known=known, fits=">= 1.6") == "1.6.6 atlantis.yaml:1"
    assert estate.version(known=known, fits=">= 1.7") == f"1.9.8 {CI}:2"
    assert estate.version(known=known, fits=">= 1.10") == "1.10.5 its neighbours"
    assert estate.version(known=known, fits=">= 1.11") is None
    assert estate.version(OPENTOFU) is None  # which has no 1.5.7


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        ("{run: terraform apply}", "{run: terraform validate, working-directory: envs/a}"),
        ("{run: make deploy}", "{run: kubectl apply -f x}"),
        ("{run: cd envs/a && terraform apply}", "{run: terraform apply}"),
        ("{run: terraform apply, working-directory: ./envs}", "{run: terraform apply}"),
        ("{uses: dflook/terraform-plan@v1, with: {path: envs/a}}", "{run: terraform plan}"),
        ("{run: terraform fmt}", "{run: terraform apply, working-directory: envs/b}"),
    ],
)
def test_which_job_wins(bare, winner, loser):
    files = workflow(f"{SETUP % '1.9.8'}, {loser}", f"{SETUP % '1.5.7'}, {winner}")
    estate = Estate(bare, files)
    assert (estate.version(), estate.notes()) == (f"1.5.7 {CI}:3", [])


def test_equals_that_disagree(bare):
    estate = Estate(bare, workflow(*(SETUP % v for v in ("1.5.7", "1.11.5", "1.9.8", "1.15.5"))))
    assert estate.version(fits="< 1.15") == estate.version(fits="< 1.15") == f"1.9.8 {CI}:4"
    assert estate.notes() == [
        f"{CI}:3 names Terraform 1.11.5, but there is no such release",
        f"{CI}:4 names Terraform 1.9.8, but {CI}:2 names 1.5.7; the higher is locked",
    ]


def test_a_linter_does_not_speak_for_a_job_that_applies_with_the_newest(bare):
    applies = "{uses: hashicorp/setup-terraform@v3}, {run: terraform apply}"
    assert Estate(bare, workflow(SETUP % "1.3.9", applies)).version() is None


def test_the_nearest_neighbours_and_then_the_commonest(bare):
    estate = Estate(bare, {})
    known = {"envs/b": "1.5.7", "envs/c": "1.5.7", "envs/d": "1.6.6", "other": "1.15.5"}
    known |= {f"envs/deep/{name}": "1.9.8" for name in "xyz"}
    chosen = [estate.version(known=known, fits=f">= 1.{n}") for n in (5, 6, 7, 10)]
    assert [each.split()[0] for each in chosen] == ["1.5.7", "1.6.6", "1.9.8", "1.15.5"]


TOFU_IN_B = "{run: tofu apply, working-directory: envs/b}"
ENGINES = {
    "nothing": ({}, {}, None),
    "only OpenTofu": (workflow(SETUP_TOFU % "1.9.1"), {}, "tofu ci.yml"),
    "only Terraform": (workflow("{run: terraform validate}"), {}, "terraform ci.yml"),
    "both": (workflow("{run: terraform apply}", "{run: tofu fmt}"), {}, None),
    "both in a matrix": ({CI: "jobs: {a: {strategy: {matrix: {e: [tofu, terraform]}}, steps: [run: '${{ matrix.e }} test']}}"}, {}, None),
    "a job for another root": (workflow(TOFU_IN_B), {}, None),
    "a job for an excluded root": (workflow(TOFU_IN_B) | {"tenv.toml": 'exclude = ["envs/b"]'}, {}, None),
    "a job watching another root": ({CI: "on: {push: {paths: ['envs/b/**']}}\n" + workflow("{run: tofu apply}")[CI]}, {}, None),
    "the rest has not moved": (workflow(TOFU_IN_B, "{run: terraform apply}"), {"envs/b": OPENTOFU}, "terraform ci.yml"),
    "its own job": (workflow(TOFU_IN_B.replace("/b", "/a"), "{run: terraform apply}"), {"envs/b": TERRAFORM}, "tofu ci.yml"),
    "a job that cannot serve all": (workflow("{run: tofu apply}"), {"envs/b": TERRAFORM}, None),
    "a linter left behind": (workflow("{run: terraform fmt}"), {"envs/b": OPENTOFU}, None),
    "a variable left behind": (workflow("{run: make apply, env: {TF_VERSION: 1.9.1}}") | {"Makefile": "apply:\n\ttofu apply"}, {}, None),
    "beside a file that is skipped": (workflow("{run: terraform fmt}") | {".github/workflows/a.yml": "run: [tofu"}, {}, None),
    "GitLab's template": ({".gitlab-ci.yml": "include: {template: Terraform.gitlab-ci.yml}"}, {}, "terraform .gitlab-ci.yml"),
    "a child pipeline": ({".gitlab-ci.yml": "go: {trigger: {include: c.yml}}", "c.yml": "a: {script: gitlab-tofu apply}"}, {}, "tofu c.yml"),
    "Terragrunt's binary": (workflow("{run: terragrunt apply, env: {TG_TF_PATH: tofu}}"), {}, "tofu ci.yml"),
    "Atmos's command": ({"atmos.yaml": """\
        components: {terraform: {command: tofu}}
        integrations: {github: {gitops: {terraform-version: 1.5.7, opentofu-version: 1.9.1}}}
        """}, {}, "tofu atmos.yaml"),
    "a distribution": ({"atlantis.yaml": "projects: [{dir: envs/a, terraform_distribution: opentofu}]"}, {}, "tofu atlantis.yaml"),
    "a workflow": ({"atlantis.yaml": "# " + "é" * 60 + "\nprojects: [{dir: envs/a, workflow: w}]\nworkflows: {w: {plan: {steps: [run: tofu plan]}}}"}, {}, "tofu atlantis.yaml"),
    "Atlantis's default": ({"atlantis.yaml": "projects: [{dir: envs/a, terraform_version: 1.9.1}]"}, {}, "terraform atlantis.yaml"),
    "perhaps the server's": ({"atlantis.yaml": "projects: [{dir: envs/a, terraform_version: 1.9.1}]"}, {"envs/b": OPENTOFU}, None),
    "not yet moved": ({"atlantis.yaml": "projects: [{dir: envs/a}, {dir: envs/b, terraform_distribution: opentofu}]"}, {}, "terraform atlantis.yaml"),
    "the server's workflow": ({"atlantis.yaml": "projects: [{dir: envs/a, workflow: tofu}, {dir: envs/b, terraform_distribution: opentofu}]"}, {}, None),
    "another's workflow": ({"atlantis.yaml": "# " + "é" * 40 + "\nprojects: [{dir: envs/a, workflow: w}]\nworkflows: {w: {plan: x}, v: {plan: {steps: [run: tofu plan]}}}"}, {}, None),
    "before the fork": ({"envs/a/v.tf": requires("~> 1.5.0")} | workflow("{run: tofu apply}"), {}, "terraform v.tf"),
    "past its newest": ({"envs/a/v.tf": requires(">= 1.15")}, {}, "terraform v.tf"),
    "either": ({"envs/a/v.tf": requires("~> 1.9.0")}, {}, None),
    "neighbours": ({"run.sh": "# one day, tofu"}, {"envs/b": TERRAFORM}, "terraform its neighbours"),
    "neighbours with OpenTofu": ({}, {"envs/b": OPENTOFU}, None),
    "neighbours and a script": ({"run.sh": "tofu plan"}, {"envs/b": TERRAFORM}, None),
    "neighbours and a twin": ({"envs/b/main.tofu": ""}, {"envs/b": TERRAFORM}, None),
    "a missing include": ({"envs/a/terragrunt.hcl": UNIT, ".terraform-version": "1.9.8"}, {}, "terraform .terraform-version"),
}  # fmt: skip


@pytest.mark.parametrize("case", ENGINES)
def test_the_engine(bare, case):
    files, known, expected = ENGINES[case]
    assert Estate(bare, files).engine(known) == expected


def test_state_beats_ci_and_to_beats_only_neighbours(bare):
    assert Estate(bare, {}).engine({"envs/b": TERRAFORM}, OPENTOFU) == "tofu --to"
    files = workflow("{run: terraform apply}")
    assert Estate(bare, files).engine(named=OPENTOFU) == "terraform ci.yml"
    assert Estate(bare, files, written_by(OPENTOFU, "1.9.1")).engine() == "tofu its state"
    encrypted = {"envs/a": writers.Reading(writers.ENCRYPTED)}
    assert Estate(bare, files, encrypted).engine() == "tofu its state"


def test_the_places_that_differ_from_the_lock(bare):
    in_b = "{run: terraform apply, working-directory: envs/b}"
    files = workflow(f"{SETUP % '1.5.7'}, {{run: terraform apply}}", f"{SETUP % '1.9.8'}, {in_b}")
    estate = Estate(bare, files | {"Dockerfile": "FROM hashicorp/terraform:1.9"})
    old, new = Version(1, 5, 7), Version(1, 9, 8)
    mismatches.warn(
        estate.evidence, estate.at({"envs/a": {TERRAFORM: old}, "envs/b": {TERRAFORM: new}})
    )
    assert estate.notes() == [
        "Dockerfile:1 goes on installing Terraform 1.9, but envs/a is locked to "
        "1.5.7; have CI run `tenv sync --locked`"
    ]


def test_atlantis_and_a_job_that_takes_the_newest_differ_from_the_lock(bare):
    files = workflow("{uses: hashicorp/setup-terraform@v3}, {run: terraform apply}")
    files["atlantis.yaml"] = "projects: [{dir: envs/b, terraform_version: 1.3.9}]"
    estate = Estate(bare, files)
    locked = {TERRAFORM: Version(1, 5, 7)}
    mismatches.warn(estate.evidence, estate.at({"envs/a": locked, "envs/b": locked}))
    atlantis, ci = estate.notes()
    assert "atlantis.yaml:1 goes on installing Terraform 1.3.9, but envs/b is locked" in atlantis
    assert "the newest Terraform, but envs/a is locked to 1.5.7 (2 roots differ)" in ci


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        (".github/workflows/a.yml", "terraform: [", "not valid YAML"),
        (".github/workflows/a.yml", "terraform: " + "[" * 200_000, "not valid YAML"),
        (".github/workflows/a.yml", "terraform" + " " * 5_000_000, "larger than 4 MiB"),
        ("x/action.yml", "runs: {steps: [" + "{uses: ./x}, " * 9 + "]}", "more than 50000 steps"),
        (".gitlab-ci.yml", "a: {script: &a [terraform plan, *a]}", "more than 50000 steps"),
        ("atlantis.yaml", "projects: [", "not valid YAML"),
    ],
    ids=["broken", "deep", "large", "recursive", "circular", "atlantis"],
)
def test_a_file_that_cannot_be_read_is_skipped(bare, name, text, why):
    estate = Estate(bare, workflow(SETUP % "1.5.7") | {name: text})
    assert estate.version() == f"1.5.7 {CI}:2"
    [notice] = estate.notes()
    assert notice.startswith(name) and f"{why}, so it gives no clue" in notice
