"""All that a port's kernels and ranges assume, but that arrays do not overlap: the support header checks that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wattlens.analysis.arithmetic import Arithmetic
from wattlens.analysis.conflicts import within_stride
from wattlens.analysis.trace import Claim, Premise, Reach, Remark, Trace
from wattlens.ir.poly import ZERO, Poly
from wattlens.plan.threads import Kernel
from wattlens.port import c_types
from wattlens.port.extents.signs import Signs


def claims_of(kernels: Sequence[Kernel], trace: Trace, arithmetic: Arithmetic) -> list[Claim]:
    on_strides = (claim for kernel in kernels for claim in kernel.claims)
    return list(dict.fromkeys((*on_strides, *_premises(trace, arithmetic), *_rows(kernels))))


def _premises(trace: Trace, arithmetic: Arithmetic) -> Iterator[Claim]:
    signs = Signs((), arithmetic)
    for premise in (event for event in trace.events if type(event) is Premise):
        for value, guard, nest in premise.nonnegative:
            reaches = [Reach(value, guard, nest)]
            if premise.is_in_test:
                counter = nest[-1].counter
                reaches = [Reach(signs.at(value, counter, Poly.of(counter) + 1), guard, nest)]
                reaches += [Reach(signs.at(value, counter, ZERO), guard, nest[:-1])] * nest[
                    -1
                ].node.tests_first
            yield from (
                Claim((one,), ">=", premise.remark) for one in reaches if not one.value.plainly_nonnegative
            )


def _rows(kernels: Sequence[Kernel]) -> Iterator[Claim]:
    """The rows of an image must not run into each other."""
    accesses = [
        one for kernel in kernels for one in kernel.root.accesses if one.place.region.pitch is not None
    ]
    for write in (one for one in accesses if one.is_write):
        region = write.place.region
        assert region.pitch is not None
        size = c_types.size(region.units[region.rows])
        remark = Remark(
            "row-in-bounds", f"each row of {region.name} fits within its stride, {region.pitch!r} bytes"
        )
        for other in (one for one in accesses if one.place.region is region):
            columns = [(one, one.place.subscripts[region.rows] * size) for one in (write, other)]
            yield from within_stride(remark, region.pitch - (size - 1), *columns)
