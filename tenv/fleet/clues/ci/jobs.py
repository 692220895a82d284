"""One job of any CI system: which tools it installs, where it runs them, and whether it applies."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from tenv.fleet.clues.clue import Clue, Role
from tenv.fleet.clues.files import LONGEST_VALUE, Files, Value
from tenv.fleet.clues.text import commands, spellings
from tenv.fleet.clues.text.commands import Command
from tenv.formats.text import Origin
from tenv.request import Request
from tenv.tools import ENGINES, OPENTOFU, TERRAFORM, TOOLS, Tool

_ASSIGNMENT = re.compile(r"\b(\w+)=[\"']?([^\s\"';&|]+)")
_HERE_DOCUMENT = re.compile(r"(?<!sh )(?<!<)<<-?\s*[\"']?([A-Za-z_]\w*)")
_LOOP = re.compile(r"\s*for \w+ in ([^(`]*)$")  # over names, and not over a command's output
_MANAGER = re.compile(r"\b(?:tf|tofu|tg|t)env\b")
_SWITCHES_VERSION = re.compile(r"env (?:\w+ )?use\s+[\"']?[^\sv\d\"']")  # to one that is no number
_RUNS_A_SCRIPT = re.compile(r"\s*(\S*/\S|(bash|sh|make|task|just|python3?|npm|pwsh)\b)")
_LEAVES_THE_STATE = re.compile(r"-backend=false|\bplan\b.*\s-destroy\b")
_STEERS_AN_ORCHESTRATOR = re.compile(r"(?:TG|TERRAGRUNT|TM)_\w*(?:WORKING_DIR|CLUDE|FILTER|TAGS)")

_NAMES_A_DIRECTORY = re.compile(r"(dir|directory|path|root|root_module|folder)s?$", re.IGNORECASE)
_NAMES_A_COMMAND = re.compile("command|action|args")
_SAYS_APPLY = re.compile(r"(?<![a-z])apply(?![a-z])")
_SAYS_DEPLOY = re.compile(r"apply|deploy|release|provision")
_SAYS_TEST = re.compile(
    r"\b((terra)?test(s|ing)?|e2e|(?<!continuous )integration|smoke|examples?|destroy|teardown)\b"
)


class _Mention(NamedTuple):
    tool: Tool
    request: spellings.Wanted | None
    origin: Origin
    is_unsure: bool = False


def _mention(tool: Tool, version: Value, *, is_npm: bool = False) -> _Mention:
    request = spellings.request_of(version.text, is_npm=is_npm)
    is_misspelt = is_npm and isinstance(request, Request)
    return _Mention(tool, request, version.origin, version.is_unsure or is_misspelt)


class Job:
    """A reader tells it what it finds, in the order of a run, and then asks for the clues."""

    def __init__(self, files: Files) -> None:
        self.may_apply = False
        self.is_in_doubt = False  # nothing shows what starts it, or it has a feature not read here
        self.has_own_tools = False  # as against variables that the whole file shares
        self.is_open_ended = False  # as in `Clue`
        self._identity = object()
        self._files = files
        self._layout = files.layout
        self._used: list[_Mention] = []
        self._installed: list[_Mention] = []  # those of the used that put a version in place
        self._settings: list[_Mention] = []  # which nothing may read
        self._for_manager: list[_Mention] = []  # those of the settings that a manager would read
        self._runs_manager = False
        self._appliers: set[Tool | None] = set()
        self._is_trial = False
        self._conditions: frozenset[str] = frozenset()  # of the present step
        self._is_unclear = False  # the present step may not run, or not as it reads
        self._in_place: set[tuple[Tool, frozenset[str]]] = set()  # so far, under which conditions
        self._unshown: set[Tool] = set()  # an apply may use a version that the files do not show
        self._applied_in: set[str] = set()
        self._applied_with: dict[tuple[Tool, str], set[str]] = defaultdict(set)  # by tool and root
        self._maybe_in: set[str | None] = set()  # None stands for the job's places
        # The surest of these that holds any gives the job's places.
        self._run_in: set[str | None] = set()
        self._named: set[str | None] = set()
        self._stored: set[str | None] = set()  # too weak a sign to narrow a guess
        self._watched: set[str | None] = set()

    def called(self, name: str, *labels: str) -> None:
        """The labels are its title, and the names of its workflow or stage."""
        self.may_apply |= bool(_SAYS_APPLY.search(name.lower()))
        for each in (text.lower().replace("_", " ") for text in (name, *labels)):
            self._is_trial |= bool(_SAYS_TEST.search(each) and not _SAYS_DEPLOY.search(each))

    @contextmanager
    def step(self, conditions: Iterable[str] = (), *, is_unclear: bool = False) -> Iterator[None]:
        outer = self._conditions, self._is_unclear
        self._conditions = self._conditions.union(conditions)
        self._is_unclear |= is_unclear
        yield
        self._conditions, self._is_unclear = outer

    def _applies(
        self, tool: Tool | None, directory: str, orchestrator: Tool | None, ready: set[Tool]
    ) -> None:
        """With no tool, it applies with whichever it installs. `ready` are those in place."""
        self._appliers.add(tool)
        self._unshown.update(each for each in TOOLS if each not in ready)
        places = self._layout.places_of(directory)
        self._maybe_in.update([None] if places is None else places)
        self.is_open_ended |= places is None
        if not self._is_unclear:
            roots = self._layout.roots_run_from(directory, orchestrator)
            self._applied_in |= roots
            for last in {each.tool: each for each in self._installed if each.request}.values():
                for root in roots:
                    self._applied_with[last.tool, root].add(str(last.request))

    def _ready(self) -> set[Tool]:
        ready = {tool for tool, conditions in self._in_place if conditions <= self._conditions}
        return ready | {mention.tool for mention in self._for_manager if self._runs_manager}

    def installs(self, tool: Tool, version: Value, *, is_npm: bool = False) -> None:
        version = version._replace(is_unsure=version.is_unsure or self._is_unclear)
        self._installed.append(_mention(tool, version, is_npm=is_npm))
        self._used.append(self._installed[-1])
        self._in_place.add((tool, self._conditions))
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
        self.is_in_doubt |= bool(_STEERS_AN_ORCHESTRATOR.match(name))
        for written in _directories(name, value):
            self.directory(written)
            self.is_open_ended |= is_shared  # whoever starts a run may set it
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
            self.is_in_doubt |= "repository" in inputs and not directories  # in place of this one
            return
        inputs = self._with_version_files(path, inputs)
        for key, value in inputs.items():
            self.setting(key, value)
        if engine := spellings.engine_of_action(path):
            self.uses(engine, name.origin)
        given = [value for key, value in inputs.items() if _NAMES_A_COMMAND.search(key)]
        says_apply = any(_SAYS_APPLY.search(text) for text in (path, *(v.text for v in given)))
        applies = spellings.always_applies(path) or (says_apply and spellings.runs_a_tool(path))
        if not applies:  # such as an action that retries a script
            for value in given:
                self.script([value._replace(text=line) for line in value.text.split("\n")])
        self.may_apply |= bool(_SAYS_APPLY.search(path))
        earlier = len(self._installed)
        if spellings.is_installer(path):
            self._installer(name, path, (variables or {}) | inputs)
        elif applies:  # it may prefer other sources to a variable
            self._installer(name, path, inputs)
        for line in inputs["tool_versions"].text.split("\n") if "tool_versions" in inputs else ():
            self._installs_by(inputs["tool_versions"]._replace(text=line))
        if applies:  # it may bring its own tools, so those of earlier steps do not count
            ready = {mention.tool for mention in self._installed[earlier:]}
            is_unsure = any(v.is_unsure for key, v in inputs.items() if _directories(key, v))
            with self.step(is_unclear=is_unsure or len(directories) > 1):
                for directory in directories or [""]:
                    self._applies(None, directory, None, ready)

    def _with_version_files(self, path: str, inputs: dict[str, Value]) -> dict[str, Value]:
        """What a file such as that of `tofu_version_file` says, in place of `tofu_version`."""
        found = dict(inputs)
        for key, value in inputs.items():
            stem = re.sub(r"[_-]file$", "", key)
            own = spellings.tool_of_action(path) if stem == "version" else None
            tool = stem != key and (own or spellings.tool_of_setting(stem))
            is_heeded = key in spellings.ONLY_INPUT.get(path.lower(), (key,))
            if tool and is_heeded and (version := self._files.version_in(value, tool)):
                found[stem] = version
        return found

    def _installer(self, name: Value, path: str, given: dict[str, Value]) -> None:
        own = spellings.tool_of_action(path)
        if own:
            self.uses(own, name.origin)
        if only := spellings.ONLY_INPUT.get(path.lower()):
            given = {key: value for key, value in given.items() if key in only}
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

    def script(self, lines: list[Value], start: str = "") -> None:
        self._files.count(len(lines))
        here, joined, end_of_text, is_obscure = start, "", "", False
        for line in lines:
            if end_of_text or line.text.lstrip().startswith("#"):
                end_of_text = "" if line.text.strip() == end_of_text else end_of_text
                continue
            for name, text in _ASSIGNMENT.findall(line.text):
                self.setting(name, line._replace(text=text))
            code = commands.without_text(line.text)
            end_of_text = "".join(_HERE_DOCUMENT.findall(code)[:1])
            joined = (joined + code.removesuffix("\\"))[:LONGEST_VALUE]
            is_obscure |= commands.obscures_the_rest(line.text) or (line.is_unsure and bool(code))
            with self.step(is_unclear=is_obscure or commands.runs_elsewhere(joined)):
                self._installs_by(line._replace(text=code))
                if not code.endswith("\\"):
                    for command in commands.in_line(joined):
                        here = self._command(command, line.origin, here, start)
                    joined = ""

    def _command(self, command: Command, origin: Origin, here: str, start: str) -> str:
        """Returns the directory that the script is in afterwards."""
        target = posixpath.join(here, command.directory) if command.directory else here
        self.may_apply |= command.may_apply
        self.is_open_ended |= bool(_RUNS_A_SCRIPT.match(command.text))
        self.is_in_doubt |= bool(_LEAVES_THE_STATE.search(command.text))
        self._runs_manager |= bool(_MANAGER.search(command.text))
        self._unshown.update(TOOLS if _SWITCHES_VERSION.search(command.text) else ())
        for written in loop[1].split() if (loop := _LOOP.match(command.text)) else ():
            self.directory(posixpath.join(here, written))
        if command.directory:
            self.directory(target)
        for tool, needs_root in command.runs:
            self.uses(tool, origin)
            if needs_root:
                self._run_in.add(self._layout.place(target))
        if command.destroys:  # what a job always destroys again is no root's real state
            self._is_trial |= bool(self._appliers) and not (self._conditions or self._is_unclear)
        elif command.applies_with:
            with self.step(is_unclear=command.picks_roots):
                self._applies(command.applies_with, target, command.orchestrator, self._ready())
        if command.goes_back:
            return start
        return target if command.stays_there else here

    def _installs_by(self, line: Value) -> None:
        for tool, number in spellings.versions_in(line.text):
            self.installs(tool, line._replace(text=number))

    def clues(self) -> list[Clue]:
        own = (self._run_in, self._named)
        general = (self._watched, [self._layout.everywhere])
        served, maybe = _surest(*own, *general), frozenset(filter(None, self._maybe_in))
        if None in self._maybe_in:
            maybe |= _surest(*own, self._stored, *general)
        if self._is_trial or not self._appliers:
            return self.clues_at(served)
        applied = frozenset(() if self.is_in_doubt else self._applied_in)
        roles = {
            Role.APPLIES: applied,
            Role.MAY_APPLY: maybe - applied,
            Role.OTHER: served - maybe - applied,
        }
        return [clue for role, at in roles.items() if at for clue in self._clues_at(at, role)]

    def clues_at(self, places: frozenset[str], *, applies: bool = False) -> list[Clue]:
        """The directories that the job itself names do not count."""
        may_apply = (self.may_apply or self._appliers) and not self._is_trial
        role = Role.APPLIES if applies else Role.MAY_APPLY if may_apply else Role.OTHER
        return list(self._clues_at(places, role))

    def _clues_at(self, places: frozenset[str], role: Role) -> Iterable[Clue]:
        read = self._for_manager if self._runs_manager else []
        common: dict[str, Any] = {"job": self._identity, "is_open_ended": self.is_open_ended}
        for mention in self._used + read:
            tool = mention.tool
            versions = [each for each in self._installed + read if each.tool is tool]
            is_sure = bool(versions) and all(m.request and not m.is_unsure for m in versions)
            is_sure &= tool not in self._unshown
            is_idle = tool.is_engine and self._appliers and self._appliers <= {*ENGINES} - {tool}
            its_role = Role.OTHER if is_idle else role
            clue = Clue(*mention[:3], places, its_role, is_sure=is_sure, **common)
            yield replace(clue, superseded=self._superseded(mention, places))
        for mention in self._unread_settings(self._installed + read):
            shows_engine = mention.tool is not TERRAFORM
            yield Clue(*mention[:3], places, max(role, Role.MAY_APPLY), shows_engine, **common)

    def _superseded(self, mention: _Mention, places: frozenset[str]) -> frozenset[str]:
        """Of several versions that a job installs, the last before an apply is the one."""
        if mention.request is None or mention not in self._installed:
            return frozenset()
        used = ((root, self._applied_with.get((mention.tool, root))) for root in places)
        return frozenset(root for root, its in used if its and str(mention.request) not in its)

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
    if any(job.is_open_ended for job in {*jobs}.difference(chosen)):  # it may read the variables
        for job in chosen:
            job.is_open_ended = True
    return [clue for job in chosen for clue in job.clues()]
