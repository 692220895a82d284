"""The ways on from a refused guess: to take the state's writer, or to confirm the guess."""

from __future__ import annotations

from tenv.messages import listed
from tenv.project import tree
from tenv.project.lockfile import Entry
from tenv.project.state.writers import Writer
from tenv.resolve import advice
from tenv.resolve.demand import Choice
from tenv.resolve.reasons import Unconfirmed
from tenv.resolve.root import Root
from tenv.resolve.tables import engines


def ways_on(root: Root, choice: Choice, writer: Writer, *, is_remote: bool) -> str:
    demand = choice.demand
    entry = demand.reason.origin if isinstance(demand.reason, Unconfirmed) else None
    if isinstance(entry, Entry):  # a generated unit has its stack's
        root = Root(root.context, entry.directory)
    tool, start = writer.engine or demand.tool, f"{advice.cd(root)}tenv"
    lock, remote = f"{start} lock --only .", " --remote" if is_remote else ""
    below = list(advice.roots_below(root))  # which `--only` takes in

    keep = f"`{lock} --to {tool.name}@{writer.version}`"
    if tool is not demand.tool and engines.declared_outside_lock(root):
        keep = f"`{start} migrate . --to {tool.name}@{writer.version}`" if entry else ""
    elif below:  # without --to, the confirmed entries stay
        keep, below = f"`{lock}{remote}`", list(filter(_is_open, below))
    elif tool is not demand.tool:  # only the state itself outweighs a runner
        keep = f"`{lock}{remote} --to {tool.name}@{writer.version}`"
    if tool is demand.tool and not demand.limits.allows(writer.version):
        keep = ""

    accept = (
        f"`{lock} --confirm`" if entry else f"`{lock} --to {demand.tool.name}@{choice.version}`"
    )
    if not entry and any(advice.roots_below(root)):
        accept = f"`{lock} --confirm`"
    ways = f"{keep} to keep the state's version, or " if keep else ""
    ways += f"{accept} to change the state on purpose"
    names = {tree.relative(each.directory, root.directory) for each in below}
    return f"run {ways}" + (f" (that takes in {listed(names)} below it)" if names else "")


def _is_open(root: Root) -> bool:
    lock = root.lock
    return not (lock and lock.is_root(root.name_in_lock)) or bool(lock.mark_of(root.name_in_lock))
