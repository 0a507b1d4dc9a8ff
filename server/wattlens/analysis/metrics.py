"""Size, complexity and Halstead measures of a fragment of C-like text.

lizard splits the text and does the Halstead arithmetic. Its function parser is not used: a loop
is no function, and the parser reports nothing for text whose braces do not match yet.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

# lizard's own list mixes in other languages' keywords, such as `in` and `var`, which name data in C.
_KEYWORDS = frozenset(
    """
    auto bool break case catch char class const const_cast constexpr continue decltype default delete do
    double dynamic_cast else enum extern float for goto if inline int long namespace new operator register
    reinterpret_cast restrict return short signed sizeof static static_cast struct switch template throw
    try typedef typename union unsigned using void volatile while __restrict __restrict__
    __constant__ __device__ __forceinline__ __global__ __host__ __shared__
    __constant __global __kernel __local __private
    """.split()  # noqa: SIM905
)
_DECISIONS = ("if", "for", "while", "case", "catch", "&&", "||", "?")
_CONTROL_STATEMENTS = ("if", "for", "while", "switch")

# Extends lizard's token pattern: a comment that is still being typed runs to the end of the text.
_UNCLOSED_COMMENT = r"|/\*.*"


@dataclass(frozen=True)
class CodeMetrics:
    """Comments, blank lines and preprocessor directives count for nothing."""

    lines: int
    statements: int
    """Those ended by a semicolon, and each `if`, `for`, `while` and `switch`."""
    complexity: int
    """Cyclomatic: one more than the number of decisions."""
    distinct_operators: int
    total_operators: int
    length: int
    """N, the number of tokens."""
    volume: float
    """N·log2 n, for n distinct tokens."""
    difficulty: float
    """Half the distinct operators, times the mean number of uses of an operand."""

    @property
    def effort(self) -> float:
        return self.difficulty * self.volume


def measure_code(text: str) -> CodeMetrics:
    """The metrics of any text, whether or not it parses."""
    # Importing lizard takes 0.1 s, which a file without loops should not pay.
    from lizard_ext.lizardhalstead import HalsteadMetrics

    located = list(_code_tokens(text))
    tokens = [token for _, token in located]
    counts = Counter(tokens)
    operators = Counter({token: count for token, count in counts.items() if _is_operator(token)})
    halstead = HalsteadMetrics(operators, counts - operators)
    return CodeMetrics(
        lines=len({line for line, _ in located}),
        statements=_count_terminators(tokens) + sum(counts[word] for word in _CONTROL_STATEMENTS),
        complexity=1 + sum(counts[word] for word in _DECISIONS),
        distinct_operators=halstead.distinct_operators,
        total_operators=halstead.total_operators,
        length=halstead.length,
        volume=halstead.volume,
        difficulty=halstead.difficulty,
    )


def count_code_lines(text: str) -> int:
    """`measure_code(text).lines`, for less work."""
    return len({line for line, _ in _code_tokens(text)})


def _code_tokens(text: str) -> Iterator[tuple[int, str]]:
    """Each token of code, with the index of the line where it starts."""
    from lizard_languages.clike import CLikeReader

    line = 0
    # lizard knows a line continuation only before a bare line feed.
    for token in CLikeReader.generate_tokens(text.replace("\r\n", "\n"), _UNCLOSED_COMMENT):
        if not (token.isspace() or token.startswith(("//", "/*", "#", "\\"))):
            yield line, token
        line += token.count("\n")


def _is_operator(token: str) -> bool:
    is_name_or_literal = token[-1].isalnum() or token[-1] in "_\"'" or token[0].isdigit()
    return token in _KEYWORDS or not is_name_or_literal


def _count_terminators(tokens: list[str]) -> int:
    """Semicolons, but for those in the header of a `for`."""
    open_brackets: list[str] = []
    count = 0
    for token in tokens:
        if token in ("(", "{"):
            open_brackets.append(token)
        elif token in (")", "}"):
            del open_brackets[-1:]
        elif token == ";" and open_brackets[-1:] != ["("]:
            count += 1
    return count
