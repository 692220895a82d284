"""Seeing when the native launcher starts Python."""

import re
import shutil
import sys

from support.binaries import python_program
from support.box import write_program

_NOTING = """
import os, sys
with open({log!r}, "a") as log:
    log.write(" ".join([os.path.basename(sys.argv[5]), *sys.argv[9:]]) + "\\n")
os.execv({python!r}, [{python!r}, *sys.argv[1:]])
"""


def _use_python(box, program):
    manifest = box.root / "libexec/launcher.conf"
    manifest.write_text(re.sub("python=.*", f"python={program}", manifest.read_text()))


def without_python(box):
    """A call that needs Python then prints nothing."""
    _use_python(box, shutil.which("true"))


def watch_starts(box):
    """Returns a function that gives the calls that have started Python since it was last asked."""
    log = box.top / "starts"
    log.touch()
    source = _NOTING.format(log=str(log), python=sys.executable)
    _use_python(box, write_program(box.top / "python", python_program(source)))

    def since():
        calls = log.read_text().splitlines()
        log.write_text("")
        return calls

    return since
