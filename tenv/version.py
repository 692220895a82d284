"""Versions and constraints by the rules of hashicorp/go-version."""

from __future__ import annotations

_DIGITS = "0123456789"
_LABEL = frozenset(_DIGITS + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-~")
_OPERATORS = ("~>", ">=", "<=", "!=", ">", "<", "=")
_LONGEST = 100


def _is_label(text: str) -> bool:
    return all(part and _LABEL.issuperset(part) for part in text.split("."))


class Version:
    __slots__ = ("_key", "numbers", "pre", "written")

    def __init__(self, *numbers: int, pre: str = "") -> None:
        self.written = len(numbers)  # `~> 1.6` and `~> 1.6.0` differ by this alone
        self.numbers = numbers + (0,) * (3 - len(numbers))
        self.pre = pre
        labels = [(0, int(p), "") if p.isdigit() else (1, 0, p) for p in pre.split(".") if p]
        extra = list(numbers[3:])
        while extra and not extra[-1]:
            extra.pop()
        self._key = (self.numbers[:3], tuple(extra), not pre, tuple(labels))

    @staticmethod
    def parse(text: str) -> Version | None:
        """Anything that may stand in a constraint, `1.6` included."""
        body, plus, metadata = text.removeprefix("v").partition("+")
        rest = body.lstrip(_DIGITS + ".")
        parts = body[: len(body) - len(rest)].split(".")
        pre = rest.removeprefix("-")
        if len(text) > _LONGEST or not all(parts):
            return None
        if (rest and not _is_label(pre)) or (plus and not _is_label(metadata)):
            return None
        return Version(*map(int, parts), pre=pre)

    @staticmethod
    def release(text: str) -> Version | None:
        """A whole version as vendors publish it. Its text is safe as a file name."""
        version = Version.parse(text)
        if version and version.written == 3 and str(version) == text.removeprefix("v"):
            return version
        return None

    @property
    def minor(self) -> tuple[int, ...]:
        """The major and the minor number."""
        return self.numbers[:2]

    @property
    def core(self) -> Version:
        return Version(*self.numbers) if self.pre else self

    def __str__(self) -> str:
        return ".".join(map(str, self.numbers)) + (f"-{self.pre}" if self.pre else "")

    def __repr__(self) -> str:
        return f"Version({str(self)!r})"

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version) and self._key == other._key

    def __lt__(self, other: Version) -> bool:
        return self._key < other._key

    def __le__(self, other: Version) -> bool:
        return self._key <= other._key


class Constraint:
    """Comma-separated comparisons, all of which must hold."""

    __slots__ = ("terms", "text")

    def __init__(self, text: str, terms: list[tuple[str, Version]]) -> None:
        self.text = text
        self.terms = terms

    @staticmethod
    def parse(text: str) -> Constraint | None:
        terms = []
        for written in text.split(","):
            term = written.strip()
            operator = next((sign for sign in _OPERATORS if term.startswith(sign)), "")
            bound = Version.parse(term[len(operator) :].lstrip())
            if bound is None:
                return None
            terms.append((operator or "=", bound))
        return Constraint(text.strip(), terms)

    def allows(self, version: Version, *, any_prerelease: bool = False) -> bool:
        return all(_holds(sign, bound, version, any_prerelease) for sign, bound in self.terms)

    @property
    def names_prerelease(self) -> bool:
        return any(bound.pre for _, bound in self.terms)

    @property
    def exact(self) -> Version | None:
        return next((b for sign, b in self.terms if sign == "=" and len(b.numbers) == 3), None)

    def __str__(self) -> str:
        return self.text


def _holds(operator: str, bound: Version, version: Version, any_prerelease: bool) -> bool:
    if operator == "=":
        return version == bound
    if operator == "!=":
        return version != bound
    if version.pre and not any_prerelease and not (bound.pre and bound.core == version.core):
        return False
    if operator == "~>":
        fixed = bound.written - 1
        return (
            (bool(version.pre) or not bound.pre)
            and bound <= version
            and version.numbers[:fixed] == bound.numbers[:fixed]
        )
    if version == bound:
        return operator in (">=", "<=")
    return (bound < version) == (operator[0] == ">")


def nearest(wanted: Version, versions: list[Version]) -> Version | None:
    """The one that a mistyped version most likely meant."""
    import difflib

    series = [v for v in versions if v.numbers[:2] == wanted.numbers[:2] and not v.pre]
    others = {str(version): version for version in sorted(series or versions) if version != wanted}
    close = difflib.get_close_matches(str(wanted), others, n=1)
    return others[close[0]] if close else None
