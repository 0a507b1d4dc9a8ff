"""A loop's text as the CNN reads it, the same in training and at run time.

Keywords and maths functions are tokens, each name is one symbol, and the rest is characters. Nothing
that renaming or reformatting can change is left: names are numbered by first appearance, white space,
comments and directives are dropped, and every loop or branch has braces around its body.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from itertools import islice

SEQUENCE_LENGTH = 500
PADDING = 0

# Words that are keywords in C++ alone but common names in C, such as `new` and `class`, count as names.
_STATEMENT_WORDS = "for while do if else switch case default break continue return goto sizeof"
_TYPE_WORDS = "auto bool char const double enum float int long short signed static struct unsigned void"
_TYPE_ALIASES = {
    "char": "int8_t uint8_t",
    "short": "int16_t uint16_t",
    "int": "int32_t uint32_t",
    "long": "int64_t uint64_t size_t ssize_t ptrdiff_t",
}
_MATHS = (
    "abs acos asin atan atan2 cbrt ceil cos cosh erf erfc exp exp2 floor fma fmod hypot log log10 log2 "
    "max min pow round rsqrt sin sinh sqrt tan tanh"
)
_CHARACTERS = "0123456789.ef+-*/%=<>!&|^~?:;,()[]{}\"'"

# How many names of each kind are told apart; later ones share the last symbol.
_NAME_KINDS = {"counter": 8, "array": 8, "scalar": 16, "member": 6, "function": 2}

VOCABULARY = (
    "<padding>",
    "<other>",
    *_CHARACTERS,
    *_STATEMENT_WORDS.split(),
    *_TYPE_WORDS.split(),
    *(name + suffix for name in _MATHS.split() for suffix in ("", "f")),
    *(f"<{kind}{number}>" for kind, count in _NAME_KINDS.items() for number in range(count)),
)
VOCABULARY_DIGEST = hashlib.sha256(" ".join(VOCABULARY).encode()).hexdigest()[:16]
"""Kept in a model's metadata, since a model is of no use with another vocabulary."""

