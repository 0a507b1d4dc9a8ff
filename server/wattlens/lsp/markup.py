"""Keeps the user's text (names, paths, messages) from being read as markup."""

import re
from collections.abc import Iterable, Sequence

from lsprotocol import types

# What starts emphasis, code, links, HTML, entities, table cells, maths, icons and bare addresses.
_SPECIAL = re.compile(r"[\\`*_\[\]<>&|~$#@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")


def plain_label(text: str) -> str:
    """For lens titles and messages, where VS Code reads `$(icon)` and `[label](link)` but no escapes."""
    return re.sub(r"([$\]])\(", "\\1\u200b(", _one_line(text))


def _one_line(text: str) -> str:
    return " ".join(text.split())


class PlainText:
    """`text`, `strong`, `code` and `link` take raw text; `items` and `table` take what those return."""

    kind = types.MarkupKind.PlainText

    def text(self, raw: str) -> str:
        return _one_line(raw)

    def strong(self, raw: str) -> str:
        return self.text(raw)

    def code(self, raw: str) -> str:
        return self.text(raw)

    def link(self, raw: str, uri: str) -> str:
        return self.text(raw)

    def items(self, items: Iterable[str]) -> str:
        return "\n".join(f"- {item}" for item in items)

    def table(self, rows: Sequence[Sequence[str]]) -> str:
        return "\n".join(f"{name}: {', '.join(filter(None, cells))}" for name, *cells in rows)


class Markdown(PlainText):
    kind = types.MarkupKind.Markdown

    def text(self, raw: str) -> str:
        return _SPECIAL.sub(r"\\\g<0>", _one_line(raw))

    def strong(self, raw: str) -> str:
        return f"**{self.text(raw)}**"

    def code(self, raw: str) -> str:
        return self.text(raw) if "`" in raw else f"`{_one_line(raw)}`"

    def link(self, raw: str, uri: str) -> str:
        destination = re.sub(r"[\s<>()\\]", lambda match: f"%{ord(match[0]):02X}", uri)
        return f"[{self.text(raw)}]({destination})"

    def table(self, rows: Sequence[Sequence[str]]) -> str:
        """The first row is the heading. Figures, in every column but the first, go to the right."""
        (corner, *titles), *body = rows
        heading = [corner, *(f"&emsp;&emsp;{title}" for title in titles)]  # Hovers give cells no padding.
        alignment = [":--", *["--:"] * len(titles)]
        return "\n".join(f"| {' | '.join(row)} |" for row in (heading, alignment, *body))
