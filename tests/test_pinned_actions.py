"""An organisation may allow only actions that are pinned by commit, at every depth."""

import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
FILES = [CHECKOUT / "action.yml", *sorted(CHECKOUT.glob(".github/**/*.y*ml"))]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_another_repository_s_action_is_named_by_its_commit_with_the_tag_beside_it(path):
    used = re.findall(r"\buses\W*:\s*(.*)", path.read_text())
    assert used
    for action in used:
        assert re.fullmatch(r"\./.*|[\w./-]+@[0-9a-f]{40} # v\d+\.\d+\.\d+", action)
