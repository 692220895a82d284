"""CI that installs the engine itself: `check --strict`, and `--ci`."""

import pytest
from support import estates
from support.box import requires
from support.edited import snapshot

WORKFLOW = ".github/workflows/deploy.yml"


def setup(version, engine="terraform"):
    action = {"terraform": "hashicorp/setup-terraform", "tofu": "opentofu/setup-opentofu"}[engine]
    return f"      - uses: {action}@v3\n        with:\n          {engine}_version: {version}\n"


def run(command, directory):
    return f"      - run: {command}\n        working-directory: {directory}\n"


def workflow(*jobs, top=""):
    start = "    runs-on: ubuntu-latest\n    steps:\n"
    return f"on: push\n{top}jobs:\n" + "".join(f"  j{n}:\n{start}{j}" for n, j in enumerate(jobs))


APPLY_A, APPLY_B = run("terraform apply", "a"), run("terraform apply", "b")
ANYWHERE = run("terraform apply", "${{ vars.ROOT }}")


@pytest.fixture
def fleet(box, site):
    estates.publish(site)
    box.write({f"{root}/main.tf": "" for root in "ab"})
    box.commit()
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    return box


def test_strict_needs_a_lock_with_no_guess(fleet):
    assert fleet.tenv("check", "--strict") == (0, "", "tenv: no problems in 2 roots\n")
    fleet.write({"c/main.tf": requires(">= 1")})
    fleet.tenv("lock").ok()
    fleet.tenv("check", "--locked").ok()
    result = fleet.tenv("check", "--strict")
    assert result.status == 1 and result.out.startswith("tenv.lock:12: the entry of c is a guess")
    (fleet.project / "tenv.lock").unlink()
    assert "there is no lock" in fleet.tenv("check", "--strict").out


def test_strict_fails_where_a_job_applies_with_another_binary(fleet):
    fleet.tenv("upgrade", "b", "--to", "1.9.8").ok()
    cases = {
        setup("1.5.7") + APPLY_A: "",
        setup("~1.5.0") + APPLY_A: "",
        setup("1.5.7") + APPLY_A + setup("1.9.8") + APPLY_B: "",
        setup("1.3.9") + run("terraform plan", "a"): "",
        setup("1.5.7") + ANYWHERE: "",
        "      - run: tenv sync --locked\n" + APPLY_A + APPLY_B: "",
        setup("1.5.7") + APPLY_A + APPLY_B: "installs Terraform 1.5.7, but b is locked to",
        setup("1.9.8") + APPLY_A + setup("1.5.7") + APPLY_B: "Terraform 1.9.8, but a is locked to",
        setup("1.5.7") + setup("1.9.8") + APPLY_A + APPLY_B: "Terraform 1.9.8, but a is locked to",
        setup("1.5.6") + APPLY_A: "installs Terraform 1.5.6, but a is locked to Terraform 1.5.7",
        setup("1.x") + APPLY_A: "but a is locked to",
        setup("latest") + APPLY_A: "installs the newest Terraform",
        setup("1.3.9") + ANYWHERE: "installs Terraform 1.3.9, but a is locked to",
        setup("1.9.1", "tofu") + run("tofu apply", "a"): "installs OpenTofu 1.9.1, but a is locked",
        run("tofu apply", "a"): "runs OpenTofu, but a is locked to Terraform 1.5.7",
    }
    for job, problem in cases.items():
        fleet.write({WORKFLOW: workflow(job)})
        result = fleet.tenv("check", "--strict")
        assert (result.status, bool(result.out)) == (bool(problem), bool(problem)), (job, result)
        assert problem in result.out.replace(" for an apply", ""), job


def test_strict_names_the_line_and_plain_check_stays(fleet):
    fleet.write({WORKFLOW: workflow(setup("1.5.7") + APPLY_A)})
    assert "or next time add --ci" in fleet.tenv("upgrade").ok().err
    fleet.tenv("check", "--locked").ok()
    line, annotation = fleet.tenv(
        "check", "--strict", env={"GITHUB_ACTIONS": "true"}
    ).out.splitlines()
    assert line.startswith(f"{WORKFLOW}:8: this installs Terraform 1.5.7 for an apply")
    assert annotation.startswith(f"::error file={WORKFLOW},line=8,title=tenv runner::")
    assert ":8: Terraform 1.5.7 -> 1.10.5; back up" in fleet.tenv("upgrade", "--ci").ok().err
    fleet.tenv("check", "--strict").ok()


