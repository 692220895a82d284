"""The few things that tenv reads from a tool's command line. The rest may hold secrets."""

from __future__ import annotations

from tenv.caching import lazy
from tenv.tools import COMMAND_ALIASES, COMMAND_GROUPS, ENGINE_COMMANDS, OPENTOFU
from tenv.world import ARGUMENT, ARGUMENTS_START_WITH, World

_WRITES_STATE = (
    "apply", "destroy", "import", "refresh", "taint", "untaint",
    "state migrate", "state mv", "state push", "state replace-provider", "state rm",
)  # fmt: skip
# The record keeps only what a rule asks about one of these, so a saved answer can serve them all.
_ORDINARY = (
    "console", "fmt", "get", "graph", "output", "plan", "providers lock", "providers schema",
    "show", "state list", "state pull", "state show", "test", "validate", "version",
    "workspace list", "workspace select", "workspace show",
)  # fmt: skip
_HELP = ("-h", "-help", "--help")
_VERSION = ("-v", "-version", "--version")
_HARMLESS = ("version", "fmt", "help")
_HARMLESS_IN_OTHER_TOOLS = ("hclfmt", "completion", "__complete")
_ONLY_INSPECTS = ("validate", "show", "providers schema")
_TRUE = ("1", "t", "T", "true", "True", "TRUE")  # as Go reads a flag


class Command:
    """A subcommand, such as `plan` or `state rm`, found after the global options."""

    def __init__(
        self,
        world: World,
        start: int = 0,
        *,
        is_given: bool = True,
        other_words: tuple[str, ...] = (),
    ) -> None:
        """One that is not given stands for any ordinary command that only reads."""
        self._world = world
        self.is_given = is_given
        self.index = after_options(world, start, OPENTOFU.directory_flags)
        self._other_words = other_words
        self._is_ordinary = world.arguments_start_with(self.index, _ORDINARY)

    @lazy
    def word(self) -> str | None:
        """The first of its name. To ask for either ties a saved answer to this one subcommand."""
        word = self._word(self.index, ENGINE_COMMANDS + self._other_words)
        if word is None:  # the engine takes this variable's words as further arguments
            added = self._world.private_variable("TF_CLI_ARGS").split()
            return next((word for word in added if not word.startswith("-")), None)
        return word

    @lazy
    def name(self) -> str:
        name = self.word or ""
        if name in COMMAND_GROUPS:
            second = self._word(after_options(self._world, self.index + 1), COMMAND_GROUPS[name])
            name = f"{name} {second}" if second in COMMAND_GROUPS[name] else name
        return COMMAND_ALIASES.get(name, name)

    @property
    def has_word(self) -> bool:
        return self._is_ordinary or bool(self.word)

    def is_one_of(self, *names: str) -> bool:
        if not self._is_ordinary:
            return self.name in names
        asked = tuple([name for name in names if name in _ORDINARY])
        return bool(asked) and self._world.arguments_start_with(self.index, asked)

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
        if not (self.is_one_of(*_WRITES_STATE) or self.migrates_state) or self.is_harmless:
            return False
        return not (self.word == "state" and self.has_switch("dry-run"))

    @property
    def fills_new_workspace(self) -> bool:
        """With the state in a file. It leaves the selected workspace alone."""
        is_new = self.is_one_of("workspace new", "env")  # of `env`, only `new` takes that flag
        return is_new and not self.is_harmless and bool(self.flag("state"))

    @property
    def migrates_state(self) -> bool:
        return self.is_one_of("init") and any(map(self.has_switch, ("migrate-state", "force-copy")))

    @property
    def only_inspects(self) -> bool:
        """Whether it can write nothing at all, not even in `.terraform`."""
        return self.is_one_of(*_ONLY_INSPECTS)

    @property
    def is_harmless(self) -> bool:
        """Whether it only shows the version, formats, helps or completes."""
        if not self.is_given:
            return False
        is_bare = not self._is_ordinary and self.word is None
        if is_bare or self.is_one_of(*_HARMLESS) or self._world.is_set("COMP_LINE"):
            return True
        options = (self._world.position_of(flag) for flag in _VERSION)
        if any(index is not None and index < self.index for index in options):
            return True
        end = self._world.position_of("--")
        found = (self._world.position_of(flag) for flag in _HELP)
        return any(index is not None and (end is None or index < end) for index in found)

    def has_switch(self, name: str, *, default: bool = False) -> bool:
        """Whether a flag such as `-destroy` is on. Variables give flags too, and the last wins."""
        world, flags, is_on = self._world, (f"-{name}", f"--{name}"), default
        # A longer flag, such as -backend-config, must stay out of the record.
        has_values = [index for flag in flags for index in world.arguments_with(f"{flag}=")]
        if {world.position_of(flag) for flag in flags} != {None} and has_values:
            world.repeatable = False  # the record cannot show which is last
        for word in [*self._added_words(name), *world.arguments]:
            flag, has_value, value = word.partition("=")
            if flag in flags:
                is_on = not has_value or value in _TRUE
        return is_on

    def flag(self, name: str) -> str | None:
        """The value of a flag such as `-state`, which must be no secret."""
        if not self._is_ordinary and self.word is None:
            return None
        names = (f"-{name}", f"--{name}")
        typed = flag_value(self._world, *names)
        return typed or flag_value(World({}, self._added_words(name)), *names)

    def file_operand(self, directory: str) -> str | None:
        """The last word that is no option, unless none is a path. It may be a secret."""
        world, added = self._world, self._added_words()
        if not (added or world.has_path_argument(self.index + 1, directory)):
            return None
        world.repeatable = False
        words = [*added, *world.arguments[self.index + 1 :]]
        return next((word for word in reversed(words) if not word.startswith("-")), None)

    def _added_words(self, flag: str = "") -> list[str]:
        """The engine puts these right after the subcommand. With `flag`, only where it is there."""
        world, names = self._world, ["TF_CLI_ARGS"]
        others = (world.variable_contains(_variable_of(each), flag) for each in _ORDINARY)
        if not self._is_ordinary or any(others):
            names.insert(0, _variable_of(self.name))
        text = " ".join(
            world.private_variable(n) for n in names if world.variable_contains(n, flag)
        )
        if not text:
            return []
        import shlex

        try:
            return shlex.split(text)
        except ValueError:  # which the engine refuses too
            return text.split()


