"""A shim starts again here, as the same process, when it needs a library."""

import sys

from tenv.project.state.writers import Reading
from tenv.resolve.context import Context
from tenv.resolve.demand import Demand
from tenv.resolve.inputs.states import Location
from tenv.shim import main as shim
from tenv.shim.process import Start
from tenv.world import World


def install(context: Context, demand: Demand) -> None:
    from tenv.cli import downloads

    downloads.install_for_shim(context, demand)


def read_remote(world: World, location: Location) -> Reading:
    from tenv.backends.reader import Reader

    return Reader(world).read(world, location)


def main() -> None:
    shim.run(Start.from_arguments(sys.argv[1:]), install, read_remote)
