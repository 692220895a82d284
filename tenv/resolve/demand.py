"""What a directory asks of a tool, and the installed version that answers it."""

from __future__ import annotations

import os

from tenv.errors import NotInstalledError, TenvError
from tenv.frozen import Frozen
from tenv.messages import shell_word
from tenv.request import Request
from tenv.resolve import reasons
from tenv.resolve.context import Context
from tenv.resolve.ranges import Range, allowed
from tenv.version import Version


class Caveats(Frozen):
    """What was noticed on the way to a version. The guards decide whether it matters."""

    notices: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()  # what could have decided the version, had tenv understood it
    skipped_pins: tuple[TenvError, ...] = ()  # the faults of lines that were meant as pins
    doubt: str = ""  # why a directory with no entry in its lock may not write state
    doubt_with_engine: str = ""  # the same, where the call leaves the engine open too


class Demand(Range):
    """The range that a directory asks for: the answer of the version's table."""

    directory: str = ""
    basis: str = reasons.CHOSEN
    caveats: Caveats = Caveats()
    otherwise: Demand | None = None  # what may run while this version is not installed
    sync_command: str = ""  # which installs it, where it is missing and a lock names it

    @property
    def is_fixed(self) -> bool:
        """Whether the request leaves nothing for constraints or a lock to choose."""
        return bool(self.request.exact or self.request.is_system)

    def admits(self, version: Version) -> bool:
        """Whether a lock may hold it. Constraints alone choose no pre-release, but admit one."""
        if self.reason.is_open:
            return all(each.allows(version) for each in self.limits.constraints)
        return bool(allowed(self.request, self.limits.constraints, [version]))

    def objection_to(self, version: Version) -> str:
        """The constraint, or else the request, that does not admit it."""
        broken = (str(each) for each in self.limits.constraints if not each.allows(version))
        return next(broken, f"'{self.request}' at {self.reason.origin}")

    def agrees_with(self, other: Demand) -> bool:
        """Patches of one minor do."""
        first, second = self.needed, other.needed
        return not (first and second) or first.minor == second.minor

    def exactly(
        self, version: Version, reason: reasons.Reason, otherwise: Demand | None = None
    ) -> Demand:
        request = Request(str(version))
        return self.replace(
            request=request, reason=reason, basis=reasons.CHOSEN, otherwise=otherwise
        )

    def nearest_to(self, version: Version | None) -> Demand:
        reason = self.reason.replace(near=version) if self.reason.is_unasked else self.reason
        return self.replace(near=version, reason=reason)

    def noting(self, *notices: str, unread: tuple[str, ...] = ()) -> Demand:
        if not (notices or unread):
            return self
        old = self.caveats
        new = old.replace(notices=old.notices + notices, unread=old.unread + unread)
        return self.replace(caveats=new)

    def not_installed(self, working_directory: str) -> NotInstalledError:
        tool = self.tool
        if self.request.is_system:
            return NotInstalledError(
                f"the system's {tool.name} is wanted ({self.reason}), but PATH has only shims",
                f"install {tool} outside tenv, or ask for a version",
            )
        if self.reason.is_unasked:
            return NotInstalledError(
                f"no stable {tool} is installed, and nothing here asks for a version",
                f"run `tenv {tool.command} install latest`, or pin one in {tool.pin_files[0]}",
            )
        command = f"tenv {tool.command} install"
        if self.needed or not (self.limits.rules or self.near):
            command += f" {shell_word(self.wanted)}"
        elif os.path.realpath(self.directory) != working_directory:
            command = f"cd {shell_word(self.directory)} && {command}"
        problem = (
            f"{tool} {self.needed} is not installed"
            if self.needed
            else f"no installed {tool} matches '{self.wanted}'"
        )
        next_step = f"run `{self.sync_command or command}`"
        if isinstance(self.reason, reasons.WroteState):
            next_step += f", or pin another version in {self.directory}"
        return NotInstalledError(f"{problem} ({self.reason})", next_step)


class Choice(Frozen):
    """A demand, and the version that it comes to on this machine."""

    demand: Demand
    version: Version | None = None  # None for `system`, or where no one version fits
    binary: str | None = None  # None where nothing that fits is installed
    warnings: tuple[str, ...] = ()

    def no_surer_than(self, basis: str) -> Choice:
        """An answer is as sure as the weaker of its engine and its version."""
        if reasons.weaker(self.demand.basis, basis) == self.demand.basis:
            return self
        return self.replace(demand=self.demand.replace(basis=basis))


def installed_for(context: Context, demand: Demand) -> Choice:
    """The best of the installed versions."""
    tool, store = demand.tool, context.store
    prefers_own = tool.is_companion and demand.reason.is_unasked
    if demand.request.is_system or prefers_own:
        from tenv.resolve.inputs.system import find_on_path

        own = find_on_path(context.world, tool.name)
        if own or not prefers_own:
            return Choice(demand, binary=own)
    needed = demand.needed
    warnings: tuple[str, ...] = ()
    for version in [needed] if needed else demand.ranked(store.entries(tool)):
        if store.has(tool, version):
            return Choice(demand, version, store.binary(tool, version), warnings)
        warnings += store.unreadable(tool, version)
    return Choice(demand, needed, None, warnings)
