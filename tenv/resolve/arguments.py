"""The few things that tenv reads from a tool's command line. The rest may hold secrets."""

from __future__ import annotations

from tenv.project import tree
from tenv.tools import ATMOS, COMMAND_ALIASES, COMMAND_GROUPS, ENGINE_COMMANDS, TERRAGRUNT, Tool
from tenv.world import World

_WRITES_STATE = (
    "apply", "destroy", "import", "refresh", "taint", "untaint",
    "state mv", "state push", "state replace-provider", "state rm",
)  # fmt: skip
_HELP = ("-h", "-help", "--help")


class Command:
    """A subcommand, such as `plan` or `state rm`, found after the global options."""

    def __init__(self, world: World, start: int = 0) -> None:
        self._world = world
        index = start
        while world.argument_is_option(index):
            index += 1
        self.index = index
        self.word = self._word(index, ENGINE_COMMANDS)
        if self.word is None:  # the engine takes this variable's words as further arguments
            added = world.private_variable("TF_CLI_ARGS").split()
            self.word = next((word for word in added if not word.startswith("-")), None)
        name = self.word or ""
        if name in COMMAND_GROUPS:
            index += 1
            while world.argument_is_option(index):
                index += 1
            second = self._word(index, COMMAND_GROUPS[name])
            name = f"{name} {second}" if second in COMMAND_GROUPS[name] else name
        self.name = COMMAND_ALIASES.get(name, name)

    def _word(self, index: int, known: tuple[str, ...]) -> str | None:
        word = self._world.argument(index)
        if word is not None and word not in known:
            self._world.repeatable = False  # it may be an option's value
        return word

    @property
    def public_name(self) -> str:
        """The name, where it is known to be a subcommand and not a misplaced value."""
        return self.name if self.word in ENGINE_COMMANDS else ""

    @property
    def writes_state(self) -> bool:
        return self.name in _WRITES_STATE and not self.is_harmless

    @property
    def is_harmless(self) -> bool:
        """Whether it only shows the version, formats, helps or completes."""
        if self.word in (None, "version", "fmt", "help") or self._world.is_set("COMP_LINE"):
            return True
        options = (self._world.position_of(flag) for flag in ("-v", "-version", "--version"))
        if any(index is not None and index < self.index for index in options):
            return True
        end = self._world.position_of("--")
        found = (self._world.position_of(flag) for flag in _HELP)
        return any(index is not None and (end is None or index < end) for index in found)


def flag_value(world: World, *names: str, before: int | None = None) -> str | None:
    """The value of the last `NAME VALUE` or `NAME=VALUE`, short of `--` and index `before`."""
    found = sorted((index, name) for name in names for index in world.arguments_with(name))
    ends = [end for end in (before, found and world.position_of("--")) if isinstance(end, int)]
    for index, name in reversed(found):
        rest = world.arguments[index][len(name) :]
        if any(index > end for end in ends):
            continue
        if not rest:
            return world.argument(index + 1)
        if rest.startswith("=") or len(name) == 2:  # a short flag's value may follow at once
            return rest.removeprefix("=")
    return None


def terragrunt_setting(world: World, name: str, old_name: str) -> str:
    """A setting of Terragrunt's, from its flag or variable in the current or the old spelling."""
    flags = [f"{dashes}{flag}" for flag in (name, old_name) for dashes in ("--", "-")]
    variables = (f"TG_{name}", old_name)
    values = (world.variable(each.upper().replace("-", "_")) for each in variables)
    return flag_value(world, *flags) or next(filter(None, values), "")


def stated_directory(world: World, tool: Tool) -> str:
    """The directory that the tool is told to work in, as written; `.` where it is not told."""
    if tool.is_engine:
        found = [i for i in world.arguments_with("-chdir=") if i < Command(world).index]
        stated = world.arguments[found[-1]].removeprefix("-chdir=") if found else ""
    elif tool is TERRAGRUNT:
        stated = terragrunt_setting(world, "working-dir", "terragrunt-working-dir")
    elif tool is ATMOS:
        stated = flag_value(world, "--chdir", "-C") or world.variable("ATMOS_CHDIR")
    else:
        stated = flag_value(world, "--chdir", "-C", before=_command_to_run(world)) or ""
        stated = stated or world.variable("TM_ARG_CHDIR")
    return stated or "."


def _command_to_run(world: World) -> int | None:
    """In `terramate run make -C x`, what follows `make` is not Terramate's."""
    index = world.position_of("run")
    if index is None:
        return None
    index += 1
    while world.argument_is_option(index):
        index += 2 if index in (world.position_of("-C"), world.position_of("--chdir")) else 1
    return index


def work_directory(world: World, tool: Tool) -> str:
    stated = stated_directory(world, tool)
    if tool is TERRAGRUNT:  # which takes `..` from the path as spelled, not from a link's target
        return tree.place(world, tree.spelled(world, stated))
    return tree.current(world, stated)