_IDS = {symbol: index for index, symbol in enumerate(VOCABULARY)}
_TYPES = {word: word for word in _TYPE_WORDS.split()} | {
    alias: word for word, aliases in _TYPE_ALIASES.items() for alias in aliases.split()
}
_KEYWORDS = _TYPES | {word: word for word in _STATEMENT_WORDS.split()}
_FUNCTIONS = {name + suffix: name + suffix for name in _MATHS.split() for suffix in ("", "f")} | {
    f"f{name}{suffix}": name + suffix for name in ("abs", "min", "max") for suffix in ("", "f")
}
_DROPPED = frozenset(("", "register", "restrict", "volatile", "__restrict", "__restrict__"))

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING = r'"(?:\\.|[^"\\\n])*"?'
_LEXEME = re.compile(
    rf"""(?:\s+ | {_COMMENT} | \#(?:{_COMMENT}|{_STRING}|[^\n])* | _Pragma\s*\(\s*{_STRING}\s*\) | std\s*::)*
    ( {_STRING} | '(?:\\.|[^'\\\n])*'? | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | [\w$]+ | -- | -> | :: | . | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_CONTINUATION = re.compile(r"\\\r?\n")

# Every lexeme but a brace gives a symbol, so text beyond these limits is past the end of the sequence.
_MAX_LEXEMES = 2 * SEQUENCE_LENGTH
_MAX_NESTING = 128
_END = ""


def encode(source: str) -> list[int]:
    """Exactly SEQUENCE_LENGTH indices into VOCABULARY: cut at the end, or filled with PADDING."""
    ids = [_IDS[symbol] for symbol in tokenize(source)]
    return ids + [PADDING] * (SEQUENCE_LENGTH - len(ids))


def tokenize(source: str) -> list[str]:
    """The first SEQUENCE_LENGTH symbols of any text, half-typed code included."""
    found = (match[1] for match in _LEXEME.finditer(_CONTINUATION.sub("", source)))
    lexemes = list(islice((lexeme for lexeme in found if lexeme not in _DROPPED), _MAX_LEXEMES))
    return _Reader(lexemes).read()[:SEQUENCE_LENGTH]


def _is_name(lexeme: str) -> bool:
    return (lexeme[:1].isalpha() or lexeme[:1] in ("_", "$")) and lexeme not in _KEYWORDS


class _Reader:
    """Follows statements just far enough to know where bodies end and which variable a name means."""

    def __init__(self, lexemes: list[str]) -> None:
        self._lexemes = [*lexemes, _END]  # so that looking back from the start also finds nothing
        self._position = 0
        self._symbols: list[str] = []
        # A name maps to None from its declaration until its first use shows what kind it is.
        self._scopes: list[dict[str, str | None]] = [{}]
        self._members_and_functions: dict[tuple[str, str], str] = {}
        self._names_seen: Counter[str] = Counter()
        self._loop_depth = 0

    def read(self) -> list[str]:
        while self._peek() != _END:
            if not self._skip("}"):
                self._statement()
        return self._symbols

    def _peek(self, ahead: int = 0) -> str:
        try:
            return self._lexemes[self._position + ahead]
        except IndexError:
            return _END

    def _skip(self, lexeme: str) -> bool:
        if self._peek() != lexeme:
            return False
        self._position += 1
        return True

    def _statement(self) -> None:
        if len(self._symbols) >= SEQUENCE_LENGTH or len(self._scopes) > _MAX_NESTING:
            self._position = len(self._lexemes)
        first = self._peek()
        if self._skip("{"):
            self._scopes.append({})
            while self._peek() != _END and not self._skip("}"):
                self._statement()
            self._scopes.pop()
        elif first in ("for", "while", "if", "switch", "do"):
            self._controlled(first)
        elif first in ("case", "default") or (_is_name(first) and self._peek(1) == ":"):
            self._label()
        else:
            self._clause()

    def _label(self) -> None:
        while (lexeme := self._peek()) != _END:
            self._emit()
            if lexeme == ":":
                break

    def _controlled(self, keyword: str) -> None:
        is_loop = keyword in ("for", "while", "do")
        self._scopes.append({})
        self._emit()
        if keyword != "do" and self._peek() == "(":
            self._header(keyword)
        self._loop_depth += is_loop
        self._body()
        self._loop_depth -= is_loop
        if keyword == "if" and self._peek() == "else":
            self._emit()
            self._body()
        elif keyword == "do" and self._peek() == "while":
            self._clause()
        self._scopes.pop()

    def _header(self, keyword: str) -> None:
        self._emit()
        if keyword == "for":
            self._bind_counter()
        while self._peek() not in (_END, "}") and self._clause() != ")":
            pass

    def _bind_counter(self) -> None:
        """A counter is named after its loop's depth, whether or not a sibling loop uses the same name."""
        ahead = 0
        while self._peek(ahead) not in (_END, "=", ":", ";", ")"):
            ahead += 1
        if self._peek(ahead) in ("=", ":") and _is_name(self._peek(ahead - 1)):
            self._scopes[-1][self._peek(ahead - 1)] = _name_symbol("counter", self._loop_depth)

    def _body(self) -> None:
        self._symbols.append("{")
        self._statement()
        self._symbols.append("}")

    def _clause(self) -> str:
        """An expression or a declaration, up to its `;` or the `)` of a header. Returns what ended it."""
        declares = expects_name = self._starts_declaration()
        nesting = 0
        while (lexeme := self._peek()) != _END and not (lexeme == "}" and nesting == 0):
            if expects_name and _is_name(lexeme) and self._peek(1) in ("=", ",", ";", "[", ":", "{"):
                self._scopes[-1].setdefault(lexeme, None)
                expects_name = False
            self._emit()
            if nesting == 0 and lexeme in (";", ")"):
                break
            if lexeme in "([{":
                nesting += 1
            elif lexeme in ")]}":
                nesting = max(nesting - 1, 0)
            elif nesting == 0 and lexeme in ",=":
                expects_name = declares and lexeme == ","
        return lexeme

    def _starts_declaration(self) -> bool:
        if self._peek() in _TYPES:
            return True
        ahead = 1
        while self._peek(ahead) in ("*", "&", "const"):
            ahead += 1
        # `pixel p` and `pixel *p = …` declare; `a * b < n` does not.
        return (
            _is_name(self._peek())
            and _is_name(self._peek(ahead))
            and (ahead == 1 or (self._peek(ahead + 1) == "=" and self._peek(ahead + 2) != "="))
        )

    def _emit(self) -> None:
        lexeme = self._peek()
        if lexeme in _KEYWORDS:
            self._symbols.append(_KEYWORDS[lexeme])
        elif _is_name(lexeme):
            self._symbols.append(self._name(lexeme))
        elif lexeme[0] in "\"'":
            self._symbols.append(lexeme[0])
        else:
            self._symbols.extend(c if c in _IDS else "<other>" for c in lexeme.lower() if c != "'")
        self._position += 1

    def _name(self, name: str) -> str:
        if self._peek(-1) in (".", "->"):
            return self._member_or_function("member", name)
        if self._peek(1) == "(":
            return _FUNCTIONS.get(name) or self._member_or_function("function", name)
        scope = next((scope for scope in reversed(self._scopes) if name in scope), self._scopes[0])
        symbol = scope.get(name)
        if symbol is None:
            symbol = scope[name] = self._next_symbol("array" if self._peek(1) == "[" else "scalar")
        return symbol

    def _member_or_function(self, kind: str, name: str) -> str:
        if (kind, name) not in self._members_and_functions:
            self._members_and_functions[kind, name] = self._next_symbol(kind)
        return self._members_and_functions[kind, name]

    def _next_symbol(self, kind: str) -> str:
        self._names_seen[kind] += 1
        return _name_symbol(kind, self._names_seen[kind] - 1)


def _name_symbol(kind: str, number: int) -> str:
    return f"<{kind}{min(number, _NAME_KINDS[kind] - 1)}>"
