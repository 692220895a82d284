"""A parser for HCL's expressions and templates. It evaluates nothing, and does without `re`."""

from __future__ import annotations

from tenv import limits
from tenv.frozen import Frozen
from tenv.hcl.scanner import UnknownValueError
from tenv.hcl.values import number, number_or_unknown, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_KEYWORDS = {"true": True, "false": False, "null": None}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_UNICODE_ESCAPES = {"u": 4, "U": 8}
_PRECEDENCE = {"||": 1, "&&": 2, "==": 3, "!=": 3, "<=": 4, ">=": 4, "<": 4, ">": 4}
_PRECEDENCE |= {"+": 5, "-": 5, "*": 6, "/": 6, "%": 6}
_DIGITS = frozenset("0123456789")
SPLAT = "[*]"


class Node(Frozen):
    """An expression."""


class Literal(Node):
    value: object


class Name(Node):
    name: str


class Index(Node):
    """Both `a[b]` and `a.b`."""

    collection: Node
    key: Node


class Call(Node):
    name: str
    arguments: list[Node]
    expands_last: bool = False


class Operation(Node):
    operator: str
    operands: list[Node]


class Conditional(Node):
    condition: Node
    then: Node
    otherwise: Node


class Tuple(Node):
    items: list[Node]


class Object(Node):
    members: list[tuple[Node, Node]]


class For(Node):
    key_name: str
    value_name: str
    collection: Node
    value: Node
    key: Node | None = None  # where it makes an object
    condition: Node | None = None
    groups: bool = False


class Template(Node):
    parts: list[Node]


class _Directive(Frozen):
    """A `%{ ... }` in a template."""

    word: str
    subject: Node = Literal(None)
    names: tuple[str, str] = ("", "")


def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    node = parser.expression()
    return node if parser.is_done() else _give_up()


def parse_template(text: str) -> Node:
    return _assembled(_Parser(text).pieces(""))


