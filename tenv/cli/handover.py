"""A shim starts again here, as the same process, when it needs a library."""

import sys

from tenv.resolve.context import Context
from tenv.resolve.demand import Demand
from tenv.shim import main as shim
from tenv.shim.process import Start


def install(context: Context, demand: Demand) -> None:
    from tenv.cli import downloads

    downloads.install_for_shim(context, demand)


def main() -> None:
    shim.run(Start.from_arguments(sys.argv[1:]), install)
