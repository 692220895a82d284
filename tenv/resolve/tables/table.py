"""An ordered table of sources. The first row with an answer wins."""

from __future__ import annotations

from tenv.errors import TenvError
from tenv.resolve.reasons import GUESSED, OBSERVED, weaker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, Generic, Protocol, Self, TypeVar

    class _Case(Protocol):
        def uses(self, row: Row[Any, Any]) -> bool: ...

    class _Found(Protocol):
        @property
        def basis(self) -> str: ...
        def agrees_with(self, other: Self) -> bool: ...
        def replace(self, **changes: object) -> Self: ...

    Case = TypeVar("Case", bound=_Case)
    Found = TypeVar("Found", bound=_Found)
else:  # `typing` is too slow for the shim to import
    Case = Found = None
    Generic = {(Case, Found): object}

# Who may use a row. What `why`, `scan`, `state` and `check` show is the shims' answer.
SHIMS, LOCK, BOTH = "shims", "lock", "both"


class Row(Generic[Case, Found]):
    def __init__(
        self, title: str, basis: str, used_by: str, find: Callable[[Case], Found | None]
    ) -> None:
        self.title = title  # as in the manual
        self.basis = basis
        self.used_by = used_by
        self.find = find


class Table(Generic[Case, Found]):
    def __init__(self, *rows: Row[Case, Found]) -> None:
        self.rows = rows

    def below(self, find: Callable[[Case], Found | None]) -> Table[Case, Found]:
        """The rows that come after the one with that function."""
        return Table(*self.rows[[row.find for row in self.rows].index(find) + 1 :])

    def answer(self, case: Case) -> Found | None:
        for row in self.rows:
            if case.uses(row) and (found := row.find(case)):
                return self._graded(row, case, found)
        return None

    def answers(self, cases: list[Case]) -> Iterator[dict[Case, Found]]:
        """Row by row, the cases that it answers. So a row can go by what those above it settled."""
        for row in self.rows:
            tried = [(case, row.find(case)) for case in cases if case.uses(row)]
            answered = {case: self._graded(row, case, found) for case, found in tried if found}
            cases = [case for case in cases if case not in answered]
            if answered:
                yield answered

    def _graded(self, row: Row[Case, Found], case: Case, found: Found) -> Found:
        basis = weaker(row.basis, found.basis)
        if basis == OBSERVED and self.below(row.find)._contradicts(case, found):
            basis = GUESSED
        return found if basis == found.basis else found.replace(basis=basis)

    def _contradicts(self, case: Case, found: Found) -> bool:
        """Observations that disagree make a guess, unless a choice stands between them."""
        for row in self.rows:
            try:
                other = row.basis != GUESSED and case.uses(row) and row.find(case)
            except TenvError:  # the answer does not rest on this row
                continue
            if other:
                return row.basis == OBSERVED and not found.agrees_with(other)
        return False
