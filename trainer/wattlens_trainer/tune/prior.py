"""A variant's time by a model of the device's CPU. It only orders the search, and is never shown."""

from __future__ import annotations

import math
from collections.abc import Sequence
from math import prod

from wattlens.estimate.device import Device
from wattlens.ir import nodes as ir
from wattlens.ir.types import approximate_size, is_float
from wattlens_trainer.tune.scop.model import Reference
from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.nests import Motion, Nest, Shape

_LINE_BYTES = 64
_REGISTERS = 16
_LOOP_START_CYCLES = 12
_NEGLIGIBLE = 1e-4


class Prior:
    def __init__(self, device: Device, may_reorder: bool) -> None:
        self._device, self._may_reorder = device, may_reorder
        self._core: dict[object, float] = {}
        self._memory: dict[object, float] = {}

    def cycles(self, nests: Sequence[Nest], knobs: Knobs) -> float:
        shapes = {
            shape.statement: (nest, shape) for nest in reversed(nests) for shape in nest.shapes.values()
        }
        least = _NEGLIGIBLE * max((shape.instances for _, shape in shapes.values()), default=0)
        total = 1.0
        for nest, shape in shapes.values():
            if shape.motions and shape.instances > least:
                tiles, order = nest.tiles(knobs), tuple(shape.order(knobs))
                trips = min(order[-1].extent, tiles.get(order[-1].dim, order[-1].extent))
                on_core, in_memory = (
                    (order[-1], trips, knobs.unrolls, knobs.simd),
                    (order, tuple(tiles.items())),
                )
                if on_core not in self._core:
                    self._core[on_core] = self._on_core(shape, knobs, trips)
                if in_memory not in self._memory:
                    self._memory[in_memory] = self._in_memory(
                        shape, order, [(one, tiles[one.dim]) for one in shape.motions if one.dim in tiles]
                    )
                total += shape.instances * (self._core[on_core] + self._memory[in_memory])
        return total / math.pow(knobs.threads, 0.8)

    def _on_core(self, shape: Shape, knobs: Knobs, trips: int) -> float:
        """Cycles for one instance."""
        device, innermost, unrolled = self._device, shape.order(knobs)[-1], shape.unrolled(knobs)
        references, copies = shape.statement.references, prod(unrolled.values())
        nodes = [node for root in shape.statement.nodes for node in ir.walk(root)]
        operations = max(1, sum(isinstance(one, ir.Binary) and is_float(one.type) for one in nodes))
        if shape.statement.has_loops:
            # Its temporaries are mostly sums, each step of which waits for the last.
            waiting = device.cpu_fp_latency_cycles / copies
            temporaries = copies * len(shape.statement.temporaries)
            return (operations / device.cpu_fp_per_cycle + waiting) * (
                1 + max(0.0, temporaries / _REGISTERS - 1) / 16
            )

        def share(reference: Reference) -> float:
            return 1 / prod(times for one, times in unrolled.items() if not one.strides[reference])

        moving = [one for one in references if innermost.strides[one]]
        accesses = sum(share(one) * (one.is_read + one.is_write) for one in moving)
        held = copies * sum(share(one) for one in references if one not in moving and one.subscripts)
        lanes = device.cpu_vector_bytes / max(
            (approximate_size(one.node.type) for one in references), default=8
        )
        is_free = innermost.is_parallel or (self._may_reorder and knobs.simd)
        is_dense = all(abs(innermost.strides[one]) == 1 for one in moving)
        width = (lanes if knobs.simd else lanes**0.5) if is_free and is_dense else 1
        cycles = max(operations / device.cpu_fp_per_cycle, accesses / device.cpu_accesses_per_cycle) / width
        if not is_free:
            chains = prod(
                times
                for one, times in unrolled.items()
                if one is not innermost and any(one.strides[own] for own in references if own.is_write)
            )
            cycles = max(cycles, device.cpu_fp_latency_cycles / chains)
        live = held + copies * sum(map(share, moving)) / 2
        spilling = 1 + max(0.0, live / _REGISTERS - 1) / 4
        # What no whole block covers runs without any sharing.
        cycles *= 1 + sum(times / one.extent for one, times in unrolled.items())
        return (cycles + 0.5 / width / copies) * spilling + (_LOOP_START_CYCLES + held) / trips / copies

    def _in_memory(self, shape: Shape, order: Sequence[Motion], tiles: Sequence[tuple[Motion, int]]) -> float:
        device = self._device
        extents = dict.fromkeys(order, 1)
        scopes = []
        # From the innermost loop outwards: the points of a tile, and then the tiles.
        for motion, extent in [(one, dict(tiles).get(one, one.extent)) for one in reversed(order)] + [
            (one, one.extent) for one, _ in reversed(tiles)
        ]:
            extents[motion] = extent
            scopes.append((_footprint(shape, extents), prod(extents.values())))

        def bytes_beyond(kib: float) -> float:
            footprint, instances = next((one for one in scopes if one[0] > 1024 * kib), scopes[-1])
            return footprint / instances

        from_dram = bytes_beyond(device.cpu_cache_kib / 2) * device.cpu_max_mhz / (1e3 * device.cpu_core_gbs)
        return from_dram + bytes_beyond(device.cpu_l1_kib) / device.cpu_cache_bytes_per_cycle / 2


def _footprint(shape: Shape, extents: dict[Motion, int]) -> float:
    found = {}
    for reference in shape.statement.references:
        moving = sorted((extent for one, extent in extents.items() if one.strides[reference]), reverse=True)
        size = approximate_size(reference.node.type)
        is_dense = any(
            abs(one.strides[reference]) == 1 and extent * size >= _LINE_BYTES
            for one, extent in extents.items()
        )
        key = reference.array, tuple(one.strides[reference] for one in extents)
        # Skewed loops move a subscript twice over, but reach no more than its array's rank allows.
        found[key] = prod(moving[: max(2, len(reference.subscripts or ()))]) * (
            size if is_dense else _LINE_BYTES
        )
    return sum(found.values())
