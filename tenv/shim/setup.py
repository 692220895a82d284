"""Writing the shims."""

from __future__ import annotations

import compileall
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tenv import files, messages
from tenv.errors import TenvError
from tenv.messages import shell_word
from tenv.resolve.inputs import system
from tenv.shim import bundling, ownership, scripts
from tenv.store import environments
from tenv.store.layout import SHIM_NAMES, Shims, Store
from tenv.tools import COMPANIONS, Tool
from tenv.world import World

NATIVE, PYTHON = "native", "python"

_PACKAGE = Path(__file__).absolute().parent.parent
_BUILT = _PACKAGE / "shim" / "launchers"
_LAUNCHERS = _BUILT if _BUILT.is_dir() else _PACKAGE.parent / "shims"  # the latter in a checkout
_RETIRED = ".tenv-old"


@dataclass(frozen=True)
class Manifest:
    """How a set of shims was made."""

    names: list[str]
    launcher: str
    choice: str  # a launcher, or `auto`
    starter: str  # of Python scripts
    root: str  # as those scripts name it, which a copy of the directory does not change

    @staticmethod
    def read(world: World, shims: Shims) -> Manifest | None:
        settings = shims.settings(world)
        if not settings:
            return None
        values = (settings.get(key, "") for key in ("launcher", "choice", "starter", "root"))
        return Manifest(shims.chosen(world), *values)

    def to_bytes(self) -> bytes:
        settings = {"format": 1, "python": sys.executable, "launcher": self.launcher}
        settings |= {"choice": self.choice, "starter": self.starter, "root": self.root}
        if not set(self.names).issuperset(SHIM_NAMES):  # no list means all, a later tenv's too
            settings["shims"] = " ".join(name for name in SHIM_NAMES if name in self.names)
        return os.fsencode("".join(f"{key}={value}\n" for key, value in settings.items()))


def native_launcher() -> bytes | None:
    """None where the package was built without a C compiler."""
    path = _LAUNCHERS / "launcher"
    return path.read_bytes() if path.is_file() else None


def contents(shims: Shims, manifest: Manifest) -> dict[str, bytes]:
    """Each file that `write` would write, in that order."""
    if "\n" in sys.executable + shims.root:
        raise TenvError("the path of tenv or its root holds a newline", "install tenv elsewhere")

    def executable(code: str, flags: str) -> bytes:
        return scripts.executable(code, flags, manifest.starter, Shims(manifest.root))

    code = _source("launcher.py").replace('"@LIBRARY@"', ascii(str(_PACKAGE.parent)))
    is_native = manifest.launcher == NATIVE
    launcher = native_launcher() if is_native else executable(code, scripts.SHIM_FLAGS)
    if launcher is None:
        raise TenvError(
            "this tenv was built without the native launcher",
            "install a C compiler and install tenv again, or use --launcher python",
        )
    found = {shims.script: code.encode(), shims.manifest: manifest.to_bytes()}
    if _holds_tenv(shims):
        found |= scripts.helpers(manifest.starter, shims, "run tenv's install.sh again")
        found[shims.path("tenv")] = executable(_source("command.py"), scripts.COMMAND_FLAGS)
    elif manifest.starter:
        next_step = "install tenv again and run `tenv setup`"
        found |= scripts.helpers(manifest.starter, shims, next_step)
    names = manifest.names + companion_names(World(), shims)
    return found | dict.fromkeys([shims.dispatcher, *map(shims.path, names)], launcher)


