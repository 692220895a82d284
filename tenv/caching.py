"""Working a value out once for each object. `functools` is too slow for the shim to import."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from functools import cached_property
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])
    lazy = cached_property
else:

    class lazy:
        """As `functools.cached_property`."""

        def __init__(self, method):
            self._method = method

        def __get__(self, owner, _):
            value = vars(owner)[self._method.__name__] = self._method(owner)
            return value


def remembered(function: Function) -> Function:
    """Keeps each result in the `memo` of the function's first argument."""

    def recall(owner: Any, *arguments: object) -> object:
        key = (function, *arguments)
        if key not in owner.memo:
            owner.memo[key] = function(owner, *arguments)
        return owner.memo[key]

    return recall  # type: ignore[return-value]
