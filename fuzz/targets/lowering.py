"""From text to the IR of each function."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from targets.snippets import language_and_text, snippets
from wattlens.advisor import Advisor
from wattlens.ir.nodes import walk
from wattlens.settings import Settings
from wattlens.source.limits import RefusedSourceError

MOST_BYTES = 4096
WORDS = """
for· while· do· if· else· switch· case· default· break; continue; return· goto· try· catch· throw· new· delete·
this struct· class· union· enum· typedef· using· namespace· template typename· operator virtual· friend· static·
const· constexpr· volatile· extern· auto· decltype sizeof alignof void· char· int· unsigned· long· float· double·
bool· asm static_cast nullptr true co_await· requires· _Generic typeof __global__· __shared__· threadIdx.x float4·
dim3· std::vector<int>· std::array<float,3>· cv::Mat· std::max memcpy malloc atomicAdd get_global_id(0)
( ) [ ] { } < > () [] {} <> [&] [=] <<< >>> :: . -> ->* ... , ; : ? * & && = += <<= ++ -- / % << ~ ! ·
"s" 'c' 1.5f 0x1p3 (int) [0] ({1;}) for(;;) for(int·i=0;i<n;i++)
"""


def seeds() -> Iterator[bytes]:
    return snippets(r"\)\s*\{")


def without_includes(text: str) -> str:
    """They are the preprocessor's target's."""
    return text.replace('include "', 'pragma "').replace("</", "< /")


def check(data: bytes, scratch: Path) -> None:
    language, text = language_and_text(data)
    advisor = Advisor(use_models=False)
    try:
        unit = advisor.unit(scratch / "main.c", Settings(), without_includes(text), language)
    except RefusedSourceError:
        return
    unit.problems()
    for definition in unit.definitions:
        unit.locate(definition.start, definition.name_span)
        for site in definition.loops:
            unit.locate(definition.start, site.span)
        if not definition.is_unclosed:
            # A body is lowered when it is first asked for.
            assert list(walk(unit.lower(definition).body))
