"""Reads text as editors save it."""

import codecs
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def read_text(path: Path) -> str:
    return normalise(decoded(path.read_bytes())[0])


def decoded(data: bytes) -> tuple[str, str]:
    """The text, with any byte-order mark and its own line ends, and its encoding."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace"), encoding
    try:
        return data.decode("utf-8"), "utf-8"
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("latin-1"), "latin-1"


def normalise(text: str) -> str:
    """Without a byte-order mark and with plain newlines. Lines and columns stay as an editor shows them."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
