"""All that a resolution depends on."""

from __future__ import annotations

import os

from tenv.store.layout import Shims, Store, find_root
from tenv.world import World


class Context:
    def __init__(self, world: World, root: str = "", shims: Shims | None = None) -> None:
        """`shims` are those that the running program belongs to, where it is one."""
        self.world = world
        self.store = Store(world, root or find_root(world, shims.root if shims else ""))
        self.shims = shims or Shims(self.store.root)

    @property
    def personal(self) -> bool:
        return self.world.personal

    def fresh(self, arguments: list[str] | None = None) -> Context:
        """The same context, with nothing remembered of the files."""
        world = World(self.world.environ, self.world.arguments if arguments is None else arguments)
        world.personal = self.personal
        return Context(world, self.store.root, self.shims)

    def project_only(self) -> Context:
        """What every user sees alike: no variables, defaults or installed versions."""
        homes = ("HOME", "USERPROFILE")
        world = World({name: self.world.variable(name) for name in homes})
        world.personal = False
        return Context(world, os.path.join(os.path.abspath(os.devnull), "store"))
