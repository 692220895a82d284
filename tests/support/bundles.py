"""The tenv under test as a bundle that installs in a second, with no package index."""

import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import tenv


def quick_bundle(directory):
    """It runs on the tests' own Python and libraries."""
    top = directory / "tenv-bundle"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", top], check=True)
    [packages] = top.glob("lib/*/site-packages")
    library = Path(tenv.__file__).parents[1]
    for each in (library / "tenv", *library.glob("tenv_iac-*.dist-info")):
        shutil.copytree(each, packages / each.name)
    shutil.copytree(Path(sys.prefix, "share/tenv-iac"), top / "share/tenv-iac")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    with tarfile.open(f"{top}.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(top, top.name)
    return f"{top}.tar.gz"
