"""Directives, macros and the cutting into chunks. Form feeds part the file from its headers a.h and b.h."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from targets.snippets import language_and_text, snippets
from wattlens.source import chunks
from wattlens.source.flags import Flags
from wattlens.source.languages import language_of
from wattlens.source.limits import RefusedSourceError
from wattlens.source.old_style import modernised
from wattlens.source.preprocessor import Preprocessor

MOST_BYTES = 8192
WORDS = """
¶#define· ¶#undef· ¶#if· ¶#ifdef· ¶#ifndef· ¶#elif· ¶#elifdef· ¶#else¶ ¶#endif¶ ¶#pragma· ¶#error· ¶#include·
¶#pragma·once¶ ¶#pragma·push_macro("A")¶ ¶#pragma·pop_macro("A")¶ ¶#include·"a.h"¶ ¶#include·"b.h"¶
¶#include_next·<a.h>¶ ¶#include·"main.c"¶ ¶#define·A(x,...)· ¶#define·B·A(B)· ¶#define·A(x)·x·x¶ ·A( ·B· \\¶ ¶ ·
__VA_ARGS__ __VA_OPT__( __LINE__ __FILE__ __COUNTER__ _Pragma( __has_include( defined( ... namespace· struct·
## # ( ) { } , ; /* */ // " ' \\" R"( )" << >> ? : / % ! ~ - '\\x' é
"""
# A folder in a header's name could lead out of the scratch folder.
_FOLDER = re.compile(r"(?<![*/])/(?=[\w.])|\\(?=[\w.]{2})|(?<=\.\.)[/\\]")


def seeds() -> Iterator[bytes]:
    yield from snippets(r"#\s*(?:define|if|include|pragma)")
    yield b'c\n#include "a.h"\nint f() {\n#include "b.h"\n}\f#pragma once\n#define N 4\n\freturn N;'


def check(data: bytes, scratch: Path) -> None:
    language, text = language_and_text(data)
    text, *headers = _FOLDER.sub("%", text).split("\f", 2)
    for name, content in zip(("main.c", "a.h", "b.h"), (text, *headers, "", ""), strict=False):
        (scratch / name).write_text(content, encoding="utf-8")
    flags = Flags(include_dirs=(str(scratch),))
    language_of(Path("main.h"), text)
    try:
        expanded = Preprocessor(language, flags, {}).run(str(scratch / "main.c"), text)
    except RefusedSourceError:
        return
    assert len(expanded.text) == expanded.map.length
    for chunk in map(modernised, chunks.split(expanded.text)):
        first, last = expanded.map.original_range(max(0, chunk.start), chunk.start + len(chunk.text))
        assert 0 <= first < last <= len(text) + 1