def write(shims: Shims, names: list[str], choice: str) -> str:
    """Write the named shims, remove our others, and return the kind of launcher.

    `choice` is a kind, or `auto` for the native launcher where it is built and runs here.
    """
    world = World()
    _refuse_to_harm(world, shims, names)
    os.makedirs(shims.private, exist_ok=True)
    kind = _best_launcher(shims) if choice == "auto" else choice
    starter = scripts.choose_starter(shims) if kind == PYTHON or _holds_tenv(shims) else ""
    wanted = contents(shims, Manifest(names, kind, choice, starter, shims.root))
    if _holds_tenv(shims):  # install.sh writes this one next
        ownership.make_room(shims, str(environments.record_path(Path(shims.root))))
    for path, data in wanted.items():
        mode = 0o666 if path in (shims.script, shims.manifest) else 0o777
        if not is_current(path, data) or (mode == 0o777 and not os.access(path, os.X_OK)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            ownership.make_room(shims, path)
            _replace(path, data, mode)
    for path in [shims.path(name) for name in SHIM_NAMES if name not in names]:
        if system.is_shim(world, path):
            _retire(path)
    _clear_retired(shims)
    # Without bytecode, a user who cannot write here would compile the shim on every call.
    compileall.compile_dir(_PACKAGE, quiet=2)
    bundling.write()
    return kind


def companion_names(world: World, shims: Shims) -> list[str]:
    """A companion has a shim from its first install on, unless another program has its place."""
    store, names = Store(world, shims.root), []
    for tool in COMPANIONS:
        path = shims.path(tool.name)
        if system.is_shim(world, path) or (store.versions(tool) and not os.path.exists(path)):
            names.append(tool.name)
    return names


def add_companion(shims: Shims, tool: Tool) -> None:
    """Give a companion that was just installed its shim, where the other shims exist."""
    path = shims.path(tool.name)
    if not (tool.is_companion and os.path.exists(shims.dispatcher)):
        return
    if _is_foreign(World(), path):
        messages.warn(f"{path} is not one of tenv's shims; move it away and run `tenv setup`")
    elif not os.path.exists(path):
        try:  # every shim is the same program
            ownership.make_room(shims, path)  # for a link that leads nowhere
            files.replace(path, Path(shims.dispatcher).read_bytes(), 0o777)
        except OSError as error:
            messages.warn(f"the shim {path} could not be written ({error.strerror})")


def _refuse_to_harm(world: World, shims: Shims, names: list[str]) -> None:
    next_step = "move it away and try again"
    for path in map(shims.path, names):
        if _is_foreign(world, path):
            raise TenvError(f"{path} is not one of tenv's shims", next_step)
    in_use = shims.settings(world).get("python", "")
    if _holds_tenv(shims) and (lost := environments.at_risk(Path(shims.root), in_use)):
        raise TenvError(f"the installer of tenv 0.2 would delete {lost[0]}", next_step)


def _is_foreign(world: World, path: str) -> bool:
    return os.path.exists(path) and not system.is_shim(world, path)


def _source(name: str) -> str:
    return (_LAUNCHERS / name).read_text(encoding="utf-8")


def _holds_tenv(shims: Shims) -> bool:
    """Whether install.sh put the running tenv into this root, whose `bin` then has `tenv` too."""
    root = environments.own_root()
    return root is not None and root.resolve() == Path(shims.root).resolve()


def _best_launcher(shims: Shims) -> str:
    launcher = native_launcher()
    return NATIVE if launcher and scripts.output_of(launcher, shims) is not None else PYTHON


def _replace(path: str, data: bytes, mode: int) -> None:
    try:
        files.replace(path, data, mode)
    except PermissionError:
        if sys.platform != "win32" or not os.path.isfile(path):
            raise
        _retire(path)
        files.replace(path, data, mode)


def _retire(path: str) -> None:
    """Windows lets a running program be renamed, but not replaced or deleted."""
    if sys.platform == "win32":
        files.move(path, f"{path}.{os.urandom(4).hex()}{_RETIRED}")
    else:
        os.unlink(path)


def _clear_retired(shims: Shims) -> None:
    """One that is still running is left for the next time."""
    for directory in (shims.directory, shims.private):
        for path in Path(directory).glob(f"*{_RETIRED}"):
            with suppress(OSError):
                if system.is_shim(World(), str(path)):
                    path.unlink()


def is_current(path: str, data: bytes) -> bool:
    return os.path.isfile(path) and Path(path).read_bytes() == data


def is_on_path(world: World, shims: Shims) -> bool:
    return os.path.realpath(shims.directory) in map(
        os.path.realpath, system.path_directories(world)
    )


def path_line(shims: Shims) -> str:
    """What puts the shims first on PATH, in the user's shell."""
    if os.name == "nt":
        return "$env:Path = '" + shims.directory.replace("'", "''") + ";' + $env:Path"
    if os.path.basename(os.environ.get("SHELL", "")) == "fish":
        return f"fish_add_path --move {shell_word(shims.directory)}"
    return f'export PATH={shell_word(shims.directory)}:"$PATH"'


def path_advice(shims: Shims) -> str:
    return f"add `{path_line(shims)}` to the end of your shell's profile, and open a new terminal"
