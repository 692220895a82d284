"""The shims' own importer runs only bytecode that Python would have run."""

import compileall
import os
import py_compile
import shutil
import sys
from importlib.util import cache_from_source
from pathlib import Path

import pytest

from tenv import quick_import

PROGRAM = """
import sys
sys.path.insert(0, "")
import tenv.quick_import
tenv.quick_import.enable()
from tenv.part import module
print(module.VALUE, type(module.__loader__).__name__, type(tenv.part.__loader__).__name__)
"""


@pytest.fixture
def source(bare):
    bare.write({"tenv/__init__.py": "", "tenv/part/__init__.py": ""})
    bare.write({"tenv/part/module.py": "VALUE = 1"})
    shutil.copy(quick_import.__file__, bare.project / "tenv")
    mode = py_compile.PycInvalidationMode.TIMESTAMP
    compileall.compile_dir(bare.project, quiet=1, invalidation_mode=mode)
    return bare.project / "tenv/part/module.py"


def loaded(bare):
    return bare.run(sys.executable, "-I", "-S", "-c", PROGRAM).ok().out.split()


def test_current_bytecode_is_loaded_directly(bare, source):
    assert loaded(bare) == ["1", "_Finder", "_Finder"]


@pytest.mark.parametrize(("value", "seconds_later"), [("2", 5), ("22", 0)])
def test_changed_source_wins(bare, source, value, seconds_later):
    then = source.stat().st_mtime + seconds_later
    source.write_text(f"VALUE = {value}")
    os.utime(source, (then, then))
    assert loaded(bare) == [value, "SourceFileLoader", "_Finder"]


def test_missing_bytecode_is_left_to_python(bare, source):
    Path(cache_from_source(source)).unlink()
    assert loaded(bare) == ["1", "SourceFileLoader", "_Finder"]


def test_large_bytecode_is_left_to_python(bare, source):
    source.write_text(f"VALUE = 3\nPADDING = '{'x' * 40_000}'")
    loaded(bare)
    assert loaded(bare) == ["3", "SourceFileLoader", "_Finder"]
