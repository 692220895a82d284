"""The commands of docs/upgrading.md are run in order, and so are the recipes for bots."""

import json
import re
from pathlib import Path

import pytest
import yaml
from support.binaries import linux_only, real
from support.box import SCRIPTS, TENV, requires

pytestmark = linux_only


def blocks(page, start=""):
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.findall(r"^```(\w+)\n(.*?)^```", text[text.index(start) :], re.DOTALL | re.MULTILINE)


BLOCKS = blocks("upgrading.md")
BOTS = dict(blocks("recipes.md", "## A weekly pull request"))
WORKFLOW = BOTS["yaml"]

ENGINE = '#!/bin/sh\nif [ "$1" = plan ] && [ -e pending ]; then exit 2; fi\n'


@pytest.fixture
def repository(box, site):
    for version in ("1.5.7", "1.9.7", "1.9.8", "1.10.5"):
        site.publish("terraform", version, ENGINE.encode())
    site.publish("tofu", "1.9.1")
    box.write({"network/main.tf": "", "network/.terraform-version": "1.5.7\n", "app/pending": ""})
    box.write({"app/main.tf": requires(">= 1.5"), "billing/main.tf": requires("~> 1.5.0")})
    box.commit()
    box.write({"tenv.toml": 'engine = "terraform"\nrequires_tenv = ">= 0.2"\n'})
    box.tenv("lock", "--to", "terraform@1.5.7").ok()
    box.commit()
    box.env["PATH"] += f":{TENV.parent}"
    return box


def plain(text):
    """Less what differs between a terminal and a pipe, and between runs."""
    text = re.sub(r" +(RELEASE NOTES|https://\S+)", "", text)
    return re.sub(r"/\S*tenv-plans-\w+", "LOGS", text)


def test_the_examples_give_what_the_page_shows(repository):
    box = repository
    for language, text in BLOCKS:
        if language == "toml" and text.startswith("[allow]"):
            box.write({"tenv.toml": box.read("tenv.toml") + text})
        elif language == "sh":
            box.run("sh", "-ec", text).ok()
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                result = box.run("sh", "-c", command)
                assert (result.status, plain(result.out)) == (
                    int("--plan" in command),
                    plain(shown),
                )


def test_the_weekly_job(repository, site):
    box, calls = repository, repository.top / "calls"
    box.write({".github/workflows/upgrade.yml": WORKFLOW})
    box.commit()
    assert box.run(real("actionlint"), f"-shellcheck={SCRIPTS / 'shellcheck'}") == (0, "", "")

    box.git("init", "-q", "--bare", box.top / "origin")
    box.git("remote", "add", "origin", box.top / "origin")
    box.put_on_path("gh", f'#!/bin/sh\necho "$1 $2" >>{calls}\n')
    script = yaml.safe_load(WORKFLOW)["jobs"]["upgrade"]["steps"][-1]["run"]
    box.env["RUNNER_TEMP"] = box.env["TMPDIR"]
    box.run("bash", "-ec", script).ok()
    assert not calls.exists()
    site.publish("terraform", "1.5.9")
    box.run("bash", "-ec", script).ok()
    assert calls.read_text() == "pr list\npr create\n"
    assert box.git("show", "origin/tenv-upgrade:network/.terraform-version") == "1.5.9\n"


def test_renovate_s_command_brings_the_lock_after_the_pin(repository):
    [rule] = json.loads(BOTS["json"])["packageRules"]
    repository.write({"network/.terraform-version": "1.9.8\n"})
    repository.commit()
    repository.run("sh", "-c", *rule["postUpgradeTasks"]["commands"]).ok()
    assert repository.git("diff", "--name-only").split() == rule["postUpgradeTasks"]["fileFilters"]
    repository.tenv("check").ok()
