"""The engine of each root that `lock` finds undecided."""

from __future__ import annotations

from collections.abc import Callable

from tenv.fleet.clues import Clues
from tenv.fleet.clues import evidence as sources
from tenv.fleet.locking.baseline import Baseline
from tenv.fleet.survey import Use
from tenv.resolve import engine
from tenv.tools import ENGINES, OPENTOFU, TERRAFORM, Tool

Ask = Callable[[list[str]], dict[str, Tool]]  # from the roots' names to their engines


def settle(
    start: Baseline, clues: Clues, uses: list[Use], undecided: list[Use], named: Tool | None
) -> dict[str, tuple[Tool, str]]:
    """By directory, the engine and what showed it. `named` is the engine of `--to`."""
    world, lock = start.project.context.world, start.lock
    known = {use.directory: use.tool for use in uses if use.tool in ENGINES and use.tool}
    known |= {use.directory: OPENTOFU for use in uses if use.tool is OPENTOFU}
    found = clues.engines([use.directory for use in undecided], known, named)
    settled = {root: (each.tool, each.where) for root, each in found.items()}
    for use in undecided:
        root = use.directory
        clue = found.get(root)
        is_own = clue and (clue.names_root or clue.source not in (sources.CI, sources.NEIGHBOURS))
        # The shim has been running the lock's only engine here.
        only = engine.only_locked_engine(world, root)
        if only and not (named or is_own) and isinstance(use.error, engine.NoEvidenceError):
            is_half_migrated = only.engine is OPENTOFU and TERRAFORM in known.values()
            if is_half_migrated or (clue and clue.tool is not only.engine):
                settled.pop(root, None)  # a question is better than a wrong engine
            else:
                settled[root] = (only.engine, "the rest of the lock")
        if olds := start.maybe_renamed.get(start.project.name_of(root)):
            had = [tool for tool in ENGINES if any(tool.name in lock.roots[old] for old in olds)]
            if len(had) == 1:
                settled[root] = (had[0], "its old entry")
            elif not is_own:
                settled.pop(root, None)
    return settled
