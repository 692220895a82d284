"""The context that one command runs in."""

from __future__ import annotations

import os
import sys

from tenv import messages, settings
from tenv.resolve.context import Context
from tenv.store.layout import Shims, find_root
from tenv.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def start(
    *, quiet: bool = False, verbose: bool = False, root: str = "", arguments: Sequence[str] = ()
) -> Context:
    world = World(os.environ, arguments)
    level = messages.DEBUG if verbose else messages.WARN if quiet else settings.log_level(world)
    messages.set_threshold(level)
    if root:
        return Context(world, os.path.abspath(os.path.expanduser(root)))
    # install.sh puts `tenv` beside the shims, and they must agree on the root.
    beside = Shims.around(os.path.abspath(sys.argv[0]))
    return Context(world, find_root(world, beside.root if os.path.isfile(beside.manifest) else ""))
