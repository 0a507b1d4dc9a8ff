"""Reads text as editors save it."""

import codecs
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    data = path.read_bytes()
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return normalise(data.decode(encoding, errors="replace"))
    try:
        return normalise(data.decode("utf-8"))
    except UnicodeDecodeError:
        return normalise(data.removeprefix(codecs.BOM_UTF8).decode("latin-1"))


def normalise(text: str) -> str:
    """Without a byte-order mark and with plain newlines. Lines and columns stay as an editor shows them."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
