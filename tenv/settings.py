"""The variables that switch behaviour on and off."""

from __future__ import annotations

from tenv import messages
from tenv.errors import TenvError
from tenv.world import World

_TRUE = ("1", "t", "true", "y", "yes", "on")
_FALSE = ("", "0", "f", "false", "n", "no", "off")

_LOG_LEVELS = {
    "trace": messages.DEBUG,
    "debug": messages.DEBUG,
    "info": messages.INFO,
    "warn": messages.WARN,
    "error": messages.ERROR,
    "off": messages.ERROR,  # a failure is always explained
}


def spelling(world: World, name: str) -> str:
    """`TENV_X`, or whichever of its older spellings is set."""
    for prefix in ("TENV_", "TOFUENV_", "TFENV_"):
        spelled = prefix + name.removeprefix("TENV_")
        if world.variable(spelled):
            return spelled
    return name


def is_false(value: str) -> bool:
    return value.strip().lower() in _FALSE


def switch(world: World, name: str) -> bool:
    value = world.variable(name)
    if value.strip().lower() not in _TRUE + _FALSE:
        raise TenvError(f"{name} is '{value}'", "set it to true or false")
    return not is_false(value)


def auto_install(world: World) -> bool:
    return switch(world, spelling(world, "TENV_AUTO_INSTALL"))


def force_remote(world: World) -> bool:
    return switch(world, spelling(world, "TENV_FORCE_REMOTE"))


def captures_output(world: World) -> bool:
    return switch(world, "TENV_GITHUB_OUTPUT") and world.is_set("GITHUB_OUTPUT")


def validation(world: World) -> str:
    name = world.variable("TENV_VALIDATION").strip().lower() or "signature"
    if name not in ("signature", "sha", "none"):
        raise TenvError(f"TENV_VALIDATION is '{name}'", "set it to signature, sha or none")
    return name


def log_level(world: World) -> int:
    name = world.variable("TENV_LOG").strip().lower() or "info"
    if name not in _LOG_LEVELS:
        raise TenvError(f"TENV_LOG is '{name}'", f"set it to one of {', '.join(_LOG_LEVELS)}")
    return max(_LOG_LEVELS[name], messages.WARN if switch(world, "TENV_QUIET") else 0)
