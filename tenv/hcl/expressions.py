"""Evaluating HCL's expressions. Nothing is run, and a value is Terragrunt's or there is none.

Only what is asked for is worked out, so the rest of a file can be beyond us. That may pass over an
error, but then Terragrunt stops before any engine runs. Within `try` and `can` an error changes the
value instead, so there evaluation is strict.
"""

from __future__ import annotations

from tenv.hcl import syntax as syntax
from tenv.hcl.scanner import Attribute, UnknownValueError
from tenv.hcl.values import (
    HOLE,
    Budget,
    EvaluationError,
    Incomplete,
    Table,
    as_bool,
    as_list,
    as_number,
    as_table,
    as_text,
    as_whole_number,
    check_length,
    constant,
    equal,
    known,
    loosened,
    mismatch,
    number,
    string,
    table_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tenv.hcl.values import Thunk


class Scope:
    """The names and functions that expressions can use: here, none."""

    def __init__(self, budget: Budget | None = None, *, is_strict: bool = False) -> None:
        self.budget = budget or Budget()
        self.is_strict = is_strict
        self._results: dict[
            bytes | int, object
        ] = {}  # so that to ask again spends none of the budget

    def name(self, name: str) -> object:
        raise UnknownValueError(f"it uses '{name}', which tenv cannot see")

    def call(self, function: str, arguments: list[object], *, is_strict: bool) -> object:
        raise UnknownValueError(f"it calls {function}(), which tenv does not run")

    def value(self, attribute: Attribute) -> object:
        key = attribute.source if isinstance(attribute.source, bytes) else id(attribute.source)
        if key not in self._results:
            self._results[key] = Evaluator(self, {}, is_strict=self.is_strict).later(
                attribute.source
            )()
        return self._results[key]

    def text(self, attribute: Attribute) -> str | None:
        value = self.value(attribute)
        return None if value is None else as_text(value)

    def table(self, attributes: list[Attribute], *, has_more: bool = False) -> Table:
        evaluator = Evaluator(self, {}, is_strict=self.is_strict)
        members = {each.name: evaluator.later(each.source) for each in attributes}
        return Table(members, has_more=has_more)


class FunctionScope(Scope):
    """With the functions that the engines and Terragrunt share."""

    def call(self, function: str, arguments: list[object], *, is_strict: bool) -> object:
        from tenv.hcl.functions import FUNCTIONS

        if found := FUNCTIONS.get(function):
            converted = found.converted(function, arguments)
            return found.run(*[self.budget, *converted] if found.takes_budget else converted)
        return super().call(function, arguments, is_strict=is_strict)


class Evaluator:
    def __init__(self, scope: Scope, names: Mapping[str, Thunk], *, is_strict: bool) -> None:
        """`names` are those of the loops around the expression, or a template's variables."""
        self._scope = scope
        self._budget = scope.budget
        self._names = names
        self._is_strict = is_strict

    def later(self, source: object) -> Thunk:
        """`source` is a parsed expression, or that of an Attribute."""

        def evaluate() -> object:
            try:
                return self._value(self._parsed(source))
            except RecursionError:
                raise UnknownValueError("it is nested too deeply") from None

        return evaluate

    def _parsed(self, source: object) -> syntax.Node:
        if isinstance(source, syntax.Node):
            return source
        if isinstance(source, bytes | str):
            self._budget.spend(len(source) // 4)
        if isinstance(source, bytes):
            return syntax.parse_expression(source.decode("utf-8", "replace"))
        if isinstance(source, str):
            return syntax.parse_template(source)
        if type(source) is list:
            return syntax.Tuple([self._parsed(each) for each in source])
        if isinstance(source, list):
            return syntax.Object([(self._parsed(k), self._parsed(v)) for k, v, _ in source])
        return syntax.Literal(number(str(source)) if type(source) is int else source)

    def _value(self, node: syntax.Node) -> object:
        self._budget.spend()
        match node:
            case syntax.Literal():
                return node.value
            case syntax.Name():
                thunk = self._names.get(node.name)
                return thunk() if thunk else self._scope.name(node.name)
            case syntax.Index():
                return self._index(node)
            case syntax.Template():
                return self._template(node)
            case syntax.Call():
                return self._try(node) if node.name in ("try", "can") else self._call(node)
            case syntax.Operation():
                return self._logic(node) if node.operator in ("&&", "||") else self._operation(node)
            case syntax.Conditional():
                return self._conditional(node)
            case syntax.Tuple():
                return [self._value(item) for item in node.items]
            case syntax.Object():
                return self._object(node)
        assert isinstance(node, syntax.For)
        return self._for(node)

    def _index(self, node: syntax.Index) -> object:
        collection, key = self._value(node.collection), self._value(node.key)
        if isinstance(collection, Table):
            if collection.has(name := as_text(key)):
                return collection.get(name)
        elif not isinstance(collection, list):
            raise mismatch(collection, "a list or an object")
        elif 0 <= (index := as_whole_number(key)) < len(collection):
            return collection[index]
        # A key that was worked out may hold a secret.
        shown = f"member '{key}'" if isinstance(node.key, syntax.Literal) else "such member"
        raise EvaluationError(f"it has no {shown}")

    def _template(self, node: syntax.Template) -> object:
        texts, reasons = [], []
        length = 0
        for part in node.parts:
            try:
                value = self._value(part)
            except UnknownValueError as unknown:
                if self._is_strict or isinstance(unknown, EvaluationError):
                    raise
                value = Incomplete(HOLE, str(unknown))
            if isinstance(value, Incomplete) and not self._is_strict:
                reasons.append(value.reason)
                value = value.text
            texts.append(as_text(value))
            length += len(texts[-1])
            check_length(length)
        text = string("".join(texts))
        self._budget.spend_on(text)
        return Incomplete(text, reasons[0]) if reasons else text

    def _object(self, node: syntax.Object) -> Table:
        members = [(as_text(self._value(key)), value) for key, value in node.members]
        if self._is_strict:
            return table_of({name: self._value(value) for name, value in members})
        return Table({name: self.later(value) for name, value in members})

    def _call(self, node: syntax.Call) -> object:
        arguments = [self._value(argument) for argument in node.arguments]
        if node.expands_last:
            arguments += as_list(arguments.pop())
        for argument in arguments:
            self._budget.spend_on(argument)
        result = self._scope.call(node.name, arguments, is_strict=self._is_strict)
        self._budget.spend_on(result)
        return string(result) if isinstance(result, str) else result

    def _try(self, node: syntax.Call) -> object:
        is_can = node.name == "can"
        if node.expands_last or (is_can and len(node.arguments) != 1):
            raise UnknownValueError(f"it gives {node.name}() the wrong number of arguments")
        for argument in node.arguments:
            result = self._value_or_error(argument)
            if is_can:
                return not isinstance(result, EvaluationError)
            if not isinstance(result, EvaluationError):
                return result
        raise EvaluationError("every argument of try() fails")

    def _value_or_error(self, node: syntax.Node) -> object:
        try:
            return Evaluator(self._scope, self._names, is_strict=True)._value(node)
        except EvaluationError as error:
            return error

    def _logic(self, node: syntax.Operation) -> bool:
        deciding = node.operator == "||"
        try:
            left = as_bool(self._value(node.operands[0]))
            if left is deciding and not self._is_strict:
                return left
            right = as_bool(self._value(node.operands[1]))
        except EvaluationError:
            # Newer versions of HCL forgive an error on one side, and older ones do not.
            raise UnknownValueError(f"one side of its {node.operator} fails") from None
        return left if left is deciding else right

    def _operation(self, node: syntax.Operation) -> object:
        values = [self._value(operand) for operand in node.operands]
        for value in values:
            self._budget.spend_on(value)
        match node.operator:
            case "==" | "!=":
                return equal(*values) is (node.operator == "==")
            case "!":
                return not as_bool(values[0])
            case "negate":
                return number(str(-as_number(values[0]) or "-0"))
            case "<" | ">=":
                return (as_number(values[0]) < as_number(values[1])) is (node.operator == "<")
            case ">" | "<=":
                return (as_number(values[0]) > as_number(values[1])) is (node.operator == ">")
            case syntax.SPLAT:
                if known(values[0]) is None:  # an error or not, by the type of the null
                    raise UnknownValueError("it takes every item of null")
                return values[0] if isinstance(values[0], list) else values
        return _calculated(node.operator, *map(as_whole_number, values))

    def _conditional(self, node: syntax.Conditional) -> object:
        """HCL converts the chosen value to a type that the other would fit too."""
        chosen, other = node.then, node.otherwise
        if not as_bool(self._value(node.condition)):
            chosen, other = other, chosen
        value = self._value(chosen)
        if _is_null(chosen) or _is_null(other):
            return value
        if isinstance(value, str | Incomplete) and not self._is_strict:
            return value
        try:
            rival = self._value_or_error(other)
        except UnknownValueError:
            if self._is_strict:
                raise
            return loosened(self._budget, value)
        if isinstance(rival, EvaluationError) and isinstance(other, syntax.Call | syntax.Index):
            return value  # these have no type when they fail
        kinds = {type(value), type(rival)}
        if kinds in ({str}, {bool}) or kinds <= {int, float}:
            return value
        if str in kinds and kinds <= {str, bool, int, float}:
            return as_text(value)
        if self._is_strict:
            raise UnknownValueError("its two results may differ in type")
        return loosened(self._budget, value)

    def _for(self, node: syntax.For) -> object:
        collection = self._value(node.collection)
        self._budget.spend_on(collection)
        pairs: list[tuple[object, Thunk]]
        if isinstance(collection, list):
            pairs = list(enumerate(map(constant, collection)))
        else:
            table = as_table(collection)
            pairs = [(name, table.later(name)) for name in table.names()]
        items: list[object] = []
        groups: dict[str, list[object]] = {}
        for key, value in pairs:
            names = {**self._names, node.key_name: constant(key), node.value_name: value}
            inner = Evaluator(self._scope, names, is_strict=self._is_strict)
            if node.condition and not as_bool(inner._value(node.condition)):
                continue
            group = groups.setdefault(as_text(inner._value(node.key)), []) if node.key else items
            group.append(inner._value(node.value))
        if self._is_strict and not pairs and (node.condition or node.value_name == syntax.SPLAT):
            raise UnknownValueError("its loop is empty, and HCL checks its types all the same")
        if node.key is None:
            return items
        if node.groups:
            return table_of(groups)
        if any(len(group) > 1 for group in groups.values()):
            raise EvaluationError("its loop gives one key twice")
        return table_of({key: group[0] for key, group in groups.items()})


def _is_null(node: syntax.Node) -> bool:
    return isinstance(node, syntax.Literal) and node.value is None


def _calculated(operator: str, left: int, right: int) -> int | float:
    if operator in "+-":
        result = left + right if operator == "+" else left - right
    elif left < 0 or right < 0:  # HCL has a negative zero, and its own rule for a remainder
        raise UnknownValueError("it multiplies or divides a negative number")
    elif operator == "*":
        result = left * right
    elif right == 0 or (operator == "/" and left % right):
        raise UnknownValueError("its division has no whole result")
    else:
        result = left // right if operator == "/" else left % right
    return number(str(result))
