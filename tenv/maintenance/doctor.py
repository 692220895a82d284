"""The checks behind `tenv doctor`."""

from __future__ import annotations

import os
import re
import stat
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from tenv import settings
from tenv.errors import TenvError
from tenv.install import pgp
from tenv.install.other_managers import other_manager
from tenv.maintenance import mise_use, namesakes
from tenv.messages import shell_word
from tenv.resolve.context import Context
from tenv.resolve.inputs import system, units
from tenv.shim import setup
from tenv.store import changes
from tenv.tools import TOOLS

_OLDEST = {"gpg": "2.1", "cosign": "2.4"}


@dataclass(frozen=True)
class Finding:
    check: str
    status: str  # ok, note or fault
    message: str
    next_step: str = ""


def examine(context: Context) -> list[Finding]:
    checks = (_shims, _path, _hidden, _mise, _terragrunt, _verifiers, _permissions, _leftovers)
    found: list[Finding] = []
    for check in checks:
        try:
            found.extend(check(context))
        except TenvError as error:
            found.append(Finding("settings", "fault", error.problem, error.next_step))
    return found


def _shims(context: Context) -> Iterator[Finding]:
    shims = context.shims
    manifest = setup.Manifest.read(context.world, shims)
    if not manifest:
        yield Finding(
            "shims", "fault", f"there are no shims in {shims.directory}", "run `tenv setup`"
        )
        return
    try:
        expected = setup.contents(shims, manifest)
    except TenvError:
        expected = {shims.manifest: b""}
    wrong = [path for path, data in expected.items() if not setup.is_current(path, data)]
    if wrong:
        path = wrong[0]
        state = "stale: another tenv wrote it" if os.path.exists(path) else "missing"
        more = f" (and {len(wrong) - 1} more)" if wrong[1:] else ""
        yield Finding("shims", "fault", f"{path}{more} is {state}", "run `tenv setup`")
    else:
        names = manifest.names + setup.companion_names(context.world, shims)
        yield Finding("shims", "ok", f"{shims.directory} has {', '.join(names)}")
    if manifest.launcher == setup.NATIVE:
        yield Finding("launcher", "ok", "the shims use the native launcher")
    else:
        next_step = "run `tenv setup --launcher native`"
        if setup.native_launcher() is None:
            next_step = "" if os.name == "nt" else "install a C compiler, then install tenv again"
        yield Finding("launcher", "note", "the shims use the slower Python launcher", next_step)


def _path(context: Context) -> Iterator[Finding]:
    world, shims = context.world, context.shims
    if not setup.is_on_path(world, shims):
        yield Finding(
            "path", "fault", f"{shims.directory} is not on PATH", setup.path_advice(shims)
        )
        return
    found = []
    for name in shims.chosen(world) + setup.companion_names(world, shims):
        ours = os.path.realpath(shims.path(name))
        programs = system.all_on_path(world, name)
        for path in (path for path in programs if os.path.realpath(path) != ours):
            is_ours = system.is_shim(world, path)
            manager = "another tenv root" if is_ours else other_manager(path)
            what = f"{path}, a shim of {manager}," if manager else path
            if path == programs[0]:
                next_step = setup.path_advice(shims)
                if namesakes.is_users_own(world, name, path):
                    next_step = namesakes.advice(world, shims, [name])
                found.append(Finding("path", "fault", f"{what} shadows tenv's {name}", next_step))
            elif manager:
                next_step = "remove it once you no longer need it"
                found.append(Finding("path", "note", f"{what} is on PATH after tenv's", next_step))
    yield from found
    if shims.settings(world) and not any(finding.status == "fault" for finding in found):
        yield Finding("path", "ok", "the shims come first on PATH")


def _hidden(context: Context) -> Iterator[Finding]:
    world, shims = context.world, context.shims
    written = [name for name in shims.chosen(world) if system.is_shim(world, shims.path(name))]
    if hidden := namesakes.hidden(world, shims, written):
        next_step = namesakes.advice(world, shims, hidden)
        yield Finding("path", "note", namesakes.problem(hidden), next_step)


def _mise(context: Context) -> Iterator[Finding]:
    managed = context.shims.chosen(context.world)
    for tool in (each for each in TOOLS if each.name in managed):
        try:
            next_step = mise_use.overtaken(context.world, tool)
        except TenvError:  # a faulty file of the project's, which `why` reports
            continue
        if next_step:
            problem = f"`mise run` and `mise exec` start mise's own {tool.name}, past tenv's guards"
            yield Finding("mise", "note", problem, next_step)


