"""A constraint that a project states, and how its tool enforces it."""

from __future__ import annotations

from tenv.formats.text import FileError, Origin
from tenv.version import Constraint, Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenv.hcl.scanner import Attribute


class Requirement:
    def __init__(self, name: str, text: str, origin: Origin, *, by_core: bool = False) -> None:
        constraint = Constraint.parse(text)
        if constraint is None:
            # Anything else may have come from the environment, and be a secret.
            shown = f" '{text[:60]}'" if not text.strip("0123456789.,<>=!~^*|vx ") else ""
            raise FileError(
                origin,
                f"{name}{shown} is not a version constraint",
                "write one such as '>= 1.6, < 2.0'",
            )
        self.name = name
        self.constraint = constraint
        self.origin = origin
        self.by_core = by_core  # the tool drops its own pre-release label before it compares
        self.any_prerelease = False
        self.refused_from: Version | None = None  # these take the constraint for an error
        self.applies_from: Version | None = None  # earlier versions never see it
        self.ignored_from: Version | None = None  # we choose by it, but these do not enforce it

    def allows(self, version: Version) -> bool:
        core = version.core
        if self.applies_from and core < self.applies_from:
            return True
        if self.refused_from and core >= self.refused_from:
            return False
        compared = core if self.by_core else version
        return self.constraint.allows(compared, any_prerelease=self.any_prerelease)

    def rejects(self, version: Version) -> bool:
        """Whether the tool itself would refuse to run."""
        ignored = self.ignored_from and version.core >= self.ignored_from
        return not ignored and not self.allows(version)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Requirement) and self._as_written == other._as_written

    def __hash__(self) -> int:
        return hash(self._as_written)

    @property
    def _as_written(self) -> tuple[str, str, Origin]:
        return self.name, self.constraint.text, self.origin

    def __str__(self) -> str:
        fault = ", where a pre-release is not allowed" if self.refused_from else ""
        return f'{self.name} "{self.constraint}" at {self.origin}{fault}'


class Requirements:
    """All that a directory demands of one tool."""

    def __init__(self) -> None:
        self.known: list[Requirement] = []
        self.unknown: list[str] = []  # constraints that could not be evaluated
        self.unfollowed: list[str] = []  # sources that could not be; most are remote

    def add(self, other: Requirements) -> None:
        self.known += other.known
        self.unknown += other.unknown
        self.unfollowed += other.unfollowed


def constant(attribute: Attribute) -> str | None:
    """The text of an attribute that can refer to nothing else; None for `null`."""
    literal = attribute.literal()
    if literal is not None:
        return literal
    from tenv.hcl.expressions import Scope

    return Scope().text(attribute)
