"""npm's ranges, which setup actions take. A test holds this to npm's own `semver`."""

from __future__ import annotations

import re

from tenv import limits
from tenv.version import Constraint, Version

_Term = tuple[str, Version]

_PART = r"(0|[1-9]\d{0,14}|[xX*])"
_LABEL = r"(?:0|[1-9]\d*|\d*[A-Za-z-][A-Za-z\d-]*)"
_PARTIAL = re.compile(
    rf"v?{_PART}(?:\.{_PART}(?:\.{_PART}(?:-({_LABEL}(?:\.{_LABEL})*))?(?:\+[\w.-]+)?)?)?",
    re.ASCII,
)
_SIGN = r"~>?|\^|[<>]=?|="
_SPACE_AFTER_SIGN = re.compile(rf"({_SIGN}) ")
_COMPARISON = re.compile(rf"({_SIGN}|)(.*)")
_BETWEEN = re.compile(r"(\S+) - (\S+)")

_NOTHING = ("<", Version(0, 0, 0))


class Range:
    """Alternatives, each of comparisons that must all hold."""

    def __init__(self, text: str, alternatives: list[list[_Term]]) -> None:
        self._text = text
        self._alternatives = [Constraint(text, terms) for terms in alternatives]
        self.exact = self._alternatives[0].exact if list(map(len, alternatives)) == [1] else None

    def filter(self, versions: list[Version]) -> list[Version]:
        return [v for v in versions if any(_allows(each, v) for each in self._alternatives)]

    def __str__(self) -> str:
        return str(self.exact or self._text)


def range_of(text: str) -> Range | None:
    text = " ".join(text.split())
    if len(text) > limits.REQUEST_CHARACTERS:
        return None
    try:
        alternatives = [_terms(written.strip()) for written in text.split("||")]
    except ValueError:
        return None
    return Range(text, alternatives if all(alternatives) else [[]])


def _allows(alternative: Constraint, version: Version) -> bool:
    """A pre-release fits only where one of the same version is named."""
    if version.pre and not any(b.pre and b.core == version.core for _, b in alternative.terms):
        return False
    return alternative.allows(version, any_prerelease=True)


def _terms(written: str) -> list[_Term]:
    if ends := _BETWEEN.fullmatch(written):
        return _comparisons(">=", ends[1]) + _comparisons("<=", ends[2])
    words = _SPACE_AFTER_SIGN.sub(r"\1", written).split()
    return [term for word in words for term in _comparisons(*_COMPARISON.findall(word)[0])]


def _comparisons(sign: str, partial: str) -> list[_Term]:
    match = _PARTIAL.fullmatch(partial)
    if match is None:
        raise ValueError(partial)
    numbers: list[int] = []
    for part in match.groups("x")[:3]:
        if not part.isdigit():
            break
        numbers.append(int(part))
    if not numbers:
        return [_NOTHING] if sign in ("<", ">") else []
    is_whole = len(numbers) == 3
    lowest = Version(*[*numbers, 0, 0][:3], pre=(match[4] or "") if is_whole else "")
    if sign == "^":
        numbers = numbers[: next((n + 1 for n, each in enumerate(numbers) if each), 3)]
    elif sign.startswith("~"):
        numbers = numbers[:2]
    elif is_whole or sign == ">=":
        return [(sign or "=", lowest)]
    beyond = Version(*[*numbers[:-1], numbers[-1] + 1, 0, 0][:3])
    if sign == ">":
        return [(">=", beyond)]
    if sign == "<":
        return [_before(lowest)]
    return [_before(beyond)] if sign == "<=" else [(">=", lowest), _before(beyond)]


def _before(version: Version) -> _Term:
    """Before its pre-releases too."""
    return ("<", Version(*version.numbers, pre="0"))
