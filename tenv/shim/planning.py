"""From the name that a shim was called by to what it runs."""

from __future__ import annotations

from tenv import messages, settings
from tenv.resolve import arguments, engine, units, versions
from tenv.resolve import decision as sources
from tenv.resolve.context import Context
from tenv.shim import guards
from tenv.shim.launch import Launch, launch_for
from tenv.tools import OPENTOFU, TERRAGRUNT, Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.shim.launch import Installer


class Planner:
    def __init__(
        self, context: Context, installer: Installer | None = None, typed: str | None = None
    ) -> None:
        """`typed` is the request of `tenv <tool> exec`."""
        self.context = context
        self.world = context.world
        self._installer = installer
        self._typed = typed

    def plan(self, tool: Tool | None, *, dispatching: bool = False) -> Launch:
        """`tool` is None for `tf`, and for the dispatcher that Terragrunt is pointed at."""
        world = self.world
        if tool is TERRAGRUNT:
            from tenv.shim import terragrunt

            return terragrunt.plan(self)
        if tool and not tool.is_engine:
            return self.launch(tool, units.owner_of(world, arguments.work_directory(world, tool)))
        if tool and not self._typed and settings.switch(world, f"{tool.prefix}AGNOSTIC_PROXY"):
            tool = None
        directory = arguments.work_directory(world, OPENTOFU)
        if dispatching or world.variable(units.LAUNCH_VARIABLE):
            from tenv.shim import dispatch

            return dispatch.plan(self, tool, directory, dispatching)
        return self.engine(tool, units.owner_of(world, directory))

    def launch(self, tool: Tool, directory: str, *, may_install: bool = True) -> Launch:
        decision = versions.resolve_either(self.context, tool, directory, self._typed)
        return launch_for(self.context, decision, self._installer, may_install=may_install)

    def engine(self, tool: Tool | None, directory: str, *, may_install: bool = True) -> Launch:
        world = self.world
        command = arguments.Command(world)
        if tool is None:
            tool = engine.decide(self.context, directory).engine
        elif choice := engine.ruling_out(self.context, tool, directory):
            if not command.is_harmless:
                raise guards.wrong_engine(world, tool, command, choice)
            may_install = False
        guards.check_ci_only(world, directory, command)

        launch = self.launch(tool, directory, may_install=may_install and not self.is_probe())
        launch.is_a_use = not self.is_probe()
        assert launch.decision
        is_unasked = launch.decision.source == sources.NEWEST
        if is_unasked and command.writes_state and len(self.context.store.versions(tool)) > 1:
            version = launch.decision.version
            launch.tell(
                messages.WARN,
                f"nothing asks for a version of {tool}, so the newest installed, {version}, may "
                f"write this state; pin one with `tenv {tool.command} use -w VERSION`",
            )
        return launch

    def is_version_query(self) -> bool:
        flags = ("-version", "--version")
        return any(self.world.position_of(flag) == 0 for flag in flags) and (
            self.world.argument(1) is None
        )

    def is_probe(self) -> bool:
        """Any Terragrunt starts by running `tofu -version` with its output thrown away."""
        return self.is_version_query() and self.world.discards_output()
