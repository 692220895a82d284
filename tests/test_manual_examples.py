"""The manual's commands run, and print what it shows."""

import functools
import shutil
import sys

import pytest
from support import manual, scenes
from support.binaries import posix_only
from support.box import TENV, Box
from support.site import Site

# By test_recipes.py and test_upgrade_guide.py; the last page's command is the benchmark.
_TESTED_ELSEWHERE = ("docs/recipes.md", "docs/upgrading.md", "docs/performance.md")

EXAMPLES = [
    example
    for page in manual.PAGES
    if page not in _TESTED_ELSEWHERE
    for example in manual.examples_in(page)
]


def move_to_infra(box):
    box.project = box.home / "infra"
    box.project.mkdir()


@pytest.fixture(scope="module")
def built(tmp_path_factory, signer):
    """Each scene is made once. An example gets a copy of its home and its site."""

    @functools.cache
    def build(name):
        box = Box(tmp_path_factory.mktemp(name))
        site = Site(box.top / "site", signer)
        box.env |= site.variables
        move_to_infra(box)
        getattr(scenes, name)(box, site)
        site.close()
        return box.top

    return build


@posix_only
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: f"{each.page}:{each.line}")
def test_an_example(box, site, built, example):
    assert example.scene, "put `<!-- example: SCENE -->` or `<!-- tested in FILE -->` above it"
    move_to_infra(box)
    for name in ("home", "site"):
        shutil.copytree(built(example.scene) / name, box.top / name, dirs_exist_ok=True)
    box.put_on_path("tenv", TENV)
    box.env |= {"TF_HTTP_ADDRESS": f"{site.url}/dns.tfstate", "CONSUL_HTTP_ADDR": site.url}
    box.put_on_path("python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    for step, status, output in manual.run(box, example, {"https://mirror.example.com": site.url}):
        report = f"{example.page}:{step.line}: {step.script}\nexited {status}, with:\n{output}"
        assert status == step.status, report
        assert step.shown is None or manual.matches(step.shown, output), report


@pytest.mark.parametrize(
    ("shown", "output", "is_match"),
    [
        ("a\n...\n", "a\nb\nc\n", True),
        ("a…c\n", "abc\n", True),
        ("a…c\n", "a\nc\n", False),
        ("a\n", "a\nb\n", False),
        ("", "a\n", False),
    ],
)
def test_only_an_ellipsis_excuses_a_difference(shown, output, is_match):
    assert manual.matches(shown, output) is is_match