def test_strict_warns_of_a_job_that_suits_only_some_of_its_possible_roots(fleet):
    fleet.tenv("upgrade", "b").ok()
    fleet.write({WORKFLOW: workflow(setup("1.5.7") + ANYWHERE)})
    assert "in an unknown root, and b is locked" in fleet.tenv("check", "--strict").ok().err


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_ci_rewrites_the_literals_and_no_other_byte(fleet, encoding, line_end):
    inline = "      - { uses: a/setup-terraform@v1.5.7, with: { version: '{0}' } } # not 1.5.7\n"
    download = "curl -O https://releases.hashicorp.com/terraform/{0}/terraform_{0}_linux_amd64.zip"
    files = {
        WORKFLOW: workflow(
            setup("${{ env.TF_VERSION }}") + APPLY_A,
            inline + APPLY_B,
            top="env:\n  TF_VERSION: v{0}\n",
        ),
        ".gitlab-ci.yml": "apply:\n  image: hashicorp/terraform:{0}\n  script: terraform plan\n",
        "Dockerfile": f"FROM alpine:11.5.7\n# é\nRUN {download}\n",
    }

    def saved(version):
        texts = {name: text.replace("{0}", version) for name, text in files.items()}
        return {name: text.replace("\n", line_end).encode(encoding) for name, text in texts.items()}

    fleet.write(saved("1.5.7"))
    before = snapshot(fleet)
    assert "would rewrite .github" in fleet.tenv("upgrade", "--ci", "--dry-run").ok().err
    assert snapshot(fleet) == before
    assert "still names" not in fleet.tenv("upgrade", "--ci").ok().err
    assert {name: (fleet.project / name).read_bytes() for name in files} == saved("1.10.5")


MATRIX = "    strategy:\n      matrix:\n        v: [1.5.7, 1.9.8]\n    steps:"


@pytest.mark.parametrize(
    ("command", "name", "text", "reason"),
    [
        ("upgrade a", WORKFLOW, workflow(setup("1.5.7") + APPLY_A + APPLY_B), "b is on 1.5.7 while a is on 1.10.5"),
        ("migrate . --to tofu", WORKFLOW, workflow(setup("1.5.7") + APPLY_A), "a moves to OpenTofu, which another action"),
        ("upgrade", WORKFLOW, workflow(setup("${{ matrix.v }}")).replace("    steps:", MATRIX), "one of several in a list"),
        ("upgrade", "Dockerfile", f"FROM hashicorp/terraform:1.5.7@sha256:{'a' * 64}", "checksum or digest"),
        ("upgrade", "Dockerfile", f"ARG TF_VERSION=1.5.7\nARG SUM={'a' * 64}", "checksum or digest"),
        ("upgrade", WORKFLOW, workflow("      - run: >\n          tfenv install 1.5.7\n" + APPLY_A), "not written out on that line"),
        ("upgrade a", WORKFLOW, workflow(setup("1.5.7") + APPLY_A + ANYWHERE), "b is on 1.5.7"),
        ("upgrade a", WORKFLOW, workflow(setup("1.5.7") + APPLY_A + run("./deploy.sh b", ".")), "b is on 1.5.7"),
        ("upgrade a", WORKFLOW, workflow(setup("${{ env.TF_VERSION }}") + APPLY_A, run("make b", "."), top="env: {TF_VERSION: 1.5.7}\n"), "b is on 1.5.7"),
        ("upgrade", "Dockerfile", "ENV TF_VERSION=1.5.7 PACKER_VERSION=1.5.7", "something else on that line"),
        ("upgrade", WORKFLOW, workflow(setup("~1.5.0") + APPLY_A), "names no exact version"),
        ("upgrade --to 1.9", WORKFLOW, workflow(setup("1.10.5") + APPLY_A), "would be a downgrade"),
    ],
    ids=range(12),
)  # fmt: skip
def test_ci_lists_a_line_that_must_stay(fleet, command, name, text, reason):
    fleet.write({name: text})
    said = fleet.tenv(*command.split(), "--ci").ok().err
    assert "; change it by hand, since" in said and reason in said
    assert fleet.read(name) == text


def test_ci_moves_only_the_lines_of_the_roots_that_move(fleet):
    jobs = (setup("{}") + APPLY_A, setup("{}") + APPLY_B)
    fleet.write({WORKFLOW: workflow(*jobs).format("1.5.7", "1.5.7")})
    fleet.tenv("upgrade", "a", "--ci").ok()
    assert fleet.read(WORKFLOW) == workflow(*jobs).format("1.10.5", "1.5.7")


def test_ci_tells_the_steps_of_one_job_apart(fleet):
    fleet.tenv("upgrade", "b", "--to", "1.9").ok()
    job = setup("{}") + APPLY_A + setup("1.9.8") + APPLY_B
    fleet.write({WORKFLOW: workflow(job.format("1.5.7"))})
    fleet.tenv("upgrade", "a", "--ci").ok()
    assert fleet.read(WORKFLOW) == workflow(job.format("1.10.5"))


def test_migrate_brings_a_job_that_has_the_new_engine_already_in_step(fleet):
    job = setup("{}", "tofu") + run("tofu apply", "a")
    fleet.write({WORKFLOW: workflow(job.format("1.9.1"))})
    fleet.tenv("migrate", "a", "--to", "tofu", "--ci").ok()
    assert fleet.read(WORKFLOW) == workflow(job.format("1.11.5"))
