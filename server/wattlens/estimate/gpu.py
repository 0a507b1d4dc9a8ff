"""How long a kernel takes.

The core is the BSP model of Amaris et al.: threads times the cost of a thread's computation and communication,
over the machine's rate. In place of their factor fitted for each kernel, the time is the largest of that sum and
of what L2, DRAM, atomics and the latency of too few threads allow.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import inf, prod
from typing import NamedTuple

from wattlens.analysis.trace import LoopRun, Operation
from wattlens.analysis.work import Stream
from wattlens.estimate.device import Device
from wattlens.estimate.scale import Scale
from wattlens.findings import Bound
from wattlens.plan.threads import Kernel

WARP = 32
SECTOR_BYTES = 32
REQUEST_BYTES = 128
SHARED_BANKS = 32
# A block is taken to be 32 threads by 8, and about two rows of blocks share data through L2.
_BLOCK_ROWS = 8
_ROWS_IN_FLIGHT = 16
# Assumed: each further line that a warp's access spans costs this share of the first.
EXTRA_LINE_COST = 0.25
_REDUCTION_INSTRUCTIONS = 10


class KernelCost(NamedTuple):
    """For one launch."""

    seconds: float
    bound_by: Bound
    threads: float
    dram_bytes: float
    activity: float
    """How busy the SMs are, from 0 to 1."""
    compute_s: float
    """The part of `seconds` that is arithmetic; the rest is memory. What hides behind the bound counts as 0."""


class Demand(NamedTuple):
    """What one launch asks of a GPU. An instruction counts once for each lane of the warp that issues it."""

    threads: float
    instructions: float
    doubles: float
    accesses: float
    requests: float
    """To the load units. An access that spans several lines makes more than one."""
    l2_bytes: float
    dram_bytes: float
    atomics: float
    shared_requests: float = 0.0
    replays: float = 0.0
    """The requests that coalescing would spare. A warp waits for them, so they do not overlap with DRAM's time."""
    l1_conflicts: float = 0.0
    """L1 has the banks of shared memory: the turns that those requests lose there are the least that they cost."""
    sm_share: float = 1.0
    """Below 1 where there are too few blocks to go round."""
    most_in_flight: float = inf


def instructions_of(operations: Mapping[Operation, float], device: Device) -> tuple[float, float]:
    """Those of single precision, integers and branches; and those of double precision."""
    single = operations["f32"] + operations["int"] + 2 * operations["branch"]
    single += device.gpu_div_instructions * (operations["f32_div"] + 2 * operations["int_div"])
    double = operations["f64"] + device.gpu_div_instructions * operations["f64_div"]
    math = device.gpu_math_instructions
    return single + math * operations["f32_math"], double + math * operations["f64_math"]


def cost_of(demand: Demand, device: Device) -> KernelCost:
    hertz, sms = device.gpu_max_mhz * 1e6, device.sms * demand.sm_share
    cores = device.fp32_cores * demand.sm_share
    request_s = 1 / (sms * device.loads_per_sm_cycle * hertz)
    turn_s = 1 / (sms * SHARED_BANKS * hertz)
    replay_s = max(demand.replays * request_s, demand.l1_conflicts * turn_s)
    terms: dict[Bound, float] = {
        "compute": (demand.instructions + demand.accesses)
        / (min(cores, sms * device.issue_lanes_per_sm) * hertz),
        "fp64": demand.doubles / (cores * device.fp64_to_fp32_ratio * hertz),
        "loads": (demand.requests - demand.replays) * request_s + replay_s,
        "shared": demand.shared_requests * turn_s,
    }
    dependent = (demand.instructions + 4 * demand.doubles) * device.gpu_dependent_cycles
    in_flight = min(demand.threads, device.sms * device.threads_per_sm, demand.most_in_flight)
    dram_s = demand.dram_bytes / (device.mem_bandwidth_gbs * 1e9 * device.dram_efficiency)
    bounds: dict[Bound, float] = {
        max(terms, key=terms.__getitem__): sum(terms.values()),
        "l2": demand.l2_bytes / (sms * device.l2_bytes_per_sm_cycle * hertz),
        "dram": dram_s + replay_s,
        "atomics": demand.atomics / (device.sms * device.atomics_per_sm_cycle * hertz),
        "threads": (dependent + demand.accesses * device.gpu_load_cycles) / in_flight / hertz,
    }
    bound = max(bounds, key=bounds.__getitem__)
    seconds = bounds[bound]
    busy_s = (terms["compute"] + (terms["loads"] + terms["fp64"] + terms["shared"]) / 2) * demand.sm_share
    compute_s = terms["compute"] + terms["fp64"] if bound in terms else 0.0
    compute_s = dependent / in_flight / hertz if bound == "threads" else compute_s
    bound = "loads" if bound == "dram" and replay_s > dram_s else bound
    activity = min(1.0, busy_s / seconds) if seconds else 0.0
    return KernelCost(seconds, bound, demand.threads, demand.dram_bytes, activity, compute_s)


