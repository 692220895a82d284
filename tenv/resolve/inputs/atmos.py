"""The ways in which Atmos is told to switch versions, other than a project's own `atmos.yaml`."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.project.pins import atmos
from tenv.project.pins.pin import Pin
from tenv.resolve.inputs import arguments
from tenv.tools import ATMOS
from tenv.version import Version
from tenv.world import World

_FLAG = "--use-version"


def switches(world: World) -> list[Pin]:
    """Its flag and variables, strongest first."""
    values = {name: world.variable(name).strip() for name in ATMOS.own_version_variables}
    found = [atmos.requested(value, Origin(name)) for name, value in values.items() if value]
    if flag := arguments.flag_value(world, _FLAG):
        pin = atmos.requested(flag, Origin(_FLAG))
        if not (pin.fault or Version.release(flag)):  # Atmos sees the flag as it was typed
            problem = f"with {_FLAG} {flag[:80]}, Atmos would download a version itself"
            pin.fault = TenvError(problem, "give an exact version, or put it in ATMOS_VERSION")
        found.insert(0, pin)
    return found


def config_paths(world: World) -> list[str]:
    """The values of `--config-path`, strongest first."""
    return (arguments.flag_value(world, "--config-path") or "").split(",")[::-1]


def named_pins(world: World, directory: str) -> list[Pin]:
    """`version.use` in the configuration that a flag or variable names."""
    places = atmos.named_places(world, directory, config_paths(world))
    return [pin for place in places for pin in atmos.pins_at(world, place)]


def default_pins(world: World) -> list[Pin]:
    return [pin for place in atmos.personal_places(world) for pin in atmos.pins_at(world, place)]
