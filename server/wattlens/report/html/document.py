"""Puts the page, its data and the plotting library into one file that may load nothing else."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from importlib.util import find_spec
from pathlib import Path

from wattlens.errors import InputError
from wattlens.report.decisions import Json

_PAGE = Path(__file__).with_name("page")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_STYLE_ID = re.compile(r'getElementById\("([0-9a-f]{64})"\)')


def render_html(report: Json) -> str:
    """Only ASCII, so that it survives any encoding of standard output."""
    library, script = _ascii(_plotting_library()), _ascii(_joined("offline.js", set()))
    style = "".join((_PAGE / name).read_text(encoding="ascii") for name in ("offline.css", "view.css"))
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none'; "
        f"script-src {_digest(library)} {_digest(script)}; style-src {_digest(style)}"
    )
    # The library adds a style sheet for maps, which the policy would refuse, unless it finds its id taken.
    taken = "".join(f'<template id="{name}"></template>' for name in _STYLE_ID.findall(library))
    data = json.dumps(report, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>wattlens: offload candidates</title>
<style id="plotly.js-style-global" class="no-inline-styles">{style}</style>
{taken}
</head>
<body>
<main><noscript>This report needs JavaScript. It loads nothing from a network.</noscript></main>
<script type="application/json" id="report">{data}</script>
<script>{library}</script>
<script type="module">{script}</script>
</body>
</html>"""


def _plotting_library() -> str:
    """The package `plotly` is a dependency only for this file, and is never imported."""
    package = find_spec("plotly")
    path = Path(package.origin).parent / "package_data/plotly.min.js" if package and package.origin else None
    if path is None or not path.is_file():
        raise InputError("--format html needs the plotting library: pip install plotly")
    return path.read_text(encoding="utf-8")


def _joined(name: str, taken: set[str]) -> str:
    """A module, after those that it imports. They become one, so their top-level names must all differ."""
    if name in taken:
        return ""
    taken.add(name)
    text = (_PAGE / name).read_text(encoding="utf-8")
    return "".join(_joined(other, taken) for other in _IMPORT.findall(text)) + _IMPORT.sub("", text)


def _ascii(script: str) -> str:
    """The escapes mean the same in a string, a name and a regular expression."""

    def escaped(match: re.Match[str]) -> str:
        return json.dumps(match[0])[1:-1]

    return re.sub(r"<(?=/script|!--)", r"\\x3c", re.sub(r"[^\0-\x7f]+", escaped, script), flags=re.IGNORECASE)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
