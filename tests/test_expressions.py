"""The evaluator against the real Terragrunt: the same value, or "cannot evaluate"."""

import json
import os
import random
from collections import Counter

import pytest
from support import expressions
from support.binaries import posix_only, real, stand_in

from tenv.hcl import documents
from tenv.hcl.scanner import UnknownValueError
from tenv.hcl.values import Incomplete, Loose, Table, as_text
from tenv.project.terragrunt.scope import Evaluation, TerragruntScope
from tenv.project.terragrunt.unit import Unit
from tenv.world import World

pytestmark = posix_only

BATCH = 1500
FAILED = "failed"


def rendered(box, version, unit):
    command = ["render-json"] if version == "0.67.16" else ["render", "--json", "--write"]
    box.put_on_path("terraform", stand_in("terraform", "1.9.8"))
    box.run(real("terragrunt", version), *command, cwd=unit, env=expressions.VARIABLES).ok()
    (output,) = (box.project / unit).glob("terragrunt*rendered.json")
    return json.loads(output.read_text())


def ours(world, path, expression):
    """The value, or the error. Each has a budget of its own."""
    unit = os.path.dirname(path)
    body = documents.parse(
        path, f"locals {{{expressions.LOCALS}}}\nx = {expression}\n".encode(), (), is_json=False
    )
    scope = TerragruntScope(Evaluation(world, unit), body, unit)
    scope.load()
    try:
        return scope.value(body.attribute("x"))
    except UnknownValueError as unknown:
        return unknown


def agrees(mine, theirs):
    if isinstance(mine, Table):
        is_alike = isinstance(theirs, dict) and mine.names() == sorted(theirs)
        return is_alike and all(member_agrees(mine, name, theirs[name]) for name in theirs)
    if isinstance(mine, list):
        is_alike = isinstance(theirs, list) and len(mine) == len(theirs)
        return is_alike and all(map(agrees, mine, theirs))
    if isinstance(mine, Loose):
        return agrees(mine.value, theirs) or as_text(mine) == theirs
    return isinstance(mine, Incomplete) or (type(mine), mine) == (type(theirs), theirs)


def member_agrees(table, name, theirs):
    try:
        return agrees(table.get(name), theirs)
    except UnknownValueError:
        return True


@pytest.mark.parametrize("version", ["0.67.16", "1.0.6"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("TENV_TEST_ROUNDS", "1"))))
def test_a_value_is_terragrunt_s_or_there_is_none(bare, version, seed):
    chance = random.Random(f"{seed} {version}")
    bare.write(expressions.FILES)
    bare.git("init", "-q")
    world, path = World(expressions.VARIABLES), str(bare.project / "live/app/terragrunt.hcl")
    cases, counts = [], Counter()
    for _ in range(BATCH):
        plain = expressions.expression(chance, depth=chance.randint(1, 3))
        tried = f'try([{plain}], "{FAILED}")'
        lazy, strict = ours(world, path, plain), ours(world, path, tried)
        is_unknown = isinstance(strict, UnknownValueError)
        counts["unknown" if is_unknown else FAILED if strict == FAILED else "value"] += 1
        if not is_unknown or type(lazy) is not UnknownValueError:
            cases.append((tried, lazy, strict))
    members = "".join(f"e{index} = {case[0]}\n" for index, case in enumerate(cases))
    bare.write({path: f"locals {{{expressions.LOCALS}}}\ninputs = {{\n{members}}}\n"})
    results = rendered(bare, version, "live/app")["inputs"]

    wrong = []
    for index, (text, lazy, strict) in enumerate(cases):
        theirs = results[f"e{index}"]
        # Outside `try`, an error stops Terragrunt before any engine runs. "" is its own unknown.
        is_moot = theirs in (FAILED, "") or type(lazy) is UnknownValueError
        if not (isinstance(strict, UnknownValueError) or agrees(strict, theirs)):
            wrong.append((text, strict, theirs))
        elif not (is_moot or agrees([lazy], theirs)):
            wrong.append((text, lazy, theirs))
    assert not wrong, "\n".join(map(repr, sorted(wrong, key=lambda case: len(case[0]))[:12]))
    assert counts["value"] > BATCH / 2 and counts[FAILED] > BATCH / 10, counts


PLACES = """{
  unit = get_terragrunt_dir(), original = get_original_terragrunt_dir()
  parent = get_parent_terragrunt_dir(), top = get_path_to_repo_root()
  to = path_relative_to_include(), from = path_relative_from_include()
  note = file("note.txt"), found = find_in_parent_folders("note.txt", "none")
}"""


@pytest.mark.parametrize("version", ["0.67.16", "1.0.6"])
def test_includes_merge_and_see_paths_as_in_terragrunt(bare, version):
    def include(label, path, settings=""):
        return f'include "{label}" {{\npath = "{path}"\nexpose = true\n{settings}\n}}\n'

    read = 'read_terragrunt_config("../../read/c.hcl").locals.places'
    members = f"included = {PLACES}, read = {read}"
    bare.write(expressions.FILES | {"read/note.txt": "beside the file that is read"})
    bare.write(
        {
            "read/c.hcl": f"locals {{\nplaces = {PLACES}\n}}",
            "root.hcl": f'remote_state {{\nbackend = "local"\nconfig = {{ {members} }}\n}}\n'
            'terraform_version_constraint = "> 0.1"\nterragrunt_version_constraint = ">= 0.0.0"',
            "live/last.hcl": 'terraform_version_constraint = "> 0.2"',
            "live/apart.hcl": 'locals { n = 3 }\nterraform_version_constraint = "> 0.3"',
            "live/app/terragrunt.hcl": include("root", "../../root.hcl")
            + include("last", "../last.hcl")
            + include("apart", "../apart.hcl", 'merge_strategy = "no_merge"')
            + 'download_dir = "${path_relative_to_include("last")}${include.apart.locals.n}"',
        }
    )
    bare.git("init", "-q")
    theirs = rendered(bare, version, "live/app")
    unit = Unit(World({}), str(bare.project / "live/app/terragrunt.hcl"))
    assert unit.remote_state().value() == theirs["remote_state"]["config"]
    for name in ("terraform_version_constraint", "terragrunt_version_constraint", "download_dir"):
        assert unit.setting(name)[0] == theirs[name]
