"""Following a listing from page to page."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tenv import limits
from tenv.errors import TenvError


def names(page: Callable[[str], tuple[Iterable[str], object]]) -> list[str]:
    """`page(token)` gives its names, and the token of any next page. The first token is empty."""
    found: list[str] = []
    token = ""
    for _ in range(limits.LIST_PAGES):
        listed, following = page(token)
        found += listed
        if not following:
            return found
        token = str(following)
    raise TenvError(f"the list has more than {limits.LIST_PAGES} pages")
