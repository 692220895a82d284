"""Refusals that come before anything is installed or run."""

from __future__ import annotations

import os

from tenv import settings
from tenv.errors import TenvError
from tenv.project import config
from tenv.resolve import units
from tenv.resolve.arguments import Command
from tenv.resolve.engine import EngineChoice
from tenv.tools import Tool
from tenv.world import World

# Set by Atlantis, Jenkins and Azure Pipelines, which do not always set CI.
_CI_VARIABLES = ("ATLANTIS_TERRAFORM_VERSION", "JENKINS_URL", "JENKINS_HOME", "TF_BUILD")


def wrong_engine(world: World, called: Tool, command: Command, choice: EngineChoice) -> TenvError:
    right = choice.engine.name
    rest = f" {command.public_name}" if command.public_name else ""
    caller = _caller(world)
    if caller == "terragrunt":
        advice = (
            "Terragrunt made this call: put tenv's shims first on PATH so that its `terragrunt` "
            f"shim chooses the engine (see `tenv doctor`), or set TG_TF_PATH={right}"
        )
    elif caller == "atmos":
        advice = f"have Atmos run `{right}`, with components.terraform.command in atmos.yaml"
    else:
        advice = f"run `{right}{rest}` instead"
    return TenvError(
        f"`{called.name}{rest}` is refused, since {choice.engine} is {choice.reason}",
        f"{advice}, or set TENV_ENGINE={called.name} to run {called} on purpose",
    )


def _caller(world: World) -> str:
    try:
        with open(f"/proc/{os.getppid()}/comm") as stream:
            parent = stream.read()
    except (OSError, ValueError):
        parent = ""
    if parent.startswith("atmos") or world.is_set("ATMOS_BASE_PATH"):
        return "atmos"
    directory = world.working_directory()
    is_cache = units.cache_digest(directory) or units.CACHE in directory
    # Where the parent is unknown, a unit's directory is the next best sign.
    is_terragrunt = parent.startswith("terragrunt") or (
        not parent and units.unit_file(world, directory)
    )
    is_foreign = not world.variable(units.LAUNCH_VARIABLE)
    return "terragrunt" if is_foreign and (is_cache or is_terragrunt) else ""


def _is_ci(world: World) -> bool:
    return not settings.is_false(world.variable("CI")) or any(map(world.is_set, _CI_VARIABLES))


def check_ci_only(world: World, directory: str, command: Command) -> None:
    setting = config.config_for(world, directory).ci_only
    if not setting or command.is_harmless:
        return
    listed, origin = setting
    names = [command.name, command.word]
    if command.word == "apply" and _destroys(world):
        names.append("destroy")
    name = next((name for name in names if name in listed), None)
    if name and not _is_ci(world) and not settings.switch(world, "TENV_IGNORE_CI_ONLY"):
        raise TenvError(
            f"`{name}` is refused outside CI by ci_only at {origin}",
            "run it in your pipeline, or set TENV_IGNORE_CI_ONLY=true to run it here on purpose",
        )


def _destroys(world: World) -> bool:
    found = world.arguments_with("-destroy") + world.arguments_with("--destroy")
    added = (
        world.private_variable("TF_CLI_ARGS") + " " + world.private_variable("TF_CLI_ARGS_apply")
    )
    flags = [world.arguments[index] for index in found] + added.split()
    return any(flag.lstrip("-") in ("destroy", "destroy=true", "destroy=1") for flag in flags)
