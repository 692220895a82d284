"""The engine guard's refusal, with advice that fits whoever made the call."""

from __future__ import annotations

import os

from tenv.errors import TenvError
from tenv.resolve.declarations import EngineChoice
from tenv.resolve.inputs import units
from tenv.resolve.inputs.arguments import Command
from tenv.tools import Tool
from tenv.world import World


class WrongEngineError(TenvError):
    """The directory declares the other engine."""

    def __init__(self, problem: str, next_step: str, declared: Tool) -> None:
        super().__init__(problem, next_step)
        self.declared = declared


def refusal(world: World, called: Tool, command: Command, choice: EngineChoice) -> TenvError:
    right = choice.engine.name
    rest = f" {command.public_name}" if command.public_name else ""
    advice = {
        "terragrunt": "Terragrunt made this call: put tenv's shims first on PATH so that its "
        f"`terragrunt` shim chooses the engine (see `tenv doctor`), or set TG_TF_PATH={right}",
        "atmos": f"have Atmos run `{right}`, with components.terraform.command in atmos.yaml",
        "pre-commit": f"have pre-commit-terraform's hooks run `{right}`, with PCT_TFPATH={right}",
    }.get(_caller(world), f"run `{right}{rest}` instead")
    refused = "is refused" if command.is_given else "is refused here"
    return WrongEngineError(
        f"`{called.name}{rest}` {refused}, since {choice.engine} is {choice.reason}",
        f"{advice}, or set TENV_ENGINE={called.name} to run {called} on purpose",
        choice.engine,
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
    if is_foreign and (is_cache or is_terragrunt):
        return "terragrunt"
    return "pre-commit" if world.is_set("PRE_COMMIT") else ""
