"""Small changes to a user's file that keep its comments, encoding and line ends."""

from __future__ import annotations

import os
import re
from pathlib import Path

from tenv import files
from tenv.errors import TenvError
from tenv.project import config, mise, pins
from tenv.project.text import FileError, decode, encoding_of
from tenv.tools import Tool
from tenv.world import World


def _load(path: str) -> tuple[str, str, str]:
    """The text, with its encoding and the error handler that gives back the same bytes."""
    data = Path(path).read_bytes() if os.path.exists(path) else b""
    encoding = encoding_of(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # which would write this machine's byte order
        encoding += "-le" if data[0] == 0xFF else "-be"
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    try:
        return data.decode(encoding, errors), encoding, errors
    except UnicodeError:
        raise TenvError(f"{path} is damaged {encoding} text", "save it as UTF-8") from None


def with_version(tool: Tool, pin: pins.Pin, version: str, data: bytes | None = None) -> bytes:
    """The pin's file with another version in the pin's place."""
    path = pin.origin.name
    if path.endswith(".lock"):  # it also holds mise's own URLs and hashes for the version
        raise FileError(
            pin.origin,
            f"mise has locked {tool} {pin.text} here, and only mise can change that",
            f"run `mise use {tool.title.lower()}@{version}` in {pins.directory_of(path)}",
        )
    text, encoding, errors = _load(path)
    if data is not None:  # an edit that is not yet written
        text = data.decode(encoding, errors)
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)
    line = lines[pin.origin.line - 1]
    if pin.text.startswith("v"):
        version = f"v{version}"
    # A line may hold several tools. Keep the replacement that reads back as this tool's pin.
    for match in re.finditer(re.escape(pin.text), line):
        lines[pin.origin.line - 1] = line[: match.start()] + version + line[match.end() :]
        edited = "".join(lines).encode(encoding, errors)
        if _reads_as(tool, pin, decode(edited)) == version:
            return edited
    raise FileError(pin.origin, "tenv cannot rewrite this pin safely", f"set it to {version}")


def _reads_as(tool: Tool, pin: pins.Pin, text: str) -> object:
    """What stands in the pin's place in another text of its file."""
    try:
        if pin.variable:
            return mise.variable_in(mise.File(pin.origin.name, text), pin.variable)
        reread = pins.parse_pin(tool, pin.origin.name, text)
    except TenvError:
        return None
    return reread.text if reread and not reread.fault else None


def write_pin(tool: Tool, path: str, version: str) -> None:
    """Set the version in a file that holds nothing else but comments."""
    pin = pins.read_plain_pin(World(), path)
    if pin and pin.text and not pin.fault:
        files.rewrite(path, with_version(tool, pin, version))
        return
    text, encoding, errors = _load(path)
    mark = "\ufeff" * text.startswith("\ufeff")
    comments = [
        line for line in text.removeprefix(mark).splitlines() if line.lstrip().startswith("#")
    ]
    line_end = "\r\n" if "\r\n" in text else "\n"
    files.rewrite(path, (mark + line_end.join([*comments, version, ""])).encode(encoding, errors))


def write_engine(directory: str, engine: Tool) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    path = os.path.join(directory, config.FILE_NAME)
    World().read(path)  # refuses what is not a regular file
    text, encoding, errors = _load(path)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    try:
        document = tomlkit.parse(text.removeprefix(mark))
    except TOMLKitError as error:
        raise TenvError(f"{path} is not valid TOML ({error})", "correct it first") from None
    document["engine"] = engine.name
    edited = mark + tomlkit.dumps(document)
    if "\r\n" in text and "\n" not in text.replace("\r\n", ""):
        edited = re.sub(r"\r?\n", "\r\n", edited)
    files.rewrite(path, edited.encode(encoding, errors))
    return path
