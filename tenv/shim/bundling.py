"""Writing the bundle of modules that tenv/quick_import.py loads."""

from __future__ import annotations
import __future__

import ast
import marshal
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from tenv import files, quick_import

# Only a new process shows what a shim imports. sys.modules has each after those that it imports.
_LIST_MODULES = """
import sys
sys.path.insert(0, sys.argv[1])
import tenv.shim.main
print(*(name for name in sys.modules if name.startswith("tenv.")))
"""


def write() -> None:
    """Where the package may not be written to, the shims only start more slowly."""
    if quick_import.current_bundle() or not os.access(quick_import.PACKAGE, os.W_OK):
        return
    with suppress(OSError, subprocess.CalledProcessError):
        library = Path(quick_import.PACKAGE).parent
        command = [sys.executable, "-I", "-S", "-c", _LIST_MODULES, str(library)]
        names = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
        names.remove(quick_import.__name__)  # which loads the others
        paths = {name: _path_of(name) for name in names}
        names.sort(key=lambda name: not paths[name].endswith("__init__.py"))  # packages first
        modules = [_compiled(name, paths[name]) for name in names]
        files.replace(quick_import.BUNDLE, MAGIC_NUMBER + marshal.dumps(modules))


def _path_of(name: str) -> str:
    stem = os.path.join(*name.split(".")[1:])
    is_package = os.path.isdir(quick_import.PACKAGE + stem)
    return os.path.join(stem, "__init__.py") if is_package else f"{stem}.py"


def _compiled(name: str, path: str) -> quick_import.Bundled:
    """Without docstrings, or anything that is there only for type checkers."""
    stamp, file = quick_import.stamp_of(path), Path(quick_import.PACKAGE, path)
    tree = ast.fix_missing_locations(_Untyped().visit(ast.parse(file.read_bytes())))
    flags = __future__.annotations.compiler_flag
    return name, path, stamp, compile(tree, file, "exec", flags, dont_inherit=True, optimize=2)


class _Untyped(ast.NodeTransformer):
    """The annotations of a class stay, since they are the fields of a `Frozen`."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module == "__future__" else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        is_for_checkers = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
        return node.orelse if is_for_checkers else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node
