"""What Atmos, Digger, Terrateam and a setup action's file say about each root."""

import textwrap

import pytest
from support import teams
from support.teams import root

ATMOS = """\
base_path: .
components: {terraform: {base_path: envs}}
stacks: {base_path: stacks, included_paths: ["live/**/*"], excluded_paths: ["**/_*.yaml"]}
"""
STACK, TERRATEAM, CI = "stacks/live/prod.yaml", ".terrateam/config.yml", ".github/workflows/ci.yml"


@pytest.fixture
def team(box, site):
    site.publish_all("terraform", *teams.RELEASES)
    site.publish_all("tofu", "1.9.1", "1.11.5")
    site.publish("atmos", "1.200.0")
    box.write({f"envs/{name}/main.tf": root(name) for name in "ab"})
    return box


def locked(team, files):
    """For `a` and `b`: the engine and, unless it is a guess, the version. `?` is a question."""
    team.write({name: textwrap.dedent(text) for name, text in files.items()})
    team.commit()
    said = team.tenv("lock").err
    assert "Traceback" not in said and "installing OpenTofu 1.11.5" not in said
    has_lock = (team.project / "tenv.lock").exists()
    entries, marks = (teams.entries(team), teams.marks(team)) if has_lock else ({}, {})
    found = []
    for name in ("envs/a", "envs/b"):
        [(tool, version)] = entries.get(name, {"?": ""}).items()
        doubts = marks.get(name, [])
        found.append("?" if "engine" in doubts else tool if doubts else f"{tool} {version}".strip())
    return ", ".join(found)


def atmos(stack, **others):
    named = {f"stacks/{name.replace('__', '/')}.yaml": text for name, text in others.items()}
    return {"atmos.yaml": ATMOS, STACK: stack} | named


def components(text):
    return f"components: {{terraform: {{{text}}}}}\n"


