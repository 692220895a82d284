"""Small changes to a user's file that keep its comments, encoding and line ends."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from tenv import files
from tenv.errors import TenvError
from tenv.formats.text import FileError, Origin, decode, encoding_of
from tenv.project import config
from tenv.project.pins import mise, pin_files
from tenv.project.pins.pin import Pin
from tenv.tools import Tool
from tenv.world import World


class Saved:
    """A file's text, and the way back to bytes as the user saved them."""

    def __init__(self, path: str, data: bytes | None) -> None:
        data = data or b""
        encoding = encoding_of(data).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):  # which would write this machine's byte order
            encoding += "-le" if data[0] == 0xFF else "-be"
        self._codec = (encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")
        try:
            text = data.decode(*self._codec)
        except UnicodeError:
            raise TenvError(f"{path} is damaged {encoding} text", "save it as UTF-8") from None
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self.text = text.removeprefix(self._mark)
        self.line_end = "\r\n" if "\r\n" in text else "\n"

    def encoded(self, text: str) -> bytes:
        return (self._mark + text).encode(*self._codec)

    def matches(self, pattern: str, line: int) -> list[re.Match[str]]:
        """Those on one line."""
        lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", self.text)
        start, end = (sum(map(len, lines[:count])) for count in (line - 1, line))
        return list(re.compile(pattern).finditer(self.text, start, end))

    def replacing(self, match: re.Match[str], text: str) -> bytes:
        return self.encoded(self.text[: match.start()] + text + self.text[match.end() :])


def with_version(tool: Tool, pin: Pin, version: str, data: bytes | None = None) -> bytes:
    """The pin's file, or else `data`, with another version in the pin's place."""
    path = pin.origin.name
    if path.endswith(".lock"):  # it also holds mise's own URLs and hashes for the version
        raise FileError(
            pin.origin,
            f"mise has locked {tool} {pin.text} here, and only mise can change that",
            f"run `mise use {tool.title.lower()}@{version}` in {pin_files.directory_of(path)}",
        )
    saved = Saved(path, data or World().read(path))
    if pin.text.startswith("v"):
        version = f"v{version}"
    # A line may hold several tools. Keep the replacement that reads back as this tool's pin.
    for match in saved.matches(re.escape(pin.text), pin.origin.line):
        edited = saved.replacing(match, version)
        if _reads_as(tool, pin, edited) == version:
            return edited
    raise FileError(pin.origin, "tenv cannot rewrite this pin safely", f"set it to {version}")


def with_pin_renamed(old: Tool, new: Tool, pin: Pin, data: bytes) -> bytes | None:
    """A file of several tools, in which the pin is for another tool. None where it cannot be."""
    saved, version = Saved(pin.origin.name, data), _reads_as(old, pin, data)
    for edited in _renamings(saved, old, new):
        if _reads_as(old, pin, edited) is None and _reads_as(new, pin, edited) == version:
            return edited
    return None


def _renamings(saved: Saved, old: Tool, new: Tool) -> Iterator[bytes]:
    for written in (old.repository, old.title.lower(), old.name):
        name = new.repository if written == old.repository else new.title.lower()
        for match in re.finditer(rf"\b{written}\b", saved.text, re.IGNORECASE):
            yield saved.replacing(match, name)
    # A .tfswitch.toml that names no product is Terraform's.
    yield saved.encoded(f'product = "{new.title.lower()}"{saved.line_end}{saved.text}')


def _reads_as(tool: Tool, pin: Pin, data: bytes) -> object:
    """What stands in the pin's place in another text of its file."""
    text = decode(data)
    try:
        if pin.variable:
            return mise.variable_in(mise.File(pin.origin.name, text), pin.variable)
        reread = pin_files.parse_pin(tool, pin.origin.name, text)
    except TenvError:
        return None
    return reread.text if reread and not reread.fault else None


def with_literal(origin: Origin, old: str, new: str, data: bytes | None) -> bytes | None:
    """The file with a setting's value replaced. None where that is not written out on its line."""
    saved = Saved(origin.name, data)
    whole_value = rf"""(?<=["' ]){re.escape(old)}(?= *(\\?["']|#|\r|\n|$))"""
    found = saved.matches(whole_value, origin.line)
    return saved.replacing(found[0], new) if found else None


def with_engine(path: str, engine: Tool, data: bytes | None) -> bytes:
    """A `tenv.toml` that declares the engine."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    saved = Saved(path, data)
    try:
        document = tomlkit.parse(saved.text)
    except TOMLKitError as error:
        raise TenvError(f"{path} is not valid TOML ({error})", "correct it first") from None
    document["engine"] = engine.name
    edited = tomlkit.dumps(document)
    if "\r\n" in saved.text and "\n" not in saved.text.replace("\r\n", ""):
        edited = re.sub(r"\r?\n", "\r\n", edited)
    return saved.encoded(edited)


def without_engine(path: str, data: bytes | None) -> bytes | None:
    """Empty where the key was all. None where it is not on a plain line of its own."""
    saved = Saved(path, data)
    line = re.search(r'^engine = "\w+"\r?(\n|\Z)', saved.text, re.MULTILINE)
    if line is None:
        return None
    return saved.replacing(line, "") if saved.text.strip() != line[0].strip() else b""


def write_pin(tool: Tool, path: str, version: str) -> None:
    """Set the version in a file that holds nothing else but comments."""
    world = World()
    pin, data = pin_files.read_plain_pin(world, path), world.read(path)
    if pin and pin.text and not pin.fault:
        files.rewrite(path, with_version(tool, pin, version, data))
        return
    saved = Saved(path, data)
    comments = [line for line in saved.text.splitlines() if line.lstrip().startswith("#")]
    files.rewrite(path, saved.encoded(saved.line_end.join([*comments, version, ""])))


def write_engine(directory: str, engine: Tool) -> str:
    path = os.path.join(directory, config.FILE_NAME)
    files.rewrite(path, with_engine(path, engine, World().read(path)))
    return path