def _terragrunt(context: Context) -> Iterator[Finding]:
    world = context.world
    if own := units.own_tf_path(world):
        value, name = own
        found = [value] if os.path.dirname(value) else system.all_on_path(world, value)
        next_step = f"unset {name}, and tenv chooses for each unit"
        if found and system.is_shim(world, found[0]):
            yield Finding("terragrunt", "note", f"{name} gives every unit {value}", next_step)
        else:
            yield Finding("terragrunt", "fault", f"{name}={value} bypasses tenv's shims", next_step)


def _verifiers(context: Context) -> Iterator[Finding]:
    if pgp.verifier() == "rpgp":
        yield Finding("verifier", "ok", "PGP signatures are checked by rPGP, as there is no gpg")
    else:
        yield _program(pgp.gpg_program(), "gpg", "--version", "PGP signatures are checked by")
    if settings.switch(context.world, "TENV_COSIGN"):
        cosign = system.find_on_path(context.world, "cosign")
        yield _program(cosign, "cosign", "version", "Sigstore signatures are checked by")
    if (validation := settings.validation(context.world)) != "signature":
        yield Finding("verifier", "note", f"TENV_VALIDATION is {validation}", "unset it")


def _program(path: str | None, name: str, argument: str, role: str) -> Finding:
    from packaging.version import Version

    broken = Finding("verifier", "fault", f"{name} is missing or does not run", "install it")
    if path is None:
        return broken
    try:
        output = subprocess.run([path, argument], capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return broken
    match = re.search(r"[0-9]+\.[0-9]+\.[0-9]+", output.stdout.decode("utf-8", "replace"))
    if match and Version(match[0]) < Version(_OLDEST[name]):
        next_step = f"upgrade it to {_OLDEST[name]} or later"
        return Finding("verifier", "fault", f"{name} {match[0]} is too old", next_step)
    return Finding("verifier", "ok", f"{role} {name} {match[0] if match else ''}".strip())


def _permissions(context: Context) -> Iterator[Finding]:
    store = context.store
    paths = [store.root, context.shims.directory, context.shims.private]
    for tool in TOOLS:
        paths.append(store.folder(tool))
        for version in store.versions(tool):
            paths += [store.directory(tool, version), store.binary(tool, version)]
    paths = [path for path in paths if os.path.exists(path)]
    exposed = [path for path in paths if os.name != "nt" and os.stat(path).st_mode & stat.S_IWOTH]
    if exposed:
        next_step = f"run `chmod -R o-w {shell_word(store.root)}`"
        yield Finding("store", "fault", f"any user can change {exposed[0]}", next_step)
    elif paths and not os.access(store.root, os.W_OK):
        next_step = "set TENV_ROOT to a directory of your own to install more"
        yield Finding(
            "store", "note", f"{store.root} is read-only; what is installed runs", next_step
        )
    elif closed := [path for path in paths if os.path.isdir(path) and not os.access(path, os.W_OK)]:
        next_step = f'run `sudo chown -R "$USER" {shell_word(store.root)}`'
        yield Finding("store", "fault", f"you cannot write to {closed[0]}", next_step)
    else:
        yield Finding("store", "ok", f"{store.root} is writable, and not by everyone")


def _leftovers(context: Context) -> Iterator[Finding]:
    store = context.store
    for tool in TOOLS:
        for version in store.entries(tool):
            if not changes.is_removable(store, tool, version):
                continue
            if not store.has(tool, version) or _is_cut_short(store.binary(tool, version)):
                next_step = f"run `tenv {tool.command} uninstall {version}`, and install it again"
                yield Finding("store", "fault", f"{tool} {version} is half-installed", next_step)


def _is_cut_short(binary: str) -> bool:
    """Whether a program is shorter than its own header says, as after a killed Go tenv."""
    with open(binary, "rb") as stream:
        head = stream.read(65536)
    ends = [1]
    try:
        if head.startswith(b"\x7fELF\x02\x01"):
            table, sections, size, count = struct.unpack_from("<QQ6xHH", head, 32)
            segments = (
                struct.unpack_from("<8xQ16xQ", head, table + i * size) for i in range(count)
            )
            ends += [sections, *map(sum, segments)]
        elif head.startswith(b"\xcf\xfa\xed\xfe"):  # Mach-O
            at = 32
            for _ in range(struct.unpack_from("<I", head, 16)[0]):
                command, size = struct.unpack_from("<II", head, at)
                if command == 0x19:  # a segment
                    ends.append(sum(struct.unpack_from("<QQ", head, at + 40)))
                at += max(size, 8)
    except struct.error:
        return True
    return os.path.getsize(binary) < max(ends)
