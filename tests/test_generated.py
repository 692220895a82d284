"""What must hold in every repository, tried on generated ones. TENV_TEST_ROUNDS tries more."""

import os
import re
import shutil

import pytest
from support import planning
from support.asking import answer
from support.binaries import TITLES, posix_only
from support.box import SCRIPTS, Box
from support.repositories import RELEASES, generate

from tenv.errors import TenvError
from tenv.fleet.planning.goals.upgrade import Upgrade
from tenv.fleet.planning.reach import Options
from tenv.tools import find_tool

pytestmark = posix_only

ROUNDS = int(os.environ.get("TENV_TEST_ROUNDS", "1"))
LISTED = {find_tool(name): " ".join(versions) for name, versions in RELEASES.items()}


def boxes(box, group, size):
    """Each with the names of its roots."""
    for seed in range(group * size, (group + 1) * size):
        each = Box(box.top / str(seed))
        each.env |= {name: text for name, text in box.env.items() if name not in each.env}
        each.copy_shims(box.root)
        each.git("init", "-q")
        yield each, generate(each, seed)


@pytest.mark.parametrize("group", range(4 * ROUNDS))
def test_the_shim_why_and_scan_agree(box, group):
    seen = set()
    for each, roots in boxes(box, group, 6):
        rows = each.tenv("scan", "--json").ok().json()
        assert sorted({row["path"] for row in rows}) == roots
        for row in rows:
            # Where both engines are pinned, each has a row, and `tf` has neither.
            has_twin = sum(other["path"] == row["path"] for other in rows) > 1
            shim = row["tool"] if has_twin else "tf"
            elsewhere = {"PWD": each.home}  # so that its paths stay whole, as those in JSON do
            ran = each.run(shim, "plan", cwd=row["path"], env=elsewhere)
            report = each.tenv("why", shim, "--json", "--", "plan", cwd=row["path"]).json()
            [told] = report["tools"]
            context = (each.top.name, row, told, ran)
            assert bool(ran.status) == bool(told["refusal"]) == bool(row["refusal"]), context
            if ran.status:
                assert ran.fails(status=42).err.endswith(f"tenv: {told['refusal']}\n"), context
                assert told["refusal"].partition("; ")[0] in row["refusal"], context
            else:
                assert ran.out.startswith(f"{TITLES[told['tool']]} v{told['version']}\n"), context
            if row["installed"]:  # or else another version may stand in for a read
                fields = ("tool", "version", "source", "basis", "reason")
                assert [row[name] for name in fields] == [told[name] for name in fields], context
            seen.add(ran.status)
    assert seen == {0, 42}


@pytest.mark.parametrize("group", range(4 * ROUNDS))
def test_outdated_foretells_upgrade(box, group):
    moved = 0
    for each, _ in boxes(box, group, 40):
        try:
            planning.lock(each, to="tofu", releases=LISTED)
            rows = planning.outdated(each, LISTED)
            changes = {
                column: Upgrade(planner, [str(each.project)], None, options).plan()
                for column, options in (("allowed", Options()), ("patch", Options(patch=True)))
                for planner in [planning.planner_of(each, releases=LISTED)]
            }
        except TenvError:  # its files contradict each other
            continue
        for column, change in changes.items():
            reach = {(r.root, r.tool): (r.current, getattr(r, f"newest_{column}")) for r in rows}
            foretold = {key: new for key, (old, new) in reach.items() if old and new and old < new}
            made = {(step.start.root, step.tool): step.version for step in change.steps}
            assert made == foretold, each.top.name
            moved += len(made)
    assert moved > 10


def writers(box, roots):
    """For each root that no guard stops, the choice that would write its state."""
    answers = {root: answer(box, "tf apply", cwd=root) for root in roots}
    return {r: a.choice for r, a in answers.items() if a.choice and not a.is_refused_by_guard}


def is_fixed(choice):
    """By the project's word or by its state, and not by what this machine happens to have."""
    demand = choice.demand
    return demand.request.exact and demand.reason.source != "default" and demand.basis != "guessed"


def release(choice):
    return choice.demand.tool, choice.version


def advice_in(box, roots):
    """Each advised command, with the directory that it was printed in and its message."""
    said = []
    for directory in sorted({*roots, "."}):
        for line in ("tf plan", "tofu apply", "terraform apply"):
            found = answer(box, line, cwd=directory)
            said += [(directory, str(text)) for text in (*found.warnings, found.refusal) if text]
    for command in ("lock --dry-run", f"upgrade {roots[0]} --dry-run", "check"):
        result = box.finish(box.start("tenv", *command.split()))
        text = (result.out + result.err).replace("<project>", str(box.project))
        said += [(".", line) for line in text.splitlines()]
    found = {}
    for directory, message in said:
        for command in re.findall(r"`((?:cd \S+ && )?tenv [^`]+)`", message):
            if not re.search(r" (install|exec|sync|scan|list-remote)\b|PATH", command):
                filled = command.replace("VERSION", "1.9.1").replace(" --dry-run", "")
                if command.startswith("tenv lock --dry-run"):  # which would have locked the rest
                    filled = f"tenv lock; {filled}"
                found.setdefault((directory, filled), message)
    return found


def named_by(box, message, directory, roots):
    """In the message or its command, or by being where the message was printed."""
    text = message.replace(f"{box.project}/", "").replace(str(box.project), " . ")
    text = text.replace("the top directory", " . ")
    named = {root for root in roots if re.search(rf"(?<![\w/.]){re.escape(root)}(?!\w)", text)}
    return named | {directory}


@pytest.mark.parametrize("group", range(4 * ROUNDS))
def test_no_advice_moves_a_root_that_it_did_not_name(box, site, group):
    for tool, versions in RELEASES.items():
        site.publish_all(tool, *versions)
    followed = 0
    for each, roots in boxes(box, group, 5):
        each.env["PATH"] += f":{SCRIPTS}"
        before = {root: release(its) for root, its in writers(each, roots).items() if is_fixed(its)}
        saved = each.top / "saved"
        shutil.copytree(each.project, saved)
        for (directory, command), message in advice_in(each, roots).items():
            followed += each.run("sh", "-c", command, cwd=directory).status == 0
            after = writers(each, before)
            moved = {root for root, its in after.items() if release(its) != before[root]}
            named = named_by(each, message, directory, roots)
            assert moved <= named, (each.top.name, directory, command, message, before)
            shutil.rmtree(each.project)
            shutil.copytree(saved, each.project)
    assert followed
