"""The catalogue's entries as SARIF's rules."""

import re
from typing import Any

from wattlens.report import catalogue

_WARNINGS = ("openmp-race", "stale-tuning")
_LINK = re.compile(r"\[([^\[\]]+)\]\(([\w-]+\.md)?(?:#[\w-]+)?\)")
_MARKS = re.compile(r"```\w*\n?|`|\*\*")


def rules() -> list[dict[str, Any]]:
    """All of them, whatever was found."""
    return [_rule(code, entry.markdown) for code, entry in catalogue.entries().items()]


def _rule(code: str, markdown: str) -> dict[str, Any]:
    markdown = _LINK.sub(_in_words, markdown)
    text = re.sub(r"\n{3,}", "\n\n", _MARKS.sub("", markdown))
    meaning = text.partition("\n\n")[0]
    is_warning = code in _WARNINGS
    return {
        "id": code,
        "name": code.title().replace("-", ""),
        "shortDescription": {"text": re.split(r"(?<=\.) (?=[A-Z])", meaning)[0]},
        "fullDescription": {"text": meaning},
        "help": {"text": text, "markdown": markdown},
        "defaultConfiguration": {"level": "warning" if is_warning else "note"},
        "properties": {"problem.severity": "warning" if is_warning else "recommendation"},
    }


def _in_words(link: re.Match[str]) -> str:
    """The manual has no address that a report's reader could follow."""
    words, page = link.groups()
    if page is None:
        return str(words)
    return f"wattlens's docs/{page}" if words == page else f"{words} (wattlens's docs/{page})"
