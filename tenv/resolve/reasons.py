"""Why an engine or a version runs, and how far that can be trusted."""

from __future__ import annotations

from tenv.frozen import Frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.formats.text import Origin
    from tenv.project.requirements import Requirement
    from tenv.project.state.writers import Writer
    from tenv.version import Version

# An answer's basis. These words appear in JSON output.
CHOSEN = "chosen"  # somebody wrote it down for this root
OBSERVED = "observed"  # it is what really runs there today
GUESSED = "guessed"  # it is only our best idea

_STRONGEST_FIRST = (CHOSEN, OBSERVED, GUESSED)


def weaker(first: str, second: str) -> str:
    return max(first, second, key=_STRONGEST_FIRST.index)


class Reason(Frozen):
    """`str` gives a phrase for people. Code asks the attributes below, and never reads that."""

    origin: Origin | None = None

    source = ""  # its word in JSON output
    prevails = ""  # what `why` says of a request that lost to it
    names_engine = False  # whoever asked for the version asked for this tool too
    is_written = False  # it is a variable or a pin
    is_open = False  # it asks for no version, and leaves the choice to the limits
    is_unasked = False  # and there is not even a constraint

    @property
    def brief(self) -> str:
        """For a list of many roots: the same for all that one line can stand for."""
        return str(self)


class Declared(Reason):
    def __str__(self) -> str:
        return f"declared by {self.origin}"


class Inferred(Reason):
    evidence: str = ""
    summary: str = ""

    @property
    def brief(self) -> str:
        return f"from {self.summary or self.evidence}"

    def __str__(self) -> str:
        return f"inferred from {self.evidence}"


class Typed(Reason):
    source = "argument"
    names_engine = True

    def __str__(self) -> str:
        return "asked for on the command line"


class LeftToSystem(Reason):
    source = "setup"
    prevails = "the system's binary runs"
    names_engine = True

    def __str__(self) -> str:
        return "`tenv setup --only` left its shim out"


class Variable(Reason):
    source = "variable"
    prevails = "the variable comes first"
    names_engine = is_written = True

    def __str__(self) -> str:
        return f"set by {self.origin}"


class Pinned(Reason):
    source = "pin"
    prevails = "a nearer or stronger pin comes first"
    names_engine = is_written = True

    def __str__(self) -> str:
        return f"pinned by {self.origin}"


class Locked(Reason):
    source = "lock"
    prevails = "the lock settles the version"
    names_engine = True

    def __str__(self) -> str:
        return f"locked by {self.origin}"


class GuessedByLock(Locked):
    """Nobody chose it for this root, so the state is read before it is written."""


class Unconfirmed(GuessedByLock):
    def __str__(self) -> str:
        return f"locked by {self.origin}, unconfirmed"


class Borrowed(GuessedByLock):
    role: str = ""  # why that root's version serves

    def __str__(self) -> str:
        return f"this directory has no entry in the lock, and {self.origin} {self.role}"


class Default(Reason):
    source = "default"
    prevails = "another default comes first"

    def __str__(self) -> str:
        return f"your default, from {self.origin}"


class RanBefore(Reason):
    writer: Writer | None = None


class MadePlan(RanBefore):
    source = "plan"
    prevails = "the plan's maker comes first"

    def __str__(self) -> str:
        return f"{self.writer} made the plan {self.origin}"


class WroteState(RanBefore):
    source = "state"

    @property
    def brief(self) -> str:
        return "from its state"

    def __str__(self) -> str:
        return f"{self.writer} wrote {self.origin}"


class Constrained(Reason):
    constraints: tuple[Requirement, ...] = ()

    source = "constraints"
    is_open = True

    def __str__(self) -> str:
        first, *more = self.constraints
        return f"{first}" + (f", and {len(more)} more" if more else "")


class Unasked(Reason):
    prefers_path: bool = False
    near: Version | None = None

    source = "newest-installed"
    is_open = is_unasked = True

    def __str__(self) -> str:
        runs = "the newest installed one runs"
        if self.prefers_path:
            runs = "the one on PATH runs, or the newest installed"
        elif self.near:
            runs = f"the installed one nearest to {self.near} runs"
        return f"nothing asks for a version, so {runs}"