def _give_up() -> NoReturn:
    raise UnknownValueError("it uses syntax that tenv does not evaluate")


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > limits.EXPRESSION_CHARACTERS:
            raise UnknownValueError("it is too long")
        self._text = text
        self._at = 0
        self._lines_matter = [False]  # for each bracket that is open: they end an object's members

    def is_done(self) -> bool:
        return not self._peek()

    def _peek(self, length: int = 1) -> str:
        """What comes after any blanks and comments."""
        text = self._text
        while char := text[self._at : self._at + 1]:
            if char in " \t\r" or (char == "\n" and not self._lines_matter[-1]):
                self._at += 1
            elif char == "#" or text.startswith("//", self._at):
                self._at = self._line_end()
            elif text.startswith("/*", self._at):
                end = text.find("*/", self._at + 2)
                self._at = end + 2 if end >= 0 else _give_up()
            else:
                break
        return text[self._at : self._at + length]

    def _line_end(self) -> int:
        end = self._text.find("\n", self._at)
        return len(self._text) if end < 0 else end

    def _take_here(self, token: str) -> bool:
        if not self._text.startswith(token, self._at):
            return False
        self._at += len(token)
        return True

    def _take(self, token: str) -> bool:
        self._peek()
        return self._take_here(token)

    def _expect(self, token: str) -> None:
        if not self._take(token):
            _give_up()

    def _name(self) -> str:
        """The name that comes next, if any."""
        first = self._peek()
        text, start = self._text, self._at
        if first.isalpha() or first == "_":
            end = start + 1
            while end < len(text) and (text[end].isalnum() or text[end] in "_-"):
                end += 1
            self._at = end
        return text[start : self._at]

    def _take_word(self, word: str) -> bool:
        start = self._at
        if self._name() == word:
            return True
        self._at = start
        return False

    def _digits(self) -> str:
        start = self._at
        while self._text[self._at : self._at + 1] in _DIGITS:
            self._at += 1
        return self._text[start : self._at]

    def _open(self) -> None:
        if len(self._lines_matter) > limits.EXPRESSION_DEPTH:
            raise UnknownValueError("it is nested too deeply")
        self._lines_matter.append(False)

    def _close(self, closer: str) -> None:
        self._expect(closer)
        self._lines_matter.pop()

    def _enclosed(self, closer: str) -> Node:
        self._open()
        node = self.expression()
        self._close(closer)
        return node

    def expression(self) -> Node:
        condition = self._operation(1)
        if not self._take("?"):
            return condition
        then = self.expression()
        self._expect(":")
        return Conditional(condition, then, self.expression())

    def _operation(self, weakest: int) -> Node:
        node = self._operand()
        while True:
            coming = self._peek(2)
            operator = coming if coming in _PRECEDENCE else coming[:1]
            if _PRECEDENCE.get(operator, 0) < weakest:
                return node
            self._at += len(operator)
            node = Operation(operator, [node, self._operation(_PRECEDENCE[operator] + 1)])

    def _operand(self) -> Node:
        if self._take("!"):
            return Operation("!", [self._operand()])
        if self._take("-"):
            return Operation("negate", [self._operand()])
        return self._traversal(self._term())

    def _traversal(self, node: Node) -> Node:
        while self._peek() in (".", "[") and self._peek(3) != "...":
            if self._take(SPLAT):
                return For("", SPLAT, Operation(SPLAT, [node]), self._traversal(Name(SPLAT)))
            if self._take("["):
                node = Index(node, self._enclosed("]"))
            else:
                self._at += 1
                digits = self._digits()
                key = number(digits) if digits else self._name() or _give_up()
                node = Index(node, Literal(key))
        return node

    def _term(self) -> Node:
        if self._take('"'):
            return _assembled(self.pieces('"'))
        if self._take("<<"):
            return self._heredoc()
        if self._take("("):
            return self._enclosed(")")
        if self._take("["):
            return self._tuple()
        if self._take("{"):
            return self._object()
        if digits := self._digits():
            if self._text[self._at + 1 : self._at + 2] in _DIGITS and self._take_here("."):
                digits += "." + self._digits()
            return Literal(number_or_unknown(digits))
        name = self._name() or _give_up()
        if self._take("("):
            self._open()
            arguments = self._items(")")
            call = Call(name, arguments, self._take("..."))
            self._close(")")
            return call
        return Literal(_KEYWORDS[name]) if name in _KEYWORDS else Name(name)

    def _items(self, closer: str) -> list[Node]:
        items = []
        while self._peek() != closer:
            items.append(self.expression())
            if not self._take(","):
                break
        return items

    def _tuple(self) -> Node:
        self._open()
        node = self._for(has_keys=False) if self._take_word("for") else Tuple(self._items("]"))
        self._close("]")
        return node

    def _object(self) -> Node:
        self._open()
        node = self._for(has_keys=True) if self._take_word("for") else self._members()
        self._close("}")
        return node

    def _members(self) -> Node:
        members = []
        while self._peek() != "}":
            self._lines_matter[-1] = True
            key = self._key()
            if not self._take("="):
                self._expect(":")
            members.append((key, self.expression()))
            if not self._take(",") and self._peek() not in ("\n", "}"):
                _give_up()
            self._lines_matter[-1] = False
        return Object(members)

    def _key(self) -> Node:
        start = self._at
        name = self._name()
        if name and self._peek() != "(":
            return Literal(string(name))
        self._at = start
        return self.expression()

    def _loop_names(self) -> tuple[str, str]:
        first = self._name() or _give_up()
        names = (first, self._name() or _give_up()) if self._take(",") else ("", first)
        return names if self._take_word("in") else _give_up()

    def _for(self, *, has_keys: bool) -> Node:
        names = self._loop_names()
        collection = self.expression()
        self._expect(":")
        key = None
        if has_keys:
            key = self.expression()
            self._expect("=>")
        value = self.expression()
        groups = has_keys and self._take("...")
        condition = self.expression() if self._take_word("if") else None
        return For(*names, collection, value, key, condition, groups)

    def _heredoc(self) -> Node:
        is_indented = self._take_here("-")
        marker = self._name()
        end = self._line_end()
        if not marker or self._text[self._at : end].strip() or end == len(self._text):
            _give_up()
        self._at = end + 1
        pieces = self.pieces(marker)
        return Template(_parts(_without_indent(pieces) if is_indented else pieces))

    def pieces(self, closer: str) -> list[str | Node | _Directive]:
        """Read a template up to a quote, a heredoc's marker or the end. No text spans lines."""
        pieces: list[str | Node | _Directive] = []
        strips_next = False
        while not self._ends_template(closer):
            if not (self._take_here("${") or self._take_here("%{")):
                text = self._literal(is_quoted=closer == '"')
                pieces.append(text.lstrip() if strips_next else text)
                strips_next = False
                continue
            is_directive = self._text[self._at - 2] == "%"
            if self._take_here("~") and pieces and isinstance(pieces[-1], str):
                pieces[-1] = pieces[-1].rstrip()
            self._open()
            pieces.append(self._directive() if is_directive else self.expression())
            strips_next = self._take("~")
            self._close("}")
        return pieces

    def _ends_template(self, closer: str) -> bool:
        if self._at == len(self._text):
            return not closer or _give_up()
        if closer == '"':
            return self._take_here(closer)
        if closer and self._text[self._at - 1] == "\n":
            end = self._line_end()
            if self._text[self._at : end].strip() == closer:
                self._at = end
                return True
        return False

    def _literal(self, *, is_quoted: bool) -> str:
        text = self._text
        found = []
        while (char := text[self._at : self._at + 1]) and not (is_quoted and char == '"'):
            if char in "$%":
                if text.startswith("{", self._at + 1):
                    break
                if text.startswith(("$$${", "%%%{", "$${~", "%%{~"), self._at):
                    _give_up()
                if self._take_here(f"{char}{char}{{"):
                    found.append(char + "{")
                    continue
            self._at += 1
            found.append(self._escaped() if is_quoted and char == "\\" else char)
            if char == "\n":
                return _give_up() if is_quoted else "".join(found)
        return "".join(found)

    def _escaped(self) -> str:
        letter = self._text[self._at : self._at + 1]
        start = self._at + 1
        self._at = start + _UNICODE_ESCAPES.get(letter, 0)
        try:
            return _ESCAPES.get(letter) or chr(int(self._text[start : self._at], 16))
        except (ValueError, OverflowError):
            _give_up()

    def _directive(self) -> _Directive:
        word = self._name()
        if word == "for":
            names = self._loop_names()
            return _Directive(word, self.expression(), names)
        return _Directive(word, self.expression()) if word == "if" else _Directive(word)