def kernel_cost(kernel: Kernel, scale: Scale, device: Device) -> KernelCost:
    threads = max(1.0, prod(scale.trips(loop) for loop in kernel.threads))
    # A warp that a short loop cannot fill spills over into the next one.
    wide = (loop for loop in kernel.axes if scale.trips(loop) >= WARP / 2)
    return _cost(kernel, next(wide, next(iter(kernel.axes), None)), threads, scale, device)


def _cost(kernel: Kernel, along: LoopRun | None, threads: float, scale: Scale, device: Device) -> KernelCost:
    instructions = threads * (_REDUCTION_INSTRUCTIONS if kernel.reduced else 2)
    doubles = accesses = requests = l2_bytes = atomics = 0.0
    resident = device.sms * device.threads_per_sm
    share = 1.0 if kernel.is_whole else 1 / max(1.0, scale.trips(kernel.root))
    dram_by_array: dict[object, float] = {}
    for body in kernel.bodies:
        runs = scale.iterations(body, kernel.root) * share
        single, double = instructions_of(body.operations, device)
        instructions += runs * (single + (body not in kernel.threads))
        doubles += runs * double
        for stream in scale.work.streams(body):
            times = runs / _kept_in_register(stream, kernel, scale)
            if stream.region in kernel.scratch or not stream.region.private_in.isdisjoint(kernel.threads):
                # Private arrays are laid out so that they coalesce, and mostly stay in L1.
                accesses += times * (stream.loads + stream.stores)
                requests += times * (stream.loads + stream.stores)
                continue
            stride = scale.strides(stream).get(along, 0.0) if along else 0.0
            words = max(1.0, min(stride, stream.element_bytes) / 4)
            lines = min(WARP, max(1.0, WARP * stride / REQUEST_BYTES))
            accesses += times * (stream.loads + stream.stores)
            requests += (
                times * (stream.loads + stream.stores) * (words + max(0, lines - words) * EXTRA_LINE_COST)
            )
            fetched = (
                times
                * min(1.0, stream.loads + stream.stores)
                * max(min(stride, SECTOR_BYTES), stream.element_bytes / WARP)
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
    demand = Demand(threads, instructions, doubles, accesses, requests, l2_bytes, dram_bytes, atomics)
    return cost_of(demand, device)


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
    once = scale.touched(stream, stream.loop.path_from(kernel.root), SECTOR_BYTES)
    passes = 1.0
    if once > device.l2_kib * 1024:
        if stream.scattered_in:
            return max(once, fetched / 2)
        sharing = prod(
            scale.trips(loop) for loop in kernel.threads if loop is not along and not stream.moves_in(loop)
        )
        passes = max(1.0, min(sharing / _ROWS_IN_FLIGHT, waves))
    return once * passes * (min(1.0, stream.loads) + min(1.0, stream.stores))
