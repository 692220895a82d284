"""A shim starts again here, as the same process, when it needs a library."""

import sys
from queue import Empty, SimpleQueue
from threading import Thread

from tenv import limits, messages
from tenv.errors import TenvError
from tenv.project.state.writers import ERROR, Reading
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


def glance(world: World, location: Location) -> Reading:
    """The libraries' own time limits add up, so the reader is left behind on a thread."""
    done: SimpleQueue[Reading] = SimpleQueue()

    def read() -> None:
        try:
            done.put(read_remote(world, location))
        except Exception as error:  # such as a faulty setting, or a library that fails to load
            problem = error.problem if isinstance(error, TenvError) else type(error).__name__
            done.put(Reading(ERROR, error=TenvError(problem)))

    threshold = messages.set_threshold(messages.ERROR)  # its retries are not worth a line
    try:
        Thread(target=read, daemon=True).start()
        return done.get(timeout=limits.GLANCE_SECONDS)
    except Empty:
        problem = f"the {location.backend.kind} backend took over {limits.GLANCE_SECONDS} seconds"
        return Reading(ERROR, error=TenvError(problem))
    finally:
        messages.set_threshold(threshold)


def main() -> None:
    shim.run(Start.from_arguments(sys.argv[1:]), install, read_remote, glance)