def is_any_ordinary_command(world: World) -> bool:
    """Whether the subcommand is ordinary, and nothing has singled it out so far."""
    asked = [(*key, value) for key, value in world.record_of_call.items()]
    found = [
        subject for what, subject, value in asked if (what, value) == (ARGUMENTS_START_WITH, "1")
    ]
    return len(found) == 1 and (ARGUMENT, found[0].partition(":")[0]) not in world.record_of_call


def _variable_of(command: str) -> str:
    return "TF_CLI_ARGS_" + command.replace(" ", "_").replace("-", "_")


def engine_command(world: World) -> Command:
    """Of an engine's arguments, or of those that `terragrunt run --` passes on."""
    is_passed_on = world.position_of("run") == 0
    return Command(world, (world.position_of("--") or 0) + 1 if is_passed_on else 0)


def starts_harmlessly(world: World) -> bool:
    """Of a tool that is no engine. Its later words may be meant for a program that it runs."""
    words = (*_HARMLESS, *_HARMLESS_IN_OTHER_TOOLS, *_HELP)
    if world.is_set("COMP_LINE") or any(world.position_of(word) == 0 for word in words):
        return True
    if any(world.position_of(flag) == 0 for flag in _VERSION):  # Terramate's -v is "verbose"
        return world.count_arguments() == 1
    return world.position_of("hcl") == 0 and 1 in map(world.position_of, ("fmt", "format"))


def after_options(world: World, index: int, with_values: tuple[str, ...] = ()) -> int:
    """The index of the next argument that is neither an option nor the value of one of these."""
    while world.argument_is_option(index):
        takes_value = any(
            index in world.arguments_with(flag) and world.arguments[index] == flag
            for flag in with_values
        )
        index += 2 if takes_value else 1
    return index


def is_version_query(world: World) -> bool:
    is_first = any(world.position_of(flag) == 0 for flag in ("-version", "--version"))
    return is_first and world.argument(1) is None


def is_probe(world: World) -> bool:
    """Any Terragrunt starts by running `tofu -version` with its output thrown away."""
    return is_version_query(world) and world.discards_output()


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


def terragrunt_setting(world: World, name: str, old_name: str = "") -> str:
    """A setting of Terragrunt's, from its flag or variable in the current or the old spelling."""
    flag = flag_value(world, *_terragrunt_flags(name, old_name))
    return flag or _terragrunt_variable(world, name, old_name)


def terragrunt_list(world: World, name: str, old_name: str = "") -> list[str]:
    """The same for a flag that may be repeated. Its variable has commas between the values."""
    values = (
        value if has_value else world.argument(index + 1)
        for index, has_value, value in _terragrunt_uses(world, name, old_name)
    )
    found = [*values] or _terragrunt_variable(world, name, old_name).split(",")
    return [value for value in found if value]


def terragrunt_switch(world: World, name: str, old_name: str = "") -> bool:
    for _, has_value, value in reversed(_terragrunt_uses(world, name, old_name)):
        return not has_value or value in _TRUE
    return _terragrunt_variable(world, name, old_name) in _TRUE


def _terragrunt_flags(*names: str) -> list[str]:
    return [dashes + name for name in names if name for dashes in ("--", "-")]


def _terragrunt_uses(world: World, *names: str) -> list[tuple[int, str, str]]:
    """For each use of the flag before any `--`: its index, its `=` if any, and what follows."""
    flags = _terragrunt_flags(*names)
    found = sorted({index for flag in flags for index in world.arguments_with(flag)})
    end = world.position_of("--") if found else None
    parts = ((i, *world.arguments[i].partition("=")) for i in found if end is None or i < end)
    return [(index, equals, value) for index, flag, equals, value in parts if flag in flags]


def _terragrunt_variable(world: World, name: str, old_name: str) -> str:
    names = (each.upper().replace("-", "_") for each in (f"TG_{name}", old_name) if each)
    return next(filter(None, map(world.variable, names)), "")
