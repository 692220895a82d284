"""How sure a first lock is of what CI and other files say, through the installed command."""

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


@pytest.mark.parametrize("with_git", [True, False])
def test_a_version_in_another_file_is_a_guess_with_its_place(team, with_git):
    team.write({".circleci/config.yml": "docker:\n  - image: hashicorp/terraform:1.6.2\n"})
    if with_git:
        team.write({".gitignore": "*.env\n", "a/mine.env": "TF_VERSION=1.5.7\n"})
        team.commit()
    found = ("1.6.2", "guessed", "from .circleci/config.yml:2")
    assert rows_of(team.tenv("lock", "--json").ok()) == dict.fromkeys("abc", found)
    team.tenv("check").ok()
