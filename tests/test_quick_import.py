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


class TestBundle:
    PROGRAM = """
import sys
sys.path.insert(0, "")
import tenv.quick_import
tenv.quick_import.enable()
import tenv.limits, tenv.shim.main
print(tenv.limits.SHIM_DEPTH, "bundled" if tenv.shim.main.__doc__ is None else "imported")
"""

    @pytest.fixture
    def package(self, bare):
        package = bare.project / "tenv"
        shutil.copytree(quick_import.PACKAGE, package, ignore=shutil.ignore_patterns("*.bundle"))
        bare.run(sys.executable, "-c", "from tenv.shim import bundling; bundling.write()").ok()
        return package

    def loaded(self, bare):
        return bare.run(sys.executable, "-I", "-S", "-c", self.PROGRAM).ok().out

    def test_it_serves_until_a_source_changes(self, bare, package):
        assert self.loaded(bare) == "20 bundled\n"
        (package / "limits.py").write_text((package / "limits.py").read_text() + "SHIM_DEPTH = 7")
        assert self.loaded(bare) == "7 imported\n"

    def test_a_module_that_is_loaded_already_stays(self, bare, package):
        early = "import tenv.limits; tenv.limits.SHIM_DEPTH = 3; import tenv.quick_import\n"
        program = self.PROGRAM.replace("import tenv.quick_import\n", early)
        assert bare.run(sys.executable, "-I", "-S", "-c", program).ok().out == "3 bundled\n"

    @pytest.mark.parametrize("kept", [0, 2, 4, 5000])
    def test_a_damaged_one_is_ignored(self, bare, package, kept):
        [bundle] = package.glob("__pycache__/*.bundle")
        bundle.write_bytes(bundle.read_bytes()[:kept])
        assert self.loaded(bare) == "20 imported\n"
