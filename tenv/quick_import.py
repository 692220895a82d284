"""Importing tenv's own modules without Python's search, a good part of a shim's time.

Those that every shim needs come from one bundle, which tenv/shim/bundling.py writes. Any other is
read straight from its bytecode. Whatever is not current is left to Python.
"""

import marshal
import os
import sys

try:  # private, but `importlib` is slow to import
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import MAGIC_NUMBER
except ImportError:
    from importlib.machinery import ModuleSpec
    from importlib.util import MAGIC_NUMBER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType, ModuleType

    Bundled = tuple[str, str, tuple[int, int], CodeType]  # its name, path in the package and stamp

_SUFFIX = f".{sys.implementation.cache_tag}.pyc"
PACKAGE = os.path.dirname(__file__) + os.sep
BUNDLE = f"{PACKAGE}__pycache__{os.sep}shim.{sys.implementation.cache_tag}.bundle"

_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_LARGEST = 32 * 1024  # a larger one is cut short, and so left to Python

statuses: "dict[str, os.stat_result]" = {}  # of the sources, as they were when they were loaded


def enable() -> None:
    sys.meta_path.insert(0, _Finder())
    for name, path, _stamp, code in current_bundle():  # each comes after all that it imports
        if name in sys.modules:
            continue
        module = sys.modules[name] = type(sys)(name)
        module.__file__ = PACKAGE + path
        module.__spec__ = ModuleSpec(name, None, origin=module.__file__)
        module.__spec__._initializing = False  # type: ignore[attr-defined]  # each import asks
        if path.endswith("__init__.py"):
            module.__path__ = [os.path.dirname(module.__file__)]
        parent, _, stem = name.rpartition(".")
        setattr(sys.modules[parent], stem, module)
        exec(code, vars(module))


def current_bundle() -> "list[Bundled]":
    """Empty where there is none, or where Python or any of the sources has changed."""
    try:
        with open(BUNDLE, "rb", buffering=0) as stream:
            if stream.read(len(MAGIC_NUMBER)) != MAGIC_NUMBER:
                return []
            modules: list[Bundled] = marshal.loads(stream.read())
        is_current = all(stamp_of(path) == stamp for _, path, stamp, _ in modules)
    except (OSError, EOFError, ValueError, TypeError):
        return []
    return modules if is_current else []


def stamp_of(path: str) -> tuple[int, int]:
    source = PACKAGE + path
    status = statuses[source] = os.stat(source)
    return status.st_mtime_ns, status.st_size


class _Finder:
    """Takes a module whose bytecode is current, and leaves every other to Python."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if not (path and name.startswith("tenv.")):
            return None
        stem = name.rpartition(".")[2]
        if spec := self._spec(name, path[0], stem):
            return spec
        package = path[0] + os.sep + stem
        if spec := self._spec(name, package, "__init__"):
            spec.submodule_search_locations = [package]
        return spec

    def _spec(self, name: str, directory: str, stem: str) -> "ModuleSpec | None":
        source = f"{directory}{os.sep}{stem}.py"
        cached = f"{directory}{os.sep}__pycache__{os.sep}{stem}{_SUFFIX}"
        try:
            status = statuses[source] = os.stat(source)
            descriptor = os.open(cached, _READ_FLAGS)
            try:
                data = os.read(descriptor, _LARGEST)
            finally:
                os.close(descriptor)
            # PEP 552: no flags, then the source's time and size.
            stamp = (int(status.st_mtime) & 0xFFFFFFFF) << 32 | status.st_size << 64
            if data[:16] != MAGIC_NUMBER + stamp.to_bytes(12, "little"):
                return None
            code = marshal.loads(data[16:])
        except (OSError, EOFError, ValueError):
            return None
        spec = ModuleSpec(name, self, origin=source, loader_state=code)  # type: ignore[arg-type]
        spec.has_location, spec.cached = True, cached
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        assert module.__spec__
        exec(module.__spec__.loader_state, module.__dict__)
