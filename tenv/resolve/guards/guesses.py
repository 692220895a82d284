"""The ways on from a refused guess: to take the state's writer, or to confirm the guess."""

from __future__ import annotations

from tenv.messages import listed
from tenv.project import tree
from tenv.project.lockfile import DISPUTED, Entry
from tenv.project.state.backend import DEFAULT_WORKSPACE
from tenv.project.state.writers import Reading, Writer
from tenv.resolve import advice
from tenv.resolve.demand import Choice
from tenv.resolve.reasons import Unconfirmed
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.tools import other_engine


def ways_on(root: Root, choice: Choice, writer: Writer, reading: Reading) -> str:
    where = "" if reading.workspace in ("", DEFAULT_WORKSPACE) else " for all workspaces"
    purposes = (f"to keep the state's version{where}", "to change the state on purpose")
    return _ways(root, choice, writer, reading, purposes)


def ways_to_name_engine(root: Root, choice: Choice, writer: Writer, reading: Reading) -> str:
    tool = choice.demand.tool
    other = other_engine(tool)
    purposes = (f"if it was {other}", f"if it was {tool}")
    return _ways(root, choice, writer.replace(engine=other), reading, purposes)


def _ways(
    root: Root, choice: Choice, writer: Writer, reading: Reading, purposes: tuple[str, str]
) -> str:
    demand = choice.demand
    origin = demand.reason.origin if isinstance(demand.reason, Unconfirmed) else None
    entry = origin if isinstance(origin, Entry) else None
    if entry:  # a generated unit has its stack's
        root = Root(root.context, entry.directory)
    tool, start = writer.engine or demand.tool, f"{advice.cd(root)}tenv"
    lock, remote = f"{start} lock --only .", " --remote" if reading.is_remote else ""
    target = f"--to {tool.name}@{writer.version}"
    below = list(advice.roots_below(root))  # which `--only` takes in

    if tool is demand.tool and not demand.limits.allows(writer.version):
        keep = ""
    elif tool is not demand.tool and engines.declared_outside_lock(root):
        keep = f"run `{start} migrate . {target}`" if entry else ""
    elif below:  # without --to, the confirmed entries stay
        keep, below = f"run `{lock}{remote}`", list(filter(_is_open, below))
        if DISPUTED in root.mark(demand.tool):
            keep = f'write {tool.name} = "{writer.version}" at {entry} and confirm that'
    else:  # only the state itself outweighs a runner's engine
        # Where workspaces differ, `lock` names those that this would move.
        needs_states = tool is not demand.tool or DISPUTED in root.mark(demand.tool)
        keep = f"run `{lock}{remote if needs_states else ''} {target}`"

    accept = f"run `{lock} --confirm`"
    if entry is None:  # a pin also serves a directory that the lock excludes
        accept = f"pin {demand.tool} with {advice.pinning(root, demand.tool, choice.version)}"
    ways = [f"{keep} {purposes[0]}"] if keep else []
    text = ", or ".join([*ways, f"{accept} {purposes[1]}"])
    names = {tree.relative(each.directory, root.directory) for each in below}
    return f"{text} (`--only .` takes in {listed(names)} below it)" if names else text


def _is_open(root: Root) -> bool:
    lock = root.lock
    return not (lock and lock.is_root(root.name_in_lock)) or bool(lock.mark_of(root.name_in_lock))
