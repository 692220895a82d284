"""The binary that wrote a state or made a plan."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.formats.text import Origin
from tenv.frozen import Frozen
from tenv.project.state.backend import DEFAULT_WORKSPACE, LENIENT_KINDS, REWRITING_KINDS
from tenv.tools import OPENTOFU, TERRAFORM, Tool
from tenv.version import Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# What became of an attempt to read a state. These words appear in JSON output.
FOUND = "found"
NONE = "none"
ENCRYPTED = "encrypted"
DAMAGED = "damaged"
NOT_READ = "not-read"
UNSUPPORTED = "unsupported"
ERROR = "error"

MAY_BE_HIDDEN = "the login may lack the right to see it"

REGISTRIES = {"registry.opentofu.org": OPENTOFU, "registry.terraform.io": TERRAFORM}

TOLERANT_MINOR = (0, 14)  # before it, Terraform refuses a state from any newer patch

_FIRST_OPENTOFU = (1, 6)
_FIRST_UNINDENTED = (1, 8)
# The last patch of each minor that the engine has stopped releasing.
_LAST_OF_OPENTOFU = {(1, 6): 3, (1, 7): 10, (1, 8): 11, (1, 9): 4}
_LAST_OF_TERRAFORM = {
    (1, 6): 6, (1, 7): 5, (1, 8): 5, (1, 9): 8, (1, 10): 5, (1, 11): 4, (1, 12): 2, (1, 13): 5,
}  # fmt: skip
_BEYOND_OPENTOFU = (1, 14)  # when this was written, so any other evidence outweighs it


class Writer(Frozen):
    version: Version
    engine: Tool | None  # None where there is no evidence
    origin: Origin  # the file, or the place in a backend
    is_by_number: bool = False  # taken for Terraform only since no OpenTofu had its minor

    def may_be(self, engine: Tool) -> bool:
        return self.engine in (None, engine)

    def has_number(self, version: Version | None) -> bool:
        """A pre-release writes the number of the release that it leads to."""
        return version is not None and self.version in (version, version.core)

    def can_share_with(self, version: Version | None) -> bool:
        """Whether it could still read the state, were that version to write it."""
        if self.version.minor < TOLERANT_MINOR:
            return self.has_number(version)
        return version is not None and version.minor == self.version.minor

    def knowing(self, of_opentofu: Iterable[Version]) -> Writer:
        """Given releases of OpenTofu that are known to exist."""
        if self.is_by_number and any(each.minor == self.version.minor for each in of_opentofu):
            return Writer(self.version, None, self.origin)
        return self

    def __str__(self) -> str:
        return f"{self.engine or 'version'} {self.version}"


class Reading(Frozen):
    """What a look at one state gave."""

    condition: str
    writer: Writer | None = None
    error: TenvError | None = None
    backend: str = ""
    workspace: str = ""
    is_remote: bool = False
    doubt: str = ""  # where there seems to be none, why the root may have state even so
    is_empty: bool = False  # it has no resource and no output, as `init` makes one
    is_unindented: bool = False  # as OpenTofu writes it, or as a server may store it
    others: tuple[Writer, ...] = ()  # of the other workspaces, where a migration writes them all
    runs_remotely: bool = False  # the backend applies it, with a binary of its own

    @property
    def is_failure(self) -> bool:
        return self.condition == ERROR and self.backend not in LENIENT_KINDS

    @property
    def is_of_named_workspace(self) -> bool:
        return self.workspace not in ("", DEFAULT_WORKSPACE)

    @property
    def problem(self) -> str:
        """Why it gives no version."""
        if self.error:
            return self.error.problem
        if self.doubt:
            return f"there seems to be none, but {self.doubt}"
        return "it is encrypted" if self.condition == ENCRYPTED else "it names no version"

    @property
    def engine(self) -> Tool | None:
        """Only OpenTofu encrypts."""
        if self.condition == ENCRYPTED:
            return OPENTOFU
        return self.writer.engine if self.writer else None

    def has_layout_of(self, engine: Tool) -> bool:
        """Enough to bear out a guess, but not to name an engine: people reformat states too."""
        if self.writer is None or self.backend in REWRITING_KINDS:
            return False
        differ = self.writer.version.minor >= _FIRST_UNINDENTED
        return differ and self.is_unindented == (engine is OPENTOFU)


def only_engine(version: Version) -> Tool | None:
    """The engine that has a release of this number, where the other never will."""
    minor, patch = (version.numbers[0], version.numbers[1]), version.numbers[2]
    in_opentofu = minor >= _FIRST_OPENTOFU and patch <= _LAST_OF_OPENTOFU.get(minor, patch)
    in_terraform = patch <= _LAST_OF_TERRAFORM.get(minor, patch)
    if in_opentofu == in_terraform:
        return None
    return OPENTOFU if in_opentofu else TERRAFORM


def identify(version: Version, sign: Tool | None, origin: Origin) -> Writer:
    """`sign` is the engine that the content points to."""
    engine = only_engine(version) or sign
    if engine is None and version.minor >= _BEYOND_OPENTOFU:
        return Writer(version, TERRAFORM, origin, is_by_number=True)
    return Writer(version, engine, origin)
