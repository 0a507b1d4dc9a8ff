"""How long a kernel takes.

The core is the BSP model of Amaris et al.: threads times the cost of a thread's computation and communication,
over the machine's rate. In place of their factor fitted for each kernel, the time is the largest of that sum and
of what L2, DRAM, atomics and the latency of too few threads allow.
"""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from wattlens.analysis.trace import LoopRun
from wattlens.analysis.work import Stream
from wattlens.estimate.device import Device
from wattlens.estimate.scale import Scale
from wattlens.findings import Bound
from wattlens.plan.threads import Kernel

_WARP = 32
_SECTOR_BYTES = 32
_REQUEST_BYTES = 128
# A block is taken to be 32 threads by 8, and about two rows of blocks share data through L2.
_BLOCK_ROWS = 8
_ROWS_IN_FLIGHT = 16
# Assumed: each further line that a warp's access spans costs this share of the first.
_EXTRA_LINE_COST = 0.25
_REDUCTION_INSTRUCTIONS = 10


class KernelCost(NamedTuple):
    """For one launch."""

    seconds: float
    bound_by: Bound
    threads: float
    dram_bytes: float
    activity: float
    """How busy the SMs are, from 0 to 1."""


def kernel_cost(kernel: Kernel, scale: Scale, device: Device) -> KernelCost:
    threads = max(1.0, prod(scale.trips(loop) for loop in kernel.threads))
    # A warp that a short loop cannot fill spills over into the next one.
    wide = (loop for loop in kernel.axes if scale.trips(loop) >= _WARP / 2)
    return _cost(kernel, next(wide, next(iter(kernel.axes), None)), threads, scale, device)


def _cost(kernel: Kernel, along: LoopRun | None, threads: float, scale: Scale, device: Device) -> KernelCost:
    instructions = threads * (_REDUCTION_INSTRUCTIONS if kernel.reduced else 2)
    doubles = accesses = requests = l2_bytes = dram_bytes = atomics = 0.0
    resident = device.sms * device.threads_per_sm
    share = 1.0 if kernel.is_whole else 1 / max(1.0, scale.trips(kernel.root))
    dram_by_array: dict[object, float] = {}
    for body in kernel.bodies:
        runs = scale.iterations(body, kernel.root) * share
        operations = body.operations
        single = (
            operations["f32"] + operations["int"] + 2 * operations["branch"] + (body not in kernel.threads)
        )
        single += device.gpu_div_instructions * (operations["f32_div"] + 2 * operations["int_div"])
        instructions += runs * (single + device.gpu_math_instructions * operations["f32_math"])
        doubles += runs * (
            operations["f64"]
            + device.gpu_div_instructions * operations["f64_div"]
            + device.gpu_math_instructions * operations["f64_math"]
        )
        for stream in scale.work.streams(body):
            times = runs / _kept_in_register(stream, kernel, scale)
            if stream.region in kernel.scratch or not stream.region.private_in.isdisjoint(kernel.threads):
                # Private arrays are laid out so that they coalesce, and mostly stay in L1.
                accesses += times * (stream.loads + stream.stores)
                requests += times * (stream.loads + stream.stores)
                continue
            stride = scale.strides(stream).get(along, 0.0) if along else 0.0
            words = max(1.0, min(stride, stream.element_bytes) / 4)
            lines = min(_WARP, max(1.0, _WARP * stride / _REQUEST_BYTES))
            accesses += times * (stream.loads + stream.stores)
            requests += (
                times * (stream.loads + stream.stores) * (words + max(0, lines - words) * _EXTRA_LINE_COST)
            )
            fetched = (
                times
                * min(1.0, stream.loads + stream.stores)
                * max(min(stride, _SECTOR_BYTES), stream.element_bytes / _WARP)
            )
            sharing = prod(
                scale.trips(loop)
                for loop in kernel.threads
                if loop is not along and not stream.moves_in(loop)
            )
            l2_bytes += fetched / min(_BLOCK_ROWS, max(1.0, sharing))
            from_dram = _dram_bytes(stream, kernel, along, threads / resident, fetched, scale, device) * share
            key = (stream.region, stream.shape, stream.loop if stream.scattered_in else None)
            dram_by_array[key] = dram_by_array.get(key, 0.0) + from_dram
            if stream.region in kernel.atomic and (
                stream.scattered_in or any(map(stream.moves_in, kernel.threads))
            ):
                atomics += times * stream.stores
    dram_bytes = sum(dram_by_array.values())
    hertz = device.gpu_max_mhz * 1e6
    lanes = min(device.fp32_cores, device.sms * device.issue_lanes_per_sm)
    compute_s = (instructions + accesses) / (lanes * hertz)
    loads_s = requests / (device.sms * device.loads_per_sm_cycle * hertz)
    thread_cycles = (
        instructions + 4 * doubles
    ) * device.gpu_dependent_cycles + accesses * device.gpu_load_cycles
    fp64_s = doubles / (device.fp32_cores * device.fp64_to_fp32_ratio * hertz)
    terms: dict[Bound, float] = {"compute": compute_s, "fp64": fp64_s, "loads": loads_s}
    bounds: dict[Bound, float] = {
        max(terms, key=terms.__getitem__): sum(terms.values()),
        "l2": l2_bytes / (device.sms * device.l2_bytes_per_sm_cycle * hertz),
        "dram": dram_bytes / (device.mem_bandwidth_gbs * 1e9 * device.dram_efficiency),
        "atomics": atomics / (device.sms * device.atomics_per_sm_cycle * hertz),
        "threads": thread_cycles / min(threads, resident) / hertz,
    }
    bound = max(bounds, key=bounds.__getitem__)
    seconds = bounds[bound]
    busy_s = compute_s + (loads_s + fp64_s) / 2
    return KernelCost(seconds, bound, threads, dram_bytes, min(1.0, busy_s / seconds) if seconds else 0.0)


def _kept_in_register(stream: Stream, kernel: Kernel, scale: Scale) -> float:
    """How many runs of an access one load or store serves."""
    serves = 1.0
    for loop in reversed(stream.loop.path_from(kernel.root) if kernel.is_whole else ()):
        if loop not in kernel.threads:
            if stream.moves_in(loop):
                break
            serves *= max(1.0, scale.trips(loop))
    return serves


def _dram_bytes(
    stream: Stream,
    kernel: Kernel,
    along: LoopRun | None,
    waves: float,
    fetched: float,
    scale: Scale,
    device: Device,
) -> float:
    once = scale.touched(stream, stream.loop.path_from(kernel.root), _SECTOR_BYTES)
    passes = 1.0
    if once > device.l2_kib * 1024:
        if stream.scattered_in:
            return max(once, fetched / 2)
        sharing = prod(
            scale.trips(loop) for loop in kernel.threads if loop is not along and not stream.moves_in(loop)
        )
        passes = max(1.0, min(sharing / _ROWS_IN_FLIGHT, waves))
    return once * passes * (min(1.0, stream.loads) + min(1.0, stream.stores))
