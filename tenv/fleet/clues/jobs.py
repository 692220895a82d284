"""One job of any CI system: which tools it installs, where it runs them, and whether it applies."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from tenv.fleet.clues import commands, spellings
from tenv.fleet.clues.clue import Clue, Role
from tenv.fleet.clues.commands import Command
from tenv.fleet.clues.files import LONGEST_VALUE, Files, Value
from tenv.formats.text import Origin
from tenv.request import Request
from tenv.tools import ENGINES, OPENTOFU, TERRAFORM, Tool

_ASSIGNMENT = re.compile(r"\b(\w+)=[\"']?([^\s\"';&|]+)")
_HERE_DOCUMENT = re.compile(r"(?<!sh )(?<!<)<<-?\s*[\"']?([A-Za-z_]\w*)")
_LOOP = re.compile(r"\s*for \w+ in ([^(`]*)$")  # over names, and not over a command's output
_MANAGER = re.compile(r"\b(?:tf|tofu|tg|t)env\b")

_NAMES_A_DIRECTORY = re.compile(r"(dir|directory|path|root|root_module|folder)s?$", re.IGNORECASE)
_NAMES_A_COMMAND = re.compile("command|action|args")
_SAYS_APPLY = re.compile(r"(?<![a-z])apply(?![a-z])")
_SAYS_DEPLOY = re.compile(r"apply|deploy|release|provision")
_SAYS_TEST = re.compile(r"\b((terra)?test(s|ing)?|e2e|integration|smoke|examples?)\b")


class _Mention(NamedTuple):
    tool: Tool
    request: spellings.Wanted | None
    origin: Origin
    is_fallback: bool = False


def _mention(tool: Tool, version: Value, *, is_npm: bool = False) -> _Mention:
    request = spellings.request_of(version.text, is_npm=is_npm)
    is_misspelt = is_npm and isinstance(request, Request)
    return _Mention(tool, request, version.origin, version.is_fallback or is_misspelt)


class Job:
    """A reader tells it what it finds, in any order, and then asks for the clues."""

    def __init__(self, files: Files) -> None:
        self.may_apply = False
        self.may_never_run = False  # nothing shows what starts it
        self.has_own_tools = False  # as against variables that the whole file shares
        self._files = files
        self._layout = files.layout
        self._used: list[_Mention] = []
        self._installed: list[_Mention] = []  # those of the used that put a version in place
        self._settings: list[_Mention] = []  # which nothing may read
        self._for_manager: list[_Mention] = []  # those of the settings that a manager would read
        self._runs_manager = False
        self._appliers: set[Tool | None] = set()
        self._has_created = self._is_trial = False
        self._applied_in: set[str | None] = set()  # None stands for the job's places
        # The surest of these that holds any gives the job's places.
        self._run_in: set[str | None] = set()
        self._named: set[str | None] = set()
        self._stored: set[str | None] = set()  # too weak a sign to narrow a guess
        self._watched: set[str | None] = set()

    def called(self, name: str, workflow: str = "") -> None:
        self.may_apply |= bool(_SAYS_APPLY.search(name.lower()))
        names = f"{workflow} {name}".lower().replace("_", " ")
        self._is_trial |= bool(_SAYS_TEST.search(names) and not _SAYS_DEPLOY.search(names))

    def applies(self, tool: Tool | None = None, directories: Iterable[str] = ()) -> None:
        """With no tool, it applies with whichever it installs."""
        self._appliers.add(tool)
        for places in [self._layout.places_of(each) for each in directories] or [None]:
            self._applied_in.update([None] if places is None else places)

    def installs(self, tool: Tool, version: Value, *, is_npm: bool = False) -> None:
        self._installed.append(_mention(tool, version, is_npm=is_npm))
        self._used.append(self._installed[-1])
        self.has_own_tools = True

    def uses(self, tool: Tool, origin: Origin) -> None:
        self._used.append(_Mention(tool, None, origin))
        self.has_own_tools = True

    def setting(self, name: str, value: Value, *, is_shared: bool = False) -> None:
        """A variable, or an action's input."""
        self._files.count()
        if tool := spellings.tool_of_setting(name):
            if value.text:
                self._settings.append(_mention(tool, value))
                self._for_manager += self._settings[-1:] if name == tool.variable else []
                self.has_own_tools |= not is_shared
            return
        for written in _directories(name, value):
            self.directory(written)
        if engine := spellings.engine_of_setting(name, value.text):
            self._used.append(_Mention(engine, None, value.origin))
        elif spellings.engine_of_value(value.text) is OPENTOFU:
            self._settings.append(_Mention(OPENTOFU, None, value.origin))

    def action(
        self, name: Value, inputs: dict[str, Value], variables: dict[str, Value] | None = None
    ) -> None:
        """Somebody else's action, workflow or component. The variables are its step's own."""
        path = name.text.partition("@")[0]
        self._is_trial |= spellings.is_emulator(path)
        self._runs_manager |= bool(_MANAGER.search(path))
        directories = [each for key, value in inputs.items() for each in _directories(key, value)]
        if path.startswith("actions/"):  # GitHub's own, which store files and run no tool
            self._stored.update(map(self._layout.place, directories))
            return
        for key, value in inputs.items():
            self.setting(key, value)
        if engine := spellings.engine_of_action(path):
            self.uses(engine, name.origin)
        given = [value for key, value in inputs.items() if _NAMES_A_COMMAND.search(key)]
        says_apply = any(_SAYS_APPLY.search(text) for text in (path, *(v.text for v in given)))
        applies = spellings.always_applies(path) or (says_apply and spellings.runs_a_tool(path))
        if applies:
            self.applies(None, directories)
        else:  # such as an action that retries a script
            for value in given:
                self.script([value._replace(text=line) for line in value.text.split("\n")])
        self.may_apply |= bool(_SAYS_APPLY.search(path))
        if spellings.is_installer(path):
            self._installer(name, path, (variables or {}) | inputs)
        elif applies:  # it may prefer other sources to a variable
            self._installer(name, path, inputs)
        for line in inputs["tool_versions"].text.split("\n") if "tool_versions" in inputs else ():
            self._installs_by(inputs["tool_versions"]._replace(text=line))

    def _installer(self, name: Value, path: str, given: dict[str, Value]) -> None:
        own = spellings.tool_of_action(path)
        if own:
            self.uses(own, name.origin)
        if only := spellings.ONLY_INPUT.get(path.lower()):
            given = {key: value for key, value in given.items() if key.startswith(only)}
        versions = [
            (tool, value)
            for key, value in given.items()
            if (tool := own if key == "version" else spellings.tool_of_setting(key)) and value.text
        ]
        picked = {spellings.engine_of_setting(key, value.text) for key, value in given.items()}
        for tool, value in versions:
            if not (tool.is_engine and picked - {None} and tool not in picked):
                self.installs(tool, value, is_npm="setup" in path)
        if own and "setup" in path and all(tool is not own for tool, _ in versions):
            is_in_file = any("version" in key.lower() and v.text for key, v in given.items())
            self.installs(own, Value("" if is_in_file else "latest", name.origin))

    def image(self, image: Value) -> None:
        self.service(image)
        for tool, version in spellings.versions_of_image(image.text):
            self.installs(tool, image._replace(text=version))

    def service(self, image: Value) -> None:
        self._is_trial |= spellings.is_emulator(image.text)

    def directory(self, written: str) -> None:
        self._named.add(self._layout.place(written))

    def watches(self, pattern: str) -> None:
        """The job runs when a file that matches has changed."""
        self._watched.add(self._layout.place(pattern))

    def script(self, lines: list[Value], start: str = "", *, is_optional: bool = False) -> None:
        self._files.count(len(lines))
        here, joined, end_of_text = start, "", ""
        for line in lines:
            if end_of_text or line.text.lstrip().startswith("#"):
                end_of_text = "" if line.text.strip() == end_of_text else end_of_text
                continue
            for name, text in _ASSIGNMENT.findall(line.text):
                self.setting(name, line._replace(text=text))
            code = commands.without_text(line.text)
            end_of_text = "".join(_HERE_DOCUMENT.findall(code)[:1])
            self._installs_by(line._replace(text=code))
            joined = (joined + code.removesuffix("\\"))[:LONGEST_VALUE]
            if code.endswith("\\"):
                continue
            for command in commands.in_line(joined):
                here = self._command(command, line.origin, here, start)
                # What a job always destroys again is no root's real state.
                self._is_trial |= command.destroys and self._has_created and not is_optional
                self._has_created |= bool(command.applies_with) and not command.destroys
            joined = ""

    def _command(self, command: Command, origin: Origin, here: str, start: str) -> str:
        """Returns the directory that the script is in afterwards."""
        place, target = self._layout.place, here
        self.may_apply |= command.may_apply
        self._runs_manager |= bool(_MANAGER.search(command.text))
        for written in loop[1].split() if (loop := _LOOP.match(command.text)) else ():
            self.directory(posixpath.join(here, written))
        if command.directory:
            target = posixpath.join(here, command.directory)
            if place(target) is None and place(command.directory, start):
                target = posixpath.join(start, command.directory)  # the last move was in a subshell
            self.directory(target)
        for tool, needs_root in command.runs:
            self.uses(tool, origin)
            if needs_root:
                self._run_in.add(place(target))
        if command.applies_with:
            self.applies(command.applies_with, [target])
        return target if command.stays_there else here

    def _installs_by(self, line: Value) -> None:
        for tool, number in spellings.versions_in(line.text):
            self.installs(tool, line._replace(text=number))

    def clues(self, places: frozenset[str] | None = None) -> list[Clue]:
        """With `places`, the directories that the job itself names do not count."""
        general = (self._watched, places or [self._layout.everywhere])
        own = () if places else (self._run_in, self._named)
        served, applied = _surest(*own, *general), frozenset(filter(None, self._applied_in))
        if None in self._applied_in:
            applied |= _surest(*own, self._stored, *general)
        if self._is_trial:
            roles = {Role.OTHER: served}
        elif self._appliers:
            role = Role.MAY_APPLY if self.may_never_run else Role.APPLIES
            roles = {role: applied, Role.OTHER: served - applied}
        else:
            roles = {Role.MAY_APPLY if self.may_apply else Role.OTHER: served}
        return [clue for role, at in roles.items() if at for clue in self._clues_at(at, role)]

    def _clues_at(self, places: frozenset[str], role: Role) -> Iterable[Clue]:
        read = self._for_manager if self._runs_manager else []
        for mention in self._used + read:
            tool = mention.tool
            versions = [each for each in self._installed + read if each.tool is tool]
            is_sure = bool(versions) and all(m.request and not m.is_fallback for m in versions)
            is_idle = tool.is_engine and self._appliers and self._appliers <= {*ENGINES} - {tool}
            yield Clue(*mention[:3], places, Role.OTHER if is_idle else role, is_sure=is_sure)
        for mention in self._unread_settings(self._installed + read):
            shows_engine = mention.tool is not TERRAFORM
            yield Clue(*mention[:3], places, max(role, Role.MAY_APPLY), shows_engine)

    def _unread_settings(self, installed: list[_Mention]) -> list[_Mention]:
        """After a move to OpenTofu, TF_VERSION often keeps its name."""
        everything = self._used + self._settings
        of_opentofu = {m.origin for m in everything if m.tool is OPENTOFU and m.request}
        read = {(m.tool, m.origin) for m in installed if m.request and str(m.request) != "latest"}
        hinted = [mention for mention in self._settings if mention.request is None]
        engines = {m.tool for m in self._used if m.tool in ENGINES}
        engines |= {m.tool for m in hinted if m.tool is OPENTOFU}
        found = []
        for mention in self._settings:
            if (mention.tool, mention.origin) in read:
                continue
            if mention.tool is TERRAFORM and mention.origin in of_opentofu:
                continue
            if mention.tool in engines or mention.tool not in ENGINES or not engines:
                found.append(mention)
            elif mention.tool is TERRAFORM and not of_opentofu:
                found.append(mention._replace(tool=OPENTOFU))
        return found


def _surest(*signs: Iterable[str | None]) -> frozenset[str]:
    return next(filter(None, (frozenset(filter(None, places)) for places in signs)))


def _directories(name: str, value: Value) -> list[str]:
    return re.findall(r"[^\s,]+", value.text) if _NAMES_A_DIRECTORY.search(name) else []


def clues_of(jobs: list[Job]) -> list[Clue]:
    """A file's shared variables speak for the jobs that use a tool, or else for all."""
    chosen = [job for job in jobs if job.has_own_tools] or jobs
    return [clue for job in chosen for clue in job.clues()]