def _without_indent(pieces: list[str | Node | _Directive]) -> list[str | Node | _Directive]:
    """Take from each line of a `<<-` heredoc the indent that all share. Blank lines stay."""
    indents = {}
    starts_line = True
    for index, piece in enumerate(pieces):
        text = piece if isinstance(piece, str) else ""
        if starts_line and not (text.isspace() and text.endswith("\n")):
            indents[index] = len(text) - len(text.lstrip())
        starts_line = text.endswith("\n")
    shared = min(indents.values(), default=0)
    return [
        piece[shared:] if isinstance(piece, str) and index in indents else piece
        for index, piece in enumerate(pieces)
    ]


def _assembled(pieces: list[str | Node | _Directive]) -> Node:
    """A template that is one interpolation has that value, of whatever kind."""
    if len(pieces) == 1 and isinstance(pieces[0], Node):
        return pieces[0]
    parts = _parts(pieces)
    return parts[0] if len(pieces) == 1 else Template(parts)


def _parts(pieces: list[str | Node | _Directive]) -> list[Node]:
    remaining = pieces[::-1]
    parts, closer = _parts_until_closer(remaining)
    return _give_up() if closer else parts


def _parts_until_closer(remaining: list[str | Node | _Directive]) -> tuple[list[Node], str]:
    parts: list[Node] = []
    while remaining:
        piece = remaining.pop()
        if isinstance(piece, str):
            parts.append(Literal(string(piece)))
        elif isinstance(piece, Node):
            parts.append(piece)
        elif piece.word in ("if", "for"):
            parts.append(_directed(piece, remaining))
        else:
            return parts, piece.word or _give_up()
    return parts, ""


def _directed(directive: _Directive, remaining: list[str | Node | _Directive]) -> Node:
    body, closer = _parts_until_closer(remaining)
    otherwise: list[Node] = []
    if (directive.word, closer) == ("if", "else"):
        otherwise, closer = _parts_until_closer(remaining)
    if closer != f"end{directive.word}":
        _give_up()
    if directive.word == "if":
        return Conditional(directive.subject, Template(body), Template(otherwise))
    return Call("join", [Literal(""), For(*directive.names, directive.subject, Template(body))])
