"""What a pin, a variable or an argument can ask for."""

from __future__ import annotations

from tenv import limits
from tenv.errors import TenvError
from tenv.version import Constraint, Version

KEYWORDS = ("latest", "latest-stable", "latest-pre", "latest-allowed", "min-required", "system")


class Request:
    __slots__ = ("constraint", "exact", "pattern", "prefix", "text")

    def __init__(self, text: str) -> None:
        self.text = text = text.strip()
        self.exact = Version.release(text)
        self.prefix: Version | None = None
        self.constraint: Constraint | None = None
        self.pattern = ""
        if self.exact or self.is_keyword:
            return
        if len(text) > limits.REQUEST_CHARACTERS:
            raise TenvError(
                f"the request is longer than {limits.REQUEST_CHARACTERS} characters",
                "write a version such as 1.9.8",
            )
        partial = Version.parse(text)
        if text.startswith(("latest:", "min:")):
            from tenv import patterns

            self.pattern = patterns.checked(text.partition(":")[2])
        elif partial is None:
            self.constraint = Constraint.parse(text)
        elif partial.written < 3 and not partial.pre:
            self.prefix = partial
        if not (self.pattern or self.constraint or self.prefix):
            raise TenvError(f"'{text}' is not a version or a constraint", _advice(text))
        if self.constraint and len(self.constraint.terms) == 1:
            self.exact = self.constraint.exact

    @property
    def is_keyword(self) -> bool:
        return self.text in KEYWORDS

    @property
    def is_system(self) -> bool:
        return self.text == "system"

    @property
    def names_a_minor(self) -> bool:
        return bool(self.exact or (self.prefix and self.prefix.written == 2))

    @property
    def reads_project(self) -> bool:
        return self.text in ("latest-allowed", "min-required")

    @property
    def wants_lowest(self) -> bool:
        return self.text.startswith("min")

    @property
    def takes_prereleases(self) -> bool:
        if self.constraint:
            return self.constraint.names_prerelease
        return bool(self.exact or self.pattern) or self.text == "latest-pre"

    def filter(self, versions: list[Version]) -> list[Version]:
        if self.exact:
            return [version for version in versions if version == self.exact]
        if self.pattern:
            from tenv import patterns

            matching = patterns.matching(self.pattern, versions)
            return [version for version in matching if not version.pre] or matching
        if not self.takes_prereleases:
            versions = [version for version in versions if not version.pre]
        if self.constraint:
            return [version for version in versions if self.constraint.allows(version)]
        if self.prefix:
            wanted = self.prefix.numbers[: self.prefix.written]
            return [version for version in versions if version.numbers[: len(wanted)] == wanted]
        return versions

    def __str__(self) -> str:
        return str(self.exact or self.text)


def _advice(text: str) -> str:
    import difflib

    for near in difflib.get_close_matches(text.lower(), KEYWORDS, n=1):
        return f"did you mean {near}?"
    return "write one such as 1.9.8, 1.9, '~> 1.9.0' or latest"
