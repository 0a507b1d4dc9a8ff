"""The soak's documents, and random edits to them.

Each starts with three loops that no random edit touches. Their dependences' distances are the document's
version, the header's and the settings', so every result says how old it is.
"""

from __future__ import annotations

import re
from pathlib import Path
from random import Random

from lsprotocol import types

ROOT = Path(__file__).resolve().parents[1]
HEADER = "soak.h"
STAMPS = ("text", "header", "settings")

_LANGUAGES = {".c": "c", ".cpp": "cpp", ".cu": "cuda-cpp", ".cl": "opencl"}
_STAMP = re.compile(r"of (text|header|settings)_stamp that an earlier iteration wrote \(distance (\d+)\)")
_TOKEN = re.compile(r"[A-Za-z_]\w*|\d[\w.]*|[-+*/<>=!]=?")
_MOST_GROWTH = 3000
_LINES = [
    "// wattlens: ignore",
    "// wattlens: n=4096, w=64",
    "// wattlens: pure helper",
    "#pragma omp parallel for",
    "#define float double",
    "#undef float",
    "#if 0",
    "#endif",
    "typedef float real;",
    "float helper(float);",
    "void scale(int n, float *y) { for (int i = 0; i < n; i++) y[i] = 0.5 * helper(y[i]) + shared(y[i]); }",
    "void twice(int n, float *y) { scale(n, y); scale(64, y + 1); }",
    "float helper(float x) { return x * x; }",
    "static int calls; float helper(float x) { return x + calls++; }",
]
_KEYS = [*"{}()[];,*&=+-<\"'\\#. \t0in_é😀", "\n", "/*", "*/", "//", "/*😀*/", "for (", "break;"]


def sources() -> list[Path]:
    folders = (ROOT / "examples", ROOT / "benchmarks/programs")
    return sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in _LANGUAGES)


def header_text(revision: int) -> str:
    body = "return x;" if revision % 2 else "static float last; return last += x;"
    return f"#define HEADER_STAMP {revision}\nstatic float shared(float x) {{ {body} }}\n"


def stamps_in(result: object) -> dict[str, int]:
    """Of lenses, a hover or diagnostics."""
    return {name: int(value) for name, value in _STAMP.findall(repr(result).replace("\\", ""))}


def _stamp_line(name: str, value: object) -> str:
    array = f"{name}_stamp"
    loop = f"for (int i = {value}; i < n; i++) {array}[i] = {array}[i - {value}];"
    # A size that an edit states for the whole file could make it tiny, and so quiet.
    return f"void {name}_age(int n, float *{array}) {{ /* wattlens: n=9000000 */ {loop} }}"


class Buffer:
    FIRST_LOOP = types.Position(1, _stamp_line("text", 0).index("for ("))

    def __init__(self, uri: str, source: Path, version: int, random: Random) -> None:
        self.uri, self.version, self.language = uri, version, _LANGUAGES[source.suffix]
        self.id = types.TextDocumentIdentifier(uri)
        self.is_loud = self.language != "opencl"
        """Loops in OpenCL get no lens or diagnostic, so only their hovers have stamps."""
        self._random = random
        self._line_end = random.choice(["\n", "\n", "\r\n"])
        self._original = source.read_text(encoding="utf-8")
        if random.random() < 0.2:
            # A long file is shown in parts.
            self._original = self._original.replace("\n}\n", "\n}\n" + "\n" * 400, 1)
        self._body = self._original
        self._undo: list[tuple[int, int, str]] = []

    @property
    def text(self) -> str:
        return (self._stamps() + self._body).replace("\n", self._line_end)

    def somewhere(self) -> types.Position:
        """Mostly on a loop."""
        loops = [match.start() for match in re.finditer(r"\bfor\b", self._body)]
        return self._position(self._random.choice([*loops, self._random.randint(0, len(self._body))]))

    def actions_at(self, place: types.Position) -> types.CodeActionParams:
        return types.CodeActionParams(self.id, types.Range(place, place), types.CodeActionContext([]))

    def edit(self, version: int) -> types.DidChangeTextDocumentParams:
        self.version = version
        start, end, new = self._choose()
        place = types.Range(self._position(start), self._position(end))
        self._body = self._body[:start] + new + self._body[end:]
        stamp_line = types.Range(types.Position(1, 0), types.Position(2, 0))
        changes = [
            types.TextDocumentContentChangePartial(place, new.replace("\n", self._line_end)),
            types.TextDocumentContentChangePartial(stamp_line, _stamp_line("text", version) + self._line_end),
        ]
        if self._random.random() < 0.02:
            changes = [types.TextDocumentContentChangeWholeDocument(self.text)]
        return types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(version, self.uri), changes
        )

    def _stamps(self) -> str:
        values = (self.version, "HEADER_STAMP", "SETTINGS_STAMP")
        lines = [f'#include "{HEADER}"', *map(_stamp_line, STAMPS, values)]
        return "\n".join(lines) + "\n"

    def _position(self, offset: int) -> types.Position:
        before = self._body[:offset]
        units = len(before.rpartition("\n")[2].encode("utf-16-le")) // 2
        return types.Position(1 + len(STAMPS) + before.count("\n"), units)

    def _choose(self) -> tuple[int, int, str]:
        """Undoing keeps the text near to code that parses."""
        if abs(len(self._body) - len(self._original)) > _MOST_GROWTH or len(self._undo) > 12:
            self._undo.clear()
            return 0, len(self._body), self._original
        if self._undo and self._random.random() < 0.35:
            return self._undo.pop()
        start, end, new = self._change()
        self._undo.append((start, start + len(new), self._body[start:end]))
        return start, end, new

    def _change(self) -> tuple[int, int, str]:
        random, body = self._random, self._body
        lines = list(re.finditer(r".+\n", body))
        tokens = list(_TOKEN.finditer(body))
        kind = random.choices(["token", "key", "cut", "line", "copy", "function"], [7, 3, 2, 4, 2, 2])[0]
        if kind == "key" or not (lines and tokens):
            at = random.randint(0, len(body))
            return at, at, random.choice(_KEYS)
        token, line = random.choice(tokens), random.choice(lines)
        if kind == "token":
            if token[0][0].isdigit():
                return *token.span(), str(random.choice([0, 1, 0.5, random.randrange(10**5)]))
            near = (one[0] for one in tokens if abs(one.start() - token.start()) < 200)
            return *token.span(), random.choice(
                [one for one in near if one.isidentifier() == token[0].isidentifier()]
            )
        if kind == "cut":
            return *random.choice([line.span(), (token.start(), min(len(body), token.end() + 20))]), ""
        if kind == "function":
            at = random.choice([0, *(match.end() for match in re.finditer(r"^}\n", body, re.MULTILINE))])
            return at, at, random.choice(_LINES[-6:]) + "\n"
        return (
            line.start(),
            line.start(),
            random.choice(lines)[0] if kind == "copy" else random.choice(_LINES[:8]) + "\n",
        )
