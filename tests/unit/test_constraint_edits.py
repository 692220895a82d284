"""A constraint is rewritten in its own style."""

import pytest

from tenv.fleet.planning.rewriting.constraint_edits import rewritten
from tenv.version import Version


@pytest.mark.parametrize(
    ("before", "version", "after"),
    [
        ("= 1.5.7", "1.9.8", "= 1.9.8"),
        ("v1.5.7", "1.9.8", "v1.9.8"),
        ("~> 1.5.0", "1.9.8", "~> 1.9.0"),
        ("~>1.5.7", "1.9.8", "~>1.9.8"),
        ("~> 0.13", "1.9.8", "~> 1.9"),
        (">= 1.3,< 1.6", "1.9.8", ">= 1.3,< 1.10"),
        (">= 0.13, < 1.0.0", "1.9.8", ">= 0.13, < 2.0.0"),
        ("< 1.5.8", "1.9.8", "< 1.9.9"),
        ("<= 1.5", "1.9.8", "<= 1.9.8"),
        (">= 1.9.0, != 1.9.3", "1.5.7", ">= 1.5.0, != 1.9.3"),
        ("> 1.9", "1.5.7", ">= 1.5"),
        ("!= 1.9.8", "1.9.8", "!= 1.9.8"),
    ],
)
def test_only_the_terms_in_the_way_move(before, version, after):
    assert rewritten(before, Version.parse(version)) == after
