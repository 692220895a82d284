"""One job of any CI system: which tools it installs, where it runs them, and whether it applies."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from tenv.fleet.clues import spellings
from tenv.fleet.clues.clue import Clue
from tenv.fleet.clues.files import LONGEST_VALUE, Files, Value
from tenv.formats.text import Origin
from tenv.request import Request
from tenv.tools import ENGINES, OPENTOFU, TERRAFORM, TOOLS, Tool, find_engine

_PROGRAMS = {tool.name: tool for tool in TOOLS}
_COMMAND = re.compile(
    rf"(?:^|[\s;&|(`/]|gitlab-)({'|'.join(_PROGRAMS)})"
    r"(?:\s+-\S+)*\s+(init|validate|plan|apply|destroy|import|output|show|state|workspace|test|"
    r"providers|run|run-all|stack|script|terraform|deploy|fmt|version)\b"
)
_NEEDS_NO_ROOT = ("fmt", "version")
_ONLY_TEXT = re.compile(r"(?:^|\s)#.*|\b(?:echo|printf) [^;&|]*")
_APPLIES = re.compile(
    r"(?<!kubectl )(?<!git )(?<![a-z])apply(?![a-z])|\b(?:terraform|tofu|terragrunt) .*destroy\b|"
    r"\b(?:make|just|task|atmos|terramate) .*deploy|deploy\S*\.sh"
)
_CHANGES_DIRECTORY = re.compile(
    r"(?:\b(?:cd|pushd)\s|-chdir[= ]|-working-dir[= ]|\s-C\s)\s*[\"']?([^\s\"';&|)]+)"
)
_ASSIGNMENT = re.compile(r"\b(\w+)=[\"']?([^\s\"';&|]+)")

_NAMES_A_DIRECTORY = re.compile(r"(dir|directory|path|root|root_module|folder)s?$", re.IGNORECASE)
_NAMES_A_PROGRAM = re.compile(r"(command|binary|tool|flavou?r|engine|distribution)$", re.IGNORECASE)


class _Mention(NamedTuple):
    tool: Tool
    request: Request | None
    origin: Origin


class Job:
    """A reader tells it what it finds, in any order, and then asks for the clues."""

    def __init__(self, files: Files) -> None:
        self.applies = False
        self.has_own_tools = False  # as against variables that the whole file shares
        self._files = files
        self._layout = files.layout
        self._used: list[_Mention] = []
        self._settings: list[_Mention] = []
        # The surest of these that holds any gives the job's places.
        self._run_in: set[str | None] = set()
        self._named: set[str | None] = set()
        self._watched: set[str | None] = set()

    def uses(self, tool: Tool, version: Value) -> None:
        self._used.append(_Mention(tool, spellings.request_of(version.text), version.origin))
        self.has_own_tools = True

    def setting(self, name: str, value: Value, *, is_shared: bool = False) -> None:
        """A variable, or an action's input."""
        self._files.count()
        if tool := spellings.tool_of_setting(name):
            if value.text:
                self._settings.append(
                    _Mention(tool, spellings.request_of(value.text), value.origin)
                )
                self.has_own_tools |= not is_shared
            return
        if _NAMES_A_DIRECTORY.search(name):
            for written in re.split(r"[\s,]+", value.text):
                if written:
                    self.directory(written)
        engine = find_engine(posixpath.basename(value.text)) if value.text != "tf" else None
        if engine is OPENTOFU or (engine and _NAMES_A_PROGRAM.search(name)):
            self._used.append(_Mention(engine, None, value.origin))

    def action(self, name: Value, inputs: dict[str, Value]) -> None:
        """Somebody else's action, workflow or component."""
        path = name.text.partition("@")[0]
        for key, value in inputs.items():
            self.setting(key, value)
        if engine := spellings.engine_of_action(path):
            self.uses(engine, Value("", name.origin))
        if tool := spellings.tool_of_action(path):
            floats = "setup" in path and not any("version" in key.lower() for key in inputs)
            self.uses(tool, inputs.get("version") or Value("latest" if floats else "", name.origin))
        for line in inputs["tool_versions"].text.split("\n") if "tool_versions" in inputs else ():
            self._installs(Value(line, inputs["tool_versions"].origin))
        commands = [v.text for k, v in inputs.items() if re.search("command|action|args", k)]
        self.applies |= any(_APPLIES.search(text) for text in (path, *commands))

    def image(self, image: Value) -> None:
        for tool, version in spellings.versions_of_image(image.text):
            self.uses(tool, Value(version, image.origin))

    def directory(self, written: str) -> None:
        self._named.add(self._layout.place(written))

    def watches(self, pattern: str) -> None:
        """The job runs when a file that matches has changed."""
        self._watched.add(self._layout.place(pattern))

    def script(self, lines: list[Value], start: str = "") -> None:
        self._files.count(len(lines))
        here, command = start, ""
        for line in lines:
            if line.text.lstrip().startswith("#"):
                continue
            for name, text in _ASSIGNMENT.findall(line.text):
                self.setting(name, Value(text, line.origin))
            code = _ONLY_TEXT.sub(" ", line.text).rstrip()
            self._installs(Value(code, line.origin))
            command = (command + code.removesuffix("\\"))[:LONGEST_VALUE]
            if not code.endswith("\\"):
                here, command = self._command(Value(command, line.origin), here, start), ""

    def _command(self, command: Value, here: str, start: str) -> str:
        """Returns the directory that the script is in afterwards."""
        self.applies |= bool(_APPLIES.search(command.text))
        target = here
        if move := _CHANGES_DIRECTORY.search(command.text):
            target = posixpath.join(here, move[1])
            if self._layout.place(target) is None and self._layout.place(move[1], start):
                target = posixpath.join(start, move[1])  # the last move was in a subshell
            self.directory(target)
        for program, subcommand in _COMMAND.findall(command.text):
            self.uses(_PROGRAMS[program], Value("", command.origin))
            if subcommand not in _NEEDS_NO_ROOT:
                self._run_in.add(self._layout.place(target))
        return target if move and move[0].startswith(("cd", "pushd")) else here

    def _installs(self, line: Value) -> None:
        for tool, number in spellings.versions_in(line.text):
            self.uses(tool, Value(number, line.origin))

    def clues(self, places: frozenset[str] | None = None) -> list[Clue]:
        """With `places`, the directories that the job itself names do not count."""
        for found in (self._run_in, self._named, self._watched, [self._layout.everywhere]):
            places = places or frozenset(filter(None, found))
        assert places
        clues = [Clue(*mention, places, self.applies) for mention in self._used]
        for mention in self._settled_settings():
            clues.append(Clue(*mention, places, self.applies, mention.tool is not TERRAFORM))
        pinned = {clue.tool for clue in clues if clue.request and not clue.floats}
        return [clue for clue in clues if not (clue.floats and clue.tool in pinned)]

    def _settled_settings(self) -> list[_Mention]:
        """After a move to OpenTofu, TF_VERSION often keeps its name."""
        everything = self._used + self._settings
        of_opentofu = {str(m.origin) for m in everything if m.tool is OPENTOFU and m.request}
        engines = {mention.tool for mention in self._used if mention.tool in ENGINES}
        found = []
        for mention in self._settings:
            if mention.tool is TERRAFORM and str(mention.origin) in of_opentofu:
                continue
            if mention.tool in engines or mention.tool not in ENGINES or not engines:
                found.append(mention)
            elif mention.tool is TERRAFORM and not of_opentofu:
                found.append(mention._replace(tool=OPENTOFU))
        return found


def clues_of(jobs: list[Job]) -> list[Clue]:
    """A file's shared variables speak for the jobs that use a tool, or else for all."""
    chosen = [job for job in jobs if job.has_own_tools] or jobs
    return [clue for job in chosen for clue in job.clues()]
