"""The user's own text of a function, with some stretches replaced: comments, layout and macros stay."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator

from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Node, Span
from wattlens.port.macros import KeptMacros, MacroTable
from wattlens.source.lexer import CHARACTER, STRING, TOKEN
from wattlens.source.source_map import SourceMap, Stretch

Edit = tuple[Span, str]
STEP = "    "
# Stands for a statement that is left out, until its line has been removed.
REMOVED = "\0"

_PARENTHESIS = re.compile(rf"[()]|{STRING}|{CHARACTER}")
_DIRECTIVE = re.compile(r"^[ \t]*#", re.MULTILINE)
_REMOVED_LINE = re.compile(
    rf"^[ \t]*(?:{REMOVED}[ \t]*)+(?://.*|/\*(?:(?!\*/).)*\*/[ \t]*)?(?:\n|\Z)", re.MULTILINE
)
_KEYWORDS = ("if", "for", "while", "switch", "return", "else", "do", "case")


class Text:
    """Spans count from `start` in a file's expanded text."""

    def __init__(
        self,
        source_map: SourceMap,
        start: int,
        macros: KeptMacros,
        table: MacroTable,
        respell: Callable[[str], str] = str,
    ) -> None:
        self._original, self._expanded = source_map.original, "".join(source_map.pieces)
        self._stretches = source_map.stretches()
        self._starts = [stretch.start for stretch in self._stretches]
        self._start, self._macros, self._table, self.respell = start, macros, table, respell
        self.kept_uses: dict[str, str] = {}
        """The macro uses that were kept, with their expansions."""

    @staticmethod
    def without_macros(text: str, respell: Callable[[str], str] = str) -> Text:
        source_map = SourceMap("", text)
        source_map.add(text, 0)
        return Text(source_map, 0, KeptMacros(), {}, respell)

    def expanded(self, span: Span) -> str:
        return self._expanded[self._start + span[0] : self._start + span[1]]

    def span_of(self, node: Node) -> Span:
        """With the parentheses that an expression opens or closes: its own span runs from operand to operand."""
        start, end = (self._start + offset for offset in node.span)
        depth = least = 0
        for match in _PARENTHESIS.finditer(self._expanded, start, end) if isinstance(node, Expr) else ():
            depth += (match[0] == "(") - (match[0] == ")")
            least = min(least, depth)
        for _ in range(-least):
            start = self._expanded.rindex("(", 0, start)
        for _ in range(depth - least):
            end = self._expanded.index(")", end) + 1
        return start - self._start, end - self._start

    def guarded(self, written: str, span: Span) -> str:
        """An expression's text, in parentheses if a macro makes it look tighter than it binds."""
        if not any(use in written for use in self.kept_uses) or grouped(written) != written:
            return written
        expanded = self.expanded(span).strip()
        return written if grouped(expanded) == expanded or expanded.startswith("{") else f"({written})"

    def indent(self, span: Span) -> str:
        """That of the line where it starts."""
        line = self._line_before(span).expandtabs()
        return line[: len(line) - len(line.lstrip())]

    def starts_a_line(self, span: Span) -> bool:
        return not self._line_before(span).strip() and not self.expanded((span[0] - 1, span[0])).strip()

    def _line_before(self, span: Span) -> str:
        at = self._start + span[0]
        stretch = self._stretches[bisect_right(self._starts, at) - 1]
        offset = stretch.first + (0 if stretch.is_macro else at - stretch.start)
        return self._original[self._original.rfind("\n", 0, offset) + 1 : offset]

    def write(self, span: Span, edits: Iterable[Edit] = ()) -> str:
        parts, at = [], span[0]
        for (first, last), replacement in sorted(edits, key=lambda edit: edit[0]):
            parts += [self._between(at, first), replacement]
            at = max(at, last)
        return "".join((*parts, self._between(at, span[1])))

    def _between(self, start: int, end: int) -> str:
        start, end = self._start + start, self._start + end
        text, before = "", None
        for stretch in self._stretches[max(0, bisect_right(self._starts, start) - 1) :]:
            if stretch.start >= end or start >= end:
                break
            if before and before.last < stretch.first:
                # A directive or dead code lay here.
                text = text.removesuffix("\n")
            piece = self._piece(stretch, max(start, stretch.start), min(end, stretch.end))
            would_join = (stretch.is_macro or (before and before.is_macro)) and _would_join(text, piece)
            text += " " + piece if would_join else piece
            before = stretch
        return self.respell(text)

    def _piece(self, stretch: Stretch, start: int, end: int) -> str:
        expanded = self._expanded[start:end]
        if not stretch.is_macro:
            written = self._original[
                stretch.first + start - stretch.start : stretch.first + end - stretch.start
            ]
            return expanded if _DIRECTIVE.search(written) else written
        whole, use = self._expanded[stretch.start : stretch.end], self._original[stretch.first : stretch.last]
        if expanded.strip() == whole.strip() and self._macros.keep(use, whole, self._table):
            self.kept_uses[use] = _tidy(whole)
            return use
        before, after = (
            self._expanded[stretch.start : start].strip(),
            self._expanded[end : stretch.end].strip(),
        )
        return _tidy(expanded, has_before=bool(before), has_after=bool(after))


def _would_join(left: str, right: str) -> bool:
    pair = left[-1:] + right[:1]
    return len(pair) == 2 and (pair in ("//", "/*") or TOKEN.fullmatch(pair) is not None)


