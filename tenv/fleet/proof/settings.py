"""How a root is planned: the `[plan]` table of its `tenv.toml`."""

from __future__ import annotations

from dataclasses import dataclass

from tenv.errors import TenvError
from tenv.formats.text import FileError
from tenv.resolve.root import Root
from tenv.world import World

_WORKSPACE = "{workspace}"
_KEYS = ("init_args", "args")
_EXAMPLE = 'write `[plan]`, and below it a line such as args = ["-var-file={workspace}.tfvars"]'
_COPYING_STATE = ("-migrate-state", "-force-copy")


@dataclass(frozen=True)
class Settings:
    init_args: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    every_workspace: bool = False

    @property
    def variables(self) -> list[str]:
        """Those that `init` is given. OpenTofu may need them to reach any state."""
        pairs = zip(("", *self.init_args), self.init_args, strict=False)
        flags = ("-var", "-var-file")
        return [own for before, own in pairs if before in flags or own.partition("=")[0] in flags]

    def args_for(self, workspace: str) -> list[str]:
        return [each.replace(_WORKSPACE, workspace) for each in self.args]


def of(root: Root) -> Settings:
    if root.settings.plan is None:
        return Settings()
    table, origin = root.settings.plan
    if not isinstance(table, dict):
        raise FileError(origin, "plan is not a table", _EXAMPLE)
    for key, value in table.items():
        if key not in _KEYS:
            raise FileError(origin, f"[plan] has no key '{key}'", f"use {' and '.join(_KEYS)}")
        if not isinstance(value, list) or not all(type(e) is str and "\0" not in e for e in value):
            raise FileError(origin, f"{key} in [plan] is not a list of arguments", _EXAMPLE)
    found = Settings(tuple(table.get("init_args", ())), tuple(table.get("args", ())), True)
    for argument in found.init_args:
        if any(flag in argument for flag in _COPYING_STATE):
            problem = f"{argument} in [plan] would have `init` copy state"
            raise FileError(origin, problem, "take it out")
        if argument.lstrip("-") in ("upgrade", "upgrade=true"):
            problem = "with -upgrade in [plan], a plan would try other providers than the root's"
            raise FileError(origin, problem, "take it out")
        if _WORKSPACE in argument:
            problem = f"init_args cannot have {_WORKSPACE}, since one `init` serves them all"
            raise FileError(origin, problem, "write the value out")
    return found


def refuse_state_migration(world: World) -> None:
    for name in ("TF_CLI_ARGS", "TF_CLI_ARGS_init"):
        if any(flag in world.environ.get(name, "") for flag in _COPYING_STATE):
            problem = f"nothing was changed, since {name} would have `init` copy state"
            raise TenvError(problem, "unset it for this command")
