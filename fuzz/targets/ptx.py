"""From PTX to the counts of each kernel, with and without its arguments."""

from __future__ import annotations

import math
import runpy
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from targets import ROOT
from wattlens.errors import InputError
from wattlens.ptx.compiling import MissingToolError, compile_to_ptx
from wattlens.ptx.counting import count_kernel
from wattlens.ptx.names import source_name
from wattlens.ptx.syntax import parse
from wattlens.source.flags import Flags
from wattlens.textfile import decoded, normalise

MOST_BYTES = 8192
WORDS = """
add sub mul mad div rem shl shr and or xor not neg abs min max mov cvt selp setp ld.param bra brx.idx call ret
exit .s32 .u32 .s64 .u64 .b16 .f32 .pred .lo .hi .wide .lt .le .gt .ge .eq .ne %i %pi %n %tid.x %ntid.x $i $i:
@%pi @!%pi 0x10 0f3F800000 -1 | ! { } ( ) [ ] , ; " /* */ // .entry .func .branchtargets _ZN _Z1 · ¶
¶.loc·1·2·3¶ ¶.file·1·"a.cu"¶ bra·$i; call·k,·(); [k_param_1]
"""


def seeds() -> Iterator[bytes]:
    written = runpy.run_path(str(ROOT / "tests/ptx/test_counting.py"))
    module, loop = written["module"], written["loop"]
    bound = "ld.param.u32 %n, [k_param_1]; shl.b32 %m, %n, 1; setp.lt.s32 %q, %m, 1; @%q bra $out;\n"
    for body in (
        loop(7, loop(5, name="j")),
        loop(0, start=64, step=-4, test="ne"),
        bound + loop("%m") + "$out:",
        bound + "and.b32 %r, %n, 3; sub.s32 %s, %n, %r; max.s32 %t, %s, 4;" + loop("%t", step=4) + "$out:",
        loop(9, "$t: .branchtargets $a, $b; brx.idx %i, $t; $a: { call.uni f, (); } $b:"),
    ):
        yield module(body, ".func f() { ret; }\n").encode()
    for path in sorted(ROOT.glob("examples/*.c[ul]")):
        with suppress(MissingToolError):
            yield compile_to_ptx(path, Flags(), "8.7").ptx.encode()


def check(data: bytes, scratch: Path) -> None:
    try:
        functions = parse(normalise(decoded(data)[0]), "k.ptx")
    except InputError:
        return
    for kernel in (one for one in functions.values() if one.is_kernel):
        source_name(kernel.name)
        for arguments in ({}, dict.fromkeys(range(len(kernel.parameters)), 21)):
            counts = count_kernel(kernel, functions, {}, arguments)
            assert all(
                0 <= count < math.inf for count in (*counts.classes.values(), *counts.opcodes.values())
            )
