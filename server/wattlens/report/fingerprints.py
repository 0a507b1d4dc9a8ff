"""Names for a file's diagnostics that stay the same while the code around them changes."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from wattlens.advice.tuned_loops import token_digest
from wattlens.findings import Location
from wattlens.report.diagnostics import Diagnostic

_END_OF_LINE = 1 << 30


class Fingerprints:
    """No position, path, figure or macro's value goes into one. Changing what does needs a new version."""

    def __init__(self, text_at: Callable[[Location], str]) -> None:
        self._text_at = text_at
        self._seen: Counter[str] = Counter()

    def take(self, found: Diagnostic) -> str:
        """Diagnostics that are alike in all else are numbered in the order of the calls."""
        subject = _subject(found)
        tokens = token_digest(self._text_at(subject)) if subject else ""
        parts = f"{found.code}\0{found.owner}\0{tokens}"
        digest = hashlib.sha256(parts.encode(errors="surrogatepass")).hexdigest()[:16]
        self._seen[digest] += 1
        return f"{digest}:{self._seen[digest]}"


def _subject(found: Diagnostic) -> Location | None:
    """The whole loop; for anything else, the lines that it is on."""
    if loop := found.loop:
        return replace(loop.header, end_line=loop.end_line, end_column=loop.end_column)
    return found.place and replace(found.place, column=1, end_column=_END_OF_LINE)
