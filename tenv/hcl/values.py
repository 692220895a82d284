"""The values of HCL's expressions, and how one kind converts to another.

A value is None, a bool, an int, a float, a str, a list, a Table, or one of the two kinds that stand
for what tenv knows only in part: Loose and Incomplete.
"""

from __future__ import annotations

from tenv import limits
from tenv.frozen import Frozen
from tenv.hcl.scanner import UnknownValueError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    Thunk = Callable[[], object]

HOLE = "${unknown}"

_CHARACTERS_A_STEP = 64
_EXACT_DIGITS = 15  # a float keeps this many
_SMALLEST_FRACTION = 1e-4  # Python writes a smaller one with an exponent


class EvaluationError(UnknownValueError):
    """Terragrunt fails here too, so `try` and `can` go on. Nothing else lets them."""


class Budget:
    """The work that expressions may still do."""

    def __init__(self) -> None:
        self._steps = limits.EXPRESSION_STEPS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise UnknownValueError("it takes too many steps")

    def spend_on(self, value: object) -> None:
        """Pay for one pass over a value."""
        if isinstance(value, str):
            self.spend(len(value) // _CHARACTERS_A_STEP)
        elif isinstance(value, Table):
            self.spend(len(value.members))
        elif isinstance(value, list):
            characters = sum(len(item) for item in value if isinstance(item, str))
            self.spend(len(value) + characters // _CHARACTERS_A_STEP)


class Loose(Frozen):
    """A number or a bool that HCL may have made a string, to give a collection one type."""

    value: bool | int | float


class Incomplete(Frozen):
    """A text with HOLE in the place of each part that is unknown."""

    text: str
    reason: str


class NestedList(list[object]):
    """A list of collections, which is no list of strings even when it is empty."""


class Table:
    """An object whose members are worked out when they are asked for."""

    def __init__(
        self, members: Mapping[str, Thunk], *, may_be_map: bool = False, has_more: bool = False
    ) -> None:
        """The members of a map have one type. With `has_more`, others exist that we cannot see."""
        self.members = members
        self.may_be_map = may_be_map
        self._has_more = has_more
        self._results: dict[str, object] = {}

    def names(self) -> list[str]:
        if self._has_more:
            raise UnknownValueError("it uses the whole of a file, of which tenv reads a part")
        return sorted(self.members)

    def has(self, name: str) -> bool:
        return name in self.members or name in self.names()

    def get(self, name: str) -> object:
        if name not in self._results:
            self._results[name] = UnknownValueError("it refers to itself")
            try:
                self._results[name] = self.members[name]()
            except UnknownValueError as unknown:
                self._results[name] = unknown
        result = self._results[name]
        if isinstance(result, UnknownValueError):
            # Terragrunt works this out beforehand, where the `try` that now asks cannot catch it.
            raise UnknownValueError(str(result))
        return result

    def optional(self, name: str) -> object:
        return self.get(name) if name in self.members else None

    def later(self, name: str) -> Thunk:
        return lambda: self.get(name)


def table_of(values: Mapping[str, object], **flags: bool) -> Table:
    return Table({name: constant(value) for name, value in values.items()}, **flags)


def constant(value: object) -> Thunk:
    return lambda: value


class Function:
    """What a function does, and a converter for each of its parameters."""

    def __init__(
        self,
        run: Callable[..., object],
        *parameters: Callable[[object], object],
        optional: int = 0,
        repeats: bool = False,
        takes_budget: bool = False,
    ) -> None:
        """The last `optional` parameters may be left out. With `repeats`, the last may repeat."""
        self.run = run
        self.takes_budget = takes_budget
        self._parameters = parameters
        self._least = len(parameters) - optional
        self._repeats = repeats

    def converted(self, name: str, arguments: list[object]) -> list[object]:
        extra = len(arguments) - len(self._parameters)
        if len(arguments) < self._least or (extra > 0 and not self._repeats):
            raise UnknownValueError(f"it gives {name}() the wrong number of arguments")
        converters = self._parameters + self._parameters[-1:] * extra
        return [convert(each) for convert, each in zip(converters, arguments, strict=False)]


def check_length(length: int) -> None:
    if length > limits.VALUE_CHARACTERS:
        raise UnknownValueError("its value is too long")


def string(text: str) -> str:
    """A text as HCL holds it."""
    check_length(len(text))
    if text.isascii():
        return text
    import unicodedata

    try:
        text.encode()
    except UnicodeError:
        raise UnknownValueError("it holds a character that is not Unicode") from None
    return unicodedata.normalize("NFC", text)


def number(text: str) -> int | float:
    """A number in decimal digits. HCL's have 512 bits, so only short ones are exact here."""
    whole, point, fraction = text.removeprefix("-").partition(".")
    if not (text.isascii() and whole.isdigit() and (fraction.isdigit() or not point)):
        if text.count(".") < 2 and not text.lower().strip("0123456789+-._epinf"):
            raise UnknownValueError("it spells a number in a way that tenv does not read")
        raise EvaluationError("it is not a number")
    value = float(text)
    is_short = len((whole + fraction.rstrip("0")).lstrip("0")) <= _EXACT_DIGITS
    is_zero = not text.strip("0.")  # and not HCL's -0
    if not is_short or (abs(value) < _SMALLEST_FRACTION and not is_zero):
        raise UnknownValueError("it has a number that tenv cannot hold exactly")
    return int(value) if value.is_integer() else value


def number_or_unknown(text: str) -> object:
    """So that one odd number does not hide all that stands around it."""
    try:
        return number(text)
    except UnknownValueError:
        return Incomplete(HOLE, "it has a number that tenv cannot hold exactly")


def as_is(value: object) -> object:
    return value


def known(value: object) -> object:
    """For where the kind of a value matters."""
    if isinstance(value, Incomplete):
        raise UnknownValueError(value.reason)
    if isinstance(value, Loose):
        raise UnknownValueError("it mixes kinds of value, which Terragrunt may turn into strings")
    return value


def mismatch(value: object, wanted: str) -> EvaluationError:
    known(value)
    return EvaluationError(f"it is not {wanted}")


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Loose):
        return as_text(value.value)
    if isinstance(value, bool | int | float):
        return str(value).lower()
    raise mismatch(value, "a string")


def as_bool(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, Loose) and isinstance(value.value, bool):
        return value.value
    if isinstance(value, str) and value in ("true", "1", "false", "0"):
        return value in ("true", "1")
    raise mismatch(value, "true or false")


def as_number(value: object) -> int | float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if isinstance(value, str | Loose):
        return number(as_text(value))
    raise mismatch(value, "a number")


def as_whole_number(value: object) -> int:
    found = as_number(value)
    if isinstance(found, float):
        raise UnknownValueError("it calculates with a fraction")
    return found


def as_list(value: object) -> list[object]:
    if isinstance(value, list):
        return value
    raise mismatch(value, "a list")


def as_texts(value: object) -> list[str]:
    if isinstance(value, NestedList):
        raise UnknownValueError("it takes a list of collections for one of strings")
    if None in as_list(value):  # functions differ on it, and so do their versions
        raise UnknownValueError("it has a null in a list of strings")
    return [as_text(item) for item in as_list(value)]


def as_table(value: object) -> Table:
    if isinstance(value, Table):
        return value
    raise mismatch(value, "an object")


def as_plain(budget: Budget, value: object) -> Any:
    """With every member worked out, and a dict for each Table."""
    budget.spend_on(value)
    if isinstance(value, Table):
        return {name: as_plain(budget, value.get(name)) for name in value.names()}
    if isinstance(value, list):
        return [as_plain(budget, item) for item in value]
    return known(value)


def loosened(budget: Budget, value: object) -> object:
    """What is certain of a value after HCL has converted it to a type that we do not know."""
    budget.spend_on(value)
    if isinstance(value, bool | int | float):
        return Loose(value)
    if isinstance(value, list):
        return [loosened(budget, item) for item in value]
    if isinstance(value, Table):
        return _LoosenedTable(budget, value)
    return value


class _LoosenedTable(Table):
    def __init__(self, budget: Budget, table: Table) -> None:
        super().__init__(table.members, may_be_map=True, has_more=table._has_more)
        self._budget = budget
        self._table = table

    def get(self, name: str) -> object:
        return loosened(self._budget, self._table.get(name))


def equal(left: object, right: object) -> bool:
    left, right = known(left), known(right)
    if isinstance(left, list) and isinstance(right, list):
        may_be_equal = len(left) == len(right)
    elif isinstance(left, Table) and isinstance(right, Table):
        may_be_equal = left.names() == right.names()
    else:
        return type(left) is type(right) and left == right
    if may_be_equal:  # in HCL a list never equals a tuple, and we do not tell them apart
        raise UnknownValueError("it compares two collections")
    return False
