"""What an engine knows before it plans: enough for a module's source and a backend's settings."""

from __future__ import annotations

from tenv.caching import lazy
from tenv.hcl.expressions import FunctionScope
from tenv.hcl.scanner import UnknownValueError
from tenv.hcl.values import table_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from tenv.hcl.scanner import Body
    from tenv.hcl.values import Table


class EarlyScope(FunctionScope):
    def __init__(self, files: Callable[[], Iterable[Body]]) -> None:
        """`files` are the module's in the order of loading, so that an override wins."""
        super().__init__()
        self._files = files

    @lazy
    def _locals(self) -> Table:
        blocks = (block for file in self._files() for block in file.blocks("locals"))
        return self.table([each for block in blocks for each in block.attributes()])

    def name(self, name: str) -> object:
        if name == "var":
            raise UnknownValueError("it needs a variable, so it was not read")
        if name == "path":  # in any other module than the root, these make no local source
            return table_of({"module": ".", "root": "."}, has_more=True)
        return self._locals if name == "local" else super().name(name)