def _tokens(text: str) -> list[str]:
    return [match[0] for match in TOKEN.finditer(text)]


def _tidy(expansion: str, has_before: bool = False, has_after: bool = False) -> str:
    """A macro's tokens, spaced as people write them."""
    tokens = ["x"] * has_before + _tokens(expansion) + ["x"] * has_after
    text = ""
    for before, token in zip(["(", *tokens], tokens, strict=False):
        is_applied = (
            token in ("(", "[", "++", "--") and before not in _KEYWORDS and re.search(r"[\w)\]]$", before)
        )
        is_tight = before in ("(", "[", ".", "->", "!", "~") or token in (")", "]", ",", ";", ".", "->")
        text += token if is_tight or is_applied else " " + token
    return text[has_before : len(text) - has_after]


def laid_out(text: str, first_indent: str, new_indent: str) -> str:
    """Moves text that began at one indentation to another, and drops the lines of what was left out."""
    lines = _REMOVED_LINE.sub("", first_indent + text).replace(REMOVED, "").expandtabs().split("\n")
    moved = (line[min(len(first_indent), len(line) - len(line.lstrip())) :] for line in lines)
    joined = "\n".join(new_indent + line.rstrip() if line.strip() else "" for line in moved)
    return re.sub(r"\n{3,}", "\n\n", joined).strip("\n")


def indented(lines: Iterable[str], by: str = STEP) -> list[str]:
    return [by + line if line else line for text in lines for line in text.split("\n")]


def listed(opening: str, items: list[str], closing: str, width: int = 100) -> str:
    """A call or a signature, wrapped under its first item."""
    lines, margin = [opening], " " * (len(opening) if len(opening) <= width // 2 else 2 * len(STEP))
    for position, item in enumerate(items):
        item += closing if position == len(items) - 1 else ","
        if len(lines[-1]) + len(item) >= width and (position or len(margin) < len(opening)):
            lines.append(margin + item)
        else:
            lines[-1] += f" {item}" if position else item
    return "\n".join(lines) + ("" if items else closing)


class Rewriter:
    """Writes nodes as the user did, but for those that `rewrite` gives other text."""

    def __init__(self, text: Text) -> None:
        self.text = text

    def rewrite(self, node: Node) -> str | None:
        """An expression's new text must be able to stand wherever the old one did."""
        raise NotImplementedError

    def render(self, node: Node) -> str:
        rewritten = self.rewrite(node)
        return self.kept(node) if rewritten is None else rewritten

    def kept(self, node: Node) -> str:
        span = self.text.span_of(node)
        text = self.text.write(span, self.edits(*ir.children(node))).strip(" ")
        if isinstance(node, ir.Sequence) and not text.startswith("("):
            return f"({text})"
        return self.text.guarded(text, span) if isinstance(node, Expr) else text

    def edits(self, *nodes: Node | None) -> Iterator[Edit]:
        for node in nodes:
            if node is None:
                continue
            rewritten, span = self.rewrite(node), self.text.span_of(node)
            if rewritten is None:
                yield from self.edits(*ir.children(node))
            elif _tokens(rewritten) != _tokens(self.text.respell(self.text.expanded(span))):
                before, after = (
                    self.text.expanded((max(0, span[0] - 9), span[0])),
                    self.text.expanded((span[1], span[1] + 9)),
                )
                is_enclosed = before.rstrip().endswith(("(", "[", ",", " =")) and after.lstrip().startswith(
                    (")", "]", ",", ";")
                )
                yield span, ungrouped(rewritten) if is_enclosed and isinstance(node, Expr) else rewritten

    def shown(self, node: Node) -> str:
        """For a message."""
        return " ".join(self.text.expanded(self.text.span_of(node)).split())[:60]

    def operand(self, node: Expr) -> str:
        return grouped(self.render(node))

    def inside(self, body: ir.Stmt, indent: str) -> str:
        """A body's statements and comments, without its braces, at an indentation."""
        if not self.text.expanded(body.span).startswith("{"):
            return laid_out(self.render(body), self.text.indent(body.span), indent)
        text = self.text.write((body.span[0] + 1, body.span[1] - 1), self.edits(*ir.children(body)))
        first, _, rest = text.partition("\n")
        start = next(iter(ir.children(body)), None) or body
        parts = (
            laid_out(first.strip(), "", indent),
            laid_out("\n" + rest, self.text.indent(start.span), indent),
        )
        return "\n".join(filter(None, parts))


def grouped(expression: str) -> str:
    """In parentheses, unless it binds as tightly as a name."""
    depth = 0
    for match in TOKEN.finditer(expression):
        token = match[0]
        is_operator = not re.match(r"[\w.(\[\"']|->", token) or token == "sizeof"
        is_cast = (
            depth == 0 and re.match(r"[\w(]", token) and expression[: match.start()].rstrip().endswith(")")
        )
        if depth == 0 and (is_operator or is_cast):
            return f"({expression})"
        depth += (token in "([") - (token in ")]")
    return expression


def ungrouped(expression: str) -> str:
    """Without the parentheses around all of it, for where any expression can stand."""
    if not expression.startswith("(") or expression.startswith("({"):
        return expression
    depth = 0
    for match in TOKEN.finditer(expression):
        depth += (match[0] == "(") - (match[0] == ")")
        if (depth == 0 and match.end() < len(expression)) or (depth == 1 and match[0] == ","):
            return expression
    return ungrouped(expression[1:-1])
