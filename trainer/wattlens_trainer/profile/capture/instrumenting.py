"""The edit to the user's file, and the C that it calls. The C runs the setup code of the loop's port."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from wattlens.ir.types import Pointer
from wattlens.port import call_site
from wattlens.port.check.slots import Slot, signature, slots_of
from wattlens.port.porting import Draft
from wattlens.port.text import indented

_OWN_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


@dataclass(frozen=True)
class Site:
    """The loops that one port replaces, and where the program leaves what it saw of them."""

    number: int
    draft: Draft
    key: str
    folder: Path

    @property
    def function(self) -> str:
        return f"wattlens_capture_{self.number}"

    def file(self, kind: str) -> Path:
        return self.folder / f"{self.number}.{kind}"


def edited_source(sites: Sequence[Site]) -> str:
    """Every line keeps its number. Wider sites come first."""
    text = sites[0].draft.selection.unit.expanded.map.original
    insertions: list[tuple[int, int, str]] = []
    for site in sites:
        first, last = call_site.written_range(site.draft.selection)
        guards, arguments = call_site.call(site.draft.interface, site.draft.extraction.fixed)
        call = f"if ({' && '.join(guards) or 1}) {{ {site.function}({', '.join(arguments)}); }}"
        opening = f"{{ if ({site.function}_begin()) {{ {call} wattlens_capture_end(); }} "
        if text[first:].lstrip().startswith("#"):
            line = text.count("\n", 0, first) + 1
            opening += f"\n#line {line}\n"
        insertions += [(first, site.number, opening), (last, -1, " }")]
    for at, _, insertion in sorted(insertions, reverse=True):
        text = text[:at] + insertion + text[at:]
    return "\n".join((*_prototypes(sites), "#line 1", text))


def _prototypes(sites: Sequence[Site]) -> list[str]:
    lines = ["void wattlens_capture_end(void);"]
    for site in sites:
        lines += [f"int {site.function}_begin(void);", f"{_head(site)};"]
    opening, closing = (f"#ifdef __cplusplus\n{text}\n#endif" for text in ('extern "C" {', "}"))
    return ["#include <stddef.h>", opening, *lines, closing]


def _head(site: Site) -> str:
    return f"int {site.function}({', '.join(site.draft.interface.declarations)})"


def c_sources(sites: Sequence[Site], entry: int, limit_bytes: int) -> dict[str, str]:
    """By file name. They need only the C library."""
    sources = {f"{site.function}.c": _site_source(site, entry, limit_bytes) for site in sites}
    return {**sources, "wattlens_recorder.c": _shipped("recorder.c")}


def _shipped(name: str) -> str:
    """With the headers that it includes put in place."""
    port = files("wattlens.port")
    folders = (files(__package__) / "runtime", port / "support", port / "check" / "runtime")
    text = next(folder / name for folder in folders if (folder / name).is_file()).read_text(encoding="utf-8")
    return _OWN_INCLUDE.sub(lambda match: _shipped(match[1]), text)


def _literal(text: str) -> str:
    """Whatever bytes it has."""
    plain = re.sub(rb"[^\w/. -]", lambda match: b"\\%03o" % match[0][0], os.fsencode(text))
    return f'"{plain.decode()}"'


def _site_source(site: Site, entry: int, limit_bytes: int) -> str:
    draft = site.draft
    slots = [slot for slot in slots_of(draft) if not slot.is_pointer_result]
    texts = (*(str(site.file(kind)) for kind in ("entries", "report", "capture")), site.key)
    numbers = (signature(slots), entry, limit_bytes, 0)
    body = [
        "if (sigsetjmp(wattlens_capture_escape, 0))",
        '    return fputs("fault\\n", wattlens_capture_report), 0;',
        *draft.setup,
        "if (!wattlens_upload(&port))",
        "    return 0;",
        *(_noted(number, slots, draft) for number in range(len(slots))),
        f"wattlens_capture_write(&wattlens_site, capture_inputs, {len(slots)});",
        "return 1;",
    ]
    return "\n".join(
        (
            "#ifndef _DEFAULT_SOURCE\n#define _DEFAULT_SOURCE\n#endif",
            f"#define CAPTURE_INPUT_COUNT {len(slots)}",
            _shipped("site.h"),
            *draft.extraction.declarations,
            "static wattlens_port port;",
            f"static capture_site wattlens_site = {{{', '.join((*map(_literal, texts), *map(str, numbers)))}}};",
            "/* So that a loop that never ran has a count. */",
            "__attribute__((constructor)) static void wattlens_loaded(void)",
            "{ wattlens_capture_counter(&wattlens_site); }",
            f"int {site.function}_begin(void) {{ return wattlens_capture_begin(&wattlens_site); }}",
            _head(site),
            "{",
            *indented(body),
            "}",
            "",
        )
    )


def _noted(number: int, slots: list[Slot], draft: Draft) -> str:
    slot = slots[number]
    name, path = slot.input.name, slot.input.path
    if not slot.is_array:
        return f"capture_variable({number}, &{name}, sizeof {name});"
    handle = draft.program.name(f"{name}_gpu")
    if path.row_type:
        return f"if (!capture_table({number}, &port, {handle})) return 0;"
    gap = f"{name} - {slots[slot.follows].input.name}" if slot.follows >= 0 else "0"
    may_be_null = isinstance(path.type, Pointer) and not path.container and slot.follows < 0
    return f"capture_array({number}, {handle}, {gap}, {may_be_null:d});"
