"""All the edits that some steps need: constraints, pins, engines, locks and `atlantis.yaml`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from copy import copy

from tenv.errors import TenvError
from tenv.fleet import enforcement
from tenv.fleet.edits.pending import Edits
from tenv.fleet.notes import Notes
from tenv.fleet.planning.hashes import Hashes
from tenv.fleet.planning.inventory import Inventory, Place, RootVersion
from tenv.fleet.planning.rewriting import (
    atlantis_edits,
    constraint_edits,
    enforcement_edits,
    engine_edits,
    lock_edits,
    pin_edits,
    provider_edits,
)
from tenv.fleet.planning.step import Step
from tenv.project import tree
from tenv.resolve.context import Context
from tenv.resolve.root import Root

_TRIES = 3  # a root may need its own pin, its own engine, and its own `terraform_binary`


class Change:
    """`chosen` are the roots that the user's command was about, whether they move or not."""

    def __init__(
        self,
        inventory: Inventory,
        hashes: Hashes,
        notes: Notes,
        chosen: list[RootVersion],
        steps: list[Step],
        confirmed: Collection[str] = (),
    ) -> None:
        self.inventory = inventory
        self.steps = steps
        self.confirmed = confirmed  # the roots whose guess is the very version that was named
        self._hashes = hashes
        self._notes = notes
        self.chosen = chosen

    def kept_constraints(self) -> dict[Place, str]:
        """Those in the way that cannot be rewritten, each with the reason."""
        return constraint_edits.stage(self.inventory, self._no_edits(), self.steps)

    def limited_to(self, roots: set[str]) -> Change:
        """Without the other roots, and without those that can move only together with them."""
        steps = [step for step in self.steps if step.start.root in roots]
        while True:
            change = copy(self)
            change.steps = steps
            kept = change.kept_constraints()
            if not kept:
                return change
            stuck = {
                step.start.root
                for step in steps
                if any(self.inventory.place_of(each) in kept for each in step.in_the_way)
            }
            steps = [step for step in steps if step.start.root not in stuck]

    def edits(self) -> Edits:
        edits = self._no_edits()
        if self.steps:
            constraint_edits.stage(self.inventory, edits, self.steps)
            pin_edits.stage_shared(self.inventory, edits, self.steps, set(self.chosen))
            engine_edits.stage_shared(self.inventory, edits, self.steps)
            self._stage_lock(edits)
            after = self._stage_own_settings(edits)
            self._check_constraints(after)
            provider_edits.stage(self.inventory, edits, self.steps)
            atlantis_edits.stage(self.inventory.project, edits, self.steps, self._notes)
        elif self.confirmed:
            self._stage_lock(edits)
        return edits

    def _no_edits(self) -> Edits:
        project = self.inventory.project
        return Edits(project.context.world, project.top)

    def _stage_lock(self, edits: Edits) -> None:
        old = self.inventory.lock
        if old is None:
            return
        new = old.copy()
        for root in self.confirmed:
            del new.marks[root]
        for each in self.inventory.own:  # one that stays must not follow the entry above it
            if each.locked:
                new.roots.setdefault(each.root, {})[each.tool.name] = each.locked
        for step in self.steps:
            if step.start.is_root:
                entry = new.roots.setdefault(step.start.root, {})
                entry.pop(step.start.tool.name, None)
                entry[step.tool.name] = step.version
                if step.tool.is_engine:
                    new.set_mark(step.start.root, step.guessed)
        new.is_enforced = enforcement.is_asked_for(self.inventory.project, old)
        lock_edits.stage(edits, self._hashes, new, old)
        if new.is_enforced:
            enforcement_edits.stage(self.inventory.project, edits, new)

    def _stage_own_settings(self, edits: Edits) -> Context:
        """Resolve the edited project, and give each root that comes out wrong its own settings.

        Outer directories go first, since what they get also reaches the roots inside them.
        """
        by_start = {step.start: step for step in self.steps}
        is_migration = any(step.changes_engine for step in self.steps)
        has_lock = self.inventory.lock is not None
        before = self.inventory.project.context
        tries: Counter[RootVersion] = Counter()
        while True:
            after = Context(edits.preview(), before.store.root)
            wrong = {}
            for each in self.inventory.everyone:
                step, root = by_start.get(each), Root(after, each.directory)
                if not pin_edits.is_as_wanted(root, each, step, has_lock):
                    wrong[each] = pin_edits.stage_own
                elif is_migration and not engine_edits.is_as_wanted(before, root, each, step):
                    wrong[each] = engine_edits.stage_own
            if not wrong:
                return after
            directories = {each.directory for each in wrong}
            for each, stage_own in wrong.items():
                if directories.isdisjoint(tree.upwards(each.directory)[1:]):
                    tries[each] += 1
                    if each.is_hidden or tries[each] > _TRIES:
                        raise _cannot_separate(each)
                    stage_own(edits, Root(after, each.directory), each, by_start.get(each))

    def _check_constraints(self, after: Context) -> None:
        for step in self.steps:
            if step.in_the_way:
                for each in Root(after, step.start.directory).constraints(step.tool).known:
                    if not each.allows(step.version):
                        problem = f"nothing was changed, since tenv cannot rewrite {each}"
                        raise TenvError(problem, f"make it allow {step.version}")


def _cannot_separate(each: RootVersion) -> TenvError:
    if each.is_hidden:
        problem = f"nothing was changed, since {each.root} is out of sight and would move too"
        return TenvError(problem, "check it out, or make it readable")
    return TenvError(
        f"nothing was changed, since {each.root} cannot have settings of its own for {each.tool}",
        "move it together with the roots that share its files, or edit its files by hand",
    )