PLAIN = components("a: {}, b: {}")
TOOLS = "dependencies: {tools: {%s}}"
CASES = {
    "a component's command": (atmos(components("a: {command: tofu}, b: {}")), "tofu, terraform"),
    "the configuration's": (atmos(components("a: {}, b: {command: terraform}")) | {"atmos.yaml": ATMOS.replace("envs", "envs, command: tofu")}, "tofu, terraform"),
    "an imported default": (atmos("import: [./_all]\n" + components("a: {}, b: {command: terraform}"), live___all="terraform: {command: tofu}"), "tofu, terraform"),
    "a base, and another name": (atmos("import: [catalog/*]\n" + components("x: {metadata: {inherits: [base]}}, b: {}"), catalog__c=components("base: {command: tofu, metadata: {type: abstract, component: a}}")), "tofu, terraform"),
    "an override reaches its own imports": (atmos("import: [d, team]", d=components("b: {}"), team="import: [c]\noverrides: {command: tofu}", c=components("a: {command: terraform}")), "tofu, terraform"),
    "an imported override reaches later ones": (atmos("import: [c, tofu, d]", c=components("b: {}"), tofu="terraform: {overrides: {command: tofu}}", d=components("a: {}")), "tofu, terraform"),
    "a template that cannot matter": (atmos("import: [t]\n" + components("a: {command: tofu}, b: {}"), t="{{ if .x }}\nvars: {}"), "tofu, terraform"),
    "versions": (atmos(TOOLS % "terraform: 1.5.7, opentofu: 1.11.5" + "\n" + components("a: {command: tofu, %s}, b: {}" % (TOOLS % "opentofu/opentofu: 1.9.1"))), "tofu 1.9.1, terraform 1.5.7"),
    "a version in one stack only": (atmos(TOOLS % "terraform: 1.5.7" + "\n" + PLAIN, live__dev=components("a: {}")), "terraform, terraform 1.5.7"),
    "two versions": (atmos(TOOLS % "terraform: 1.5.7" + "\n" + PLAIN, live__dev=TOOLS % "terraform: 1.9.8" + "\n" + components("a: {}")), "terraform, terraform 1.5.7"),
    "a version beats the job's": (atmos(TOOLS % "terraform: 1.5.7" + "\n" + PLAIN) | {CI: "jobs: {x: {steps: [{uses: hashicorp/setup-terraform@v3, with: {terraform_version: 1.9.8}}, {run: atmos terraform deploy a -s prod}]}}"}, "terraform 1.5.7, terraform 1.5.7"),
    "two engines": (atmos(PLAIN, live__dev=components("a: {command: tofu}")), "?, terraform"),
    "a remote import": (atmos("import: ['https://example.invalid/s.yaml']\n" + components("a: {command: tofu}, b: {}")), "?, ?"),
    "a circle": (atmos("import: [live/prod]\n" + components("a: {command: tofu}, b: {}")), "?, ?"),
    "a variable": (atmos(components("a: {command: tofu}, b: {}")) | {"Dockerfile": "ENV ATMOS_COMPONENTS_TERRAFORM_COMMAND=$X"}, "tofu, ?"),
    "a profile": (atmos(components("a: {command: tofu}, b: {}")) | {"profiles/ci/x.yaml": "components: {terraform: {command: tofu}}"}, "tofu, ?"),
    "a variable in a Jenkinsfile": (atmos(components("a: {command: tofu}, b: {}")) | {"Jenkinsfile": "ATMOS_COMPONENTS_TERRAFORM_COMMAND=$X"}, "tofu, ?"),
    "a component's own override": (atmos(components("a: {command: terraform, overrides: {command: tofu}}, b: {}")), "tofu, terraform"),
    "an included list": (atmos("import: !include i.yaml\n" + components("a: {command: tofu}, b: {}")), "?, ?"),
    "an included component": (atmos(components("a: {command: tofu}, b: !include b.yaml")), "?, ?"),
    "a template's command": (atmos(components("a: {command: tofu}, b: {command: {{ .c }} }")), "?, ?"),
    "a wrapper": (atmos(components("a: {command: /usr/bin/tofu}, b: {command: ./bin/terraform}")), "tofu, ?"),
    "a job with only OpenTofu": (atmos(PLAIN) | {CI: "jobs: {x: {steps: [uses: opentofu/setup-opentofu@v1, run: atmos terraform deploy a -s prod]}}"}, "?, ?"),
    "a template's name": (atmos(components("a: {}, b: {}, '{{ .n }}': {command: tofu}")), "?, ?"),
    "another stack that is a template": (atmos(PLAIN, live__dev="{{ if .x }}\n" + components("a: {command: tofu}")), "?, ?"),
    "a later base with no command": (atmos(components("a: {command: tofu}, b: {metadata: {inherits: [a, c]}}, c: {}")), "tofu, ?"),
    "an instance that is off": (atmos(components("a: {command: tofu}, b: {}"), live__dev=components("a: {metadata: {enabled: false}}")), "tofu, terraform"),
    "a fixture's configuration": (atmos(components("a: {command: tofu}, b: {}")) | {"test/fixtures/atmos.yaml": ATMOS.replace("envs", "envs, command: terraform")}, "tofu, terraform"),

    "Digger's projects": ({"digger.yml": "projects: [{dir: ./envs/a/, opentofu: true}, {dir: envs/b}]"}, "tofu, terraform"),
    "Digger's blocks": ({"digger.yaml": "generate_projects: {blocks: [{include: 'envs/*', exclude: '*/b', opentofu: true}, {include: envs/b}]}"}, "tofu, terraform"),
    "Digger's Terragrunt": ({"digger.yml": "projects: [{dir: envs/a, opentofu: true}, {dir: envs/b, terragrunt: true}]"}, "tofu, ?"),
    "Digger's script": ({"digger.yml": "projects: [{dir: envs/a, opentofu: true}, {dir: envs/b, workflow: w}]\nworkflows: {w: {apply: {steps: [run: ./ship]}}}"}, "tofu, ?"),

    "Terrateam's engine": ({TERRATEAM: "engine: {name: tofu, version: 1.9.1}"}, "tofu 1.9.1, tofu 1.9.1"),
    "Terrateam's directory": ({TERRATEAM: "workflows: [{tag_query: 'dir:envs/a', engine: {name: tofu}}]"}, "tofu, terraform"),
    "Terrateam's tags": ({TERRATEAM: """\
        engine: {name: terraform, version: 1.5.7}
        dirs: {'envs/**/*.tf': {tags: [aws]}, envs/b: {tags: [aws, old]}}
        workflows:
        - {tag_query: gcp or c in dir, engine: {name: custom}}
        - {tag_query: (gcp OR aws) and envs in dir not old, engine: {name: tofu, version: 1.9.1}}
        - {tag_query: ''}
        """}, "tofu 1.9.1, terraform 1.5.7"),
    "Terrateam's pattern is of files": ({TERRATEAM: "dirs: {'envs/*': {tags: [x]}, '*/a/*.tf': {tags: [y]}}\nworkflows: [{tag_query: x or y, engine: {name: tofu}}]"}, "tofu, terraform"),
    "Terrateam's other queries": ({TERRATEAM: "workflows: [{tag_query: 'dir~a', engine: {name: tofu}}]"}, "?, ?"),
    "Terrateam's script": ({TERRATEAM: "engine: {name: tofu}\nworkflows: [{tag_query: 'dir:envs/b', apply: [{type: run, cmd: [./ship]}]}]"}, "tofu, ?"),
    "Terrateam's older key": ({TERRATEAM: "engine: {name: tofu}\nworkflows: [{tag_query: 'dir:envs/b', terraform_version: 1.9.8}]"}, "tofu, ?"),
    "Terrateam's wrapper": ({TERRATEAM: "engine: {name: cdktf, tf_cmd: tofu, tf_version: 1.9.1}"}, "tofu 1.9.1, tofu 1.9.1"),
    "Terrateam's branch": ({TERRATEAM: "workflows: [{tag_query: 'dest_branch:main', engine: {name: tofu}}]"}, "?, ?"),
    "Terrateam leaves one alone": ({TERRATEAM: "engine: {name: tofu, version: 1.9.1}\ndirs: {envs/b: {when_modified: {file_patterns: []}}}"}, "tofu 1.9.1, ?"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_each_root_gets_what_its_runner_is_told(team, case):
    files, expected = CASES[case]
    assert locked(team, files) == expected


def test_strict_reports_a_stack_that_differs_from_the_lock_and_upgrade_can_move_it(team):
    stack = "components:\n  terraform:\n    b: {}\n    a:\n      " + TOOLS % "terraform: 1.5.7"
    locked(team, atmos(stack))
    team.tenv("lock", "--confirm").ok()
    team.tenv("check", "--strict").ok()
    team.tenv("upgrade", "envs/a", "--to", "terraform@1.6.6", "--ci").ok()
    assert team.read(STACK) == stack.replace("1.5.7", "1.6.6")
    team.tenv("check", "--strict").ok()

    team.write({STACK: stack.replace("b: {}", "b: {command: tofu}")})
    team.tenv("check", "--locked").ok()
    result = team.tenv("check", "--strict")
    assert (result.status, result.out.splitlines()) == (
        1,
        [
            f"{STACK}:3: this runs OpenTofu for an apply, but envs/b is locked to Terraform 1.5.7; change one of them",
            f"{STACK}:5: this installs Terraform 1.5.7 for an apply, but envs/a is locked to Terraform 1.6.6; change one of them",
        ],
    )


def workflow(action, inputs):
    applies = "{run: 'tofu -chdir=envs/a apply; tofu -chdir=envs/b apply'}"
    return {
        CI: f"jobs: {{ship: {{steps: [{{uses: {action}@v1, with: {{{inputs}}}}}, {applies}]}}}}"
    }


@pytest.mark.parametrize(
    ("action", "inputs", "text", "expected"),
    [
        ("opentofu/setup-opentofu", "tofu_version_file: ci/engine.txt", "1.9.1\r\n", "tofu 1.9.1"),
        ("opentofu/setup-opentofu", "tofu_version: 1.11.5, tofu_version_file: ./ci/engine.txt", "v1.9.1", "tofu 1.9.1"),
        ("opentofu/setup-opentofu", "tofu_version: 1.11.5, tofu_version_file: ci/engine.txt", "", "tofu 1.11.5"),
        ("opentofu/setup-opentofu", "tofu_version: 1.11.5, tofu_version_file: '${{ vars.F }}'", "", "tofu"),
        ("us/setup-tofu", "version-file: ci/engine.txt", "1.9.1", "tofu 1.9.1"),
        ("opentofu/setup-opentofu", "tofu_version_file: ci/missing.txt", "1.9.1", "tofu"),
        ("opentofu/setup-opentofu", "tofu_version_file: ../outside.txt", "1.9.1", "tofu"),
    ],
)  # fmt: skip
def test_a_setup_action_s_version_file(team, action, inputs, text, expected):
    files = {"ci/engine.txt": text, "../outside.txt": text}
    assert locked(team, workflow(action, inputs) | files) == f"{expected}, {expected}"
    if "1.9.1" in expected:
        team.tenv("check", "--strict").ok()


@pytest.mark.parametrize(
    ("path", "flags"), [("ci/engine.txt", ["--ci"]), (".opentofu-version", [])]
)
def test_an_upgrade_moves_the_version_file(team, path, flags):
    locked(
        team, workflow("opentofu/setup-opentofu", f"tofu_version_file: {path}") | {path: "1.9.1\n"}
    )
    assert "--ci" not in team.tenv("upgrade", *flags).ok().err
    assert team.read(path) == "1.11.5\n"
    team.tenv("check", "--strict").ok()
