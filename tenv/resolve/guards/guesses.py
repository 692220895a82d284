"""The ways on from a refused guess: to take the state's writer, or to confirm the guess."""

from __future__ import annotations

from tenv.messages import listed, shell_word
from tenv.project import tree
from tenv.project.lockfile import DISPUTED, Entry
from tenv.project.state.writers import Reading, Writer
from tenv.resolve import advice
from tenv.resolve.demand import Choice
from tenv.resolve.reasons import Unconfirmed
from tenv.resolve.root import Root
from tenv.resolve.tables import engines
from tenv.tools import Tool, other_engine
from tenv.version import Version


class Ways:
    def __init__(self, root: Root, choice: Choice, writer: Writer, reading: Reading) -> None:
        reason = choice.demand.reason
        origin = reason.origin if isinstance(reason, Unconfirmed) else None
        self._entry = origin if isinstance(origin, Entry) else None
        # A generated unit has its stack's entry.
        self._root = Root(root.context, self._entry.directory) if self._entry else root
        self._choice = choice
        self._tool = choice.demand.tool
        self._writer = writer
        self._reading = reading
        self._below = list(advice.roots_below(self._root))

    def to_keep_or_change(self) -> str:
        purpose = "to keep the state's version"
        if self._reading.is_of_named_workspace:
            purpose = "to move every workspace to this state's version"
        keep = self._keep(self._writer.engine or self._tool)
        return _worded({purpose: keep, "to change the state on purpose": self._accept()})

    def to_name_engine(self) -> str:
        tool, other = self._tool, other_engine(self._tool)
        is_alike = self._writer.can_share_with(self._choice.version)
        own = ("" if is_alike else self._keep(tool)) or self._accept()
        return _worded({f"if it was {other}": self._keep(other), f"if it was {tool}": own})

    def _keep(self, tool: Tool) -> str:
        """Empty where the project rules the writer out."""
        root, entry, version = self._root, self._entry, self._writer.version
        target, is_disputed = f"--to {tool.name}@{version}", DISPUTED in root.mark(self._tool)
        remote = ["--remote"] if self._reading.is_remote else []
        is_shown = bool(self._writer.engine) or tool is self._tool
        if tool is self._tool and not self._choice.demand.limits.allows(version):
            return ""
        if tool is not self._tool and engines.declared_outside_lock(root):
            return self._run(f"migrate . {target}", self._below) if entry else ""
        if not (entry or is_shown):  # `lock` would go by its own clues to the engine
            return self._pin(tool, version)
        if not self._below:
            # Only the state itself outweighs a runner's engine. And where workspaces differ,
            # `lock` names those that this would move.
            needs_states = tool is not self._tool or is_disputed
            return self._lock(*remote, target) if needs_states else self._lock(target)
        if is_shown and not (entry and is_disputed):
            return self._lock(*remote)  # without --to, the confirmed entries below stay
        return f'write {tool.name} = "{version}" at {entry} and confirm that'

    def _accept(self) -> str:
        """A pin also serves a directory that the lock excludes."""
        if self._entry:
            return self._lock("--confirm")
        return self._pin(self._tool, self._choice.version)

    def _pin(self, tool: Tool, version: Version | None) -> str:
        return f"pin {tool} with {advice.pinning(self._root, tool, version)}"

    def _lock(self, *flags: str) -> str:
        return self._run(" ".join(["lock --only .", *flags]), list(filter(_is_open, self._below)))

    def _run(self, arguments: str, taken_in: list[Root]) -> str:
        """With `cd`: pasted higher up, as after `(cd DIR && ...)`, it would move other roots."""
        directory = self._root.directory
        step = f"run `cd {shell_word(directory)} && tenv {arguments}`"
        names = {tree.relative(each.directory, directory) for each in taken_in}
        return f"{step}, which takes in {listed(names)} below it" if names else step


def _worded(by_purpose: dict[str, str]) -> str:
    return "; ".join(f"{purpose}, {way}" for purpose, way in by_purpose.items() if way)


def _is_open(root: Root) -> bool:
    lock = root.lock
    return not (lock and lock.is_root(root.name_in_lock)) or bool(lock.mark_of(root.name_in_lock))
