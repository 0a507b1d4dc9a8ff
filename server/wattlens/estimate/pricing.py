"""Time and energy of a plan against the loops that it replaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from wattlens.analysis.facts import Facts
from wattlens.analysis.trace import LoopRun
from wattlens.estimate.cpu import Baseline, CpuCost, CpuModel
from wattlens.estimate.device import Device
from wattlens.estimate.gpu import KernelCost, kernel_cost
from wattlens.estimate.scale import Scale
from wattlens.findings import Bound
from wattlens.plan.kernels import Plan

# Assumed: the share of its power that a clocked GPU draws while it only waits for memory.
GPU_FLOOR = 0.4
_SHORTEST_S = 1e-9


@dataclass(frozen=True)
class Price:
    cpu: CpuCost
    cpu_j: float
    kernel_s: float
    compute_s: float
    """The part of `kernel_s` that is arithmetic. The rest is memory."""
    launch_s: float
    transfer_s: float
    host_s: float
    resident_j: float
    """All but the copies."""
    transfer_j: float
    transfer_bytes: float
    device_bytes: float
    threads: float
    launches: float
    bound_by: Bound

    @property
    def gpu_s(self) -> float:
        return self.kernel_s + self.launch_s + self.transfer_s + self.host_s

    @property
    def gpu_j(self) -> float:
        return self.resident_j + self.transfer_j

    @property
    def saved_j(self) -> float:
        return self.cpu_j - self.gpu_j

    def with_gains_scaled(self, speedup: float, energy_gain: float) -> Price:
        """Only its ratios hold then."""
        cpu = self.cpu._replace(seconds=self.cpu.seconds * speedup)
        return replace(self, cpu=cpu, cpu_j=self.cpu_j * energy_gain)


class Pricer:
    """For one function at one set of sizes."""

    def __init__(self, facts: Facts, sizes: Mapping[str, int], device: Device, baseline: Baseline) -> None:
        self.facts, self.device, self.baseline = facts, device, baseline
        self.scale = Scale(facts.work, sizes)
        self._cpu = CpuModel(facts, self.scale, device, baseline)

    def at(self, sizes: Mapping[str, int]) -> Pricer:
        return Pricer(self.facts, sizes, self.device, self.baseline)

    def on(self, device: Device) -> Pricer:
        return Pricer(self.facts, self.scale.sizes, device, self.baseline)

    def cpu(self, roots: tuple[LoopRun, ...], parallel: frozenset[LoopRun]) -> CpuCost:
        total = CpuCost()
        for root in roots:
            total = total.plus(self._cpu.cost(root.nest(), root, parallel))
        return total._replace(seconds=max(total.seconds, _SHORTEST_S))

    def price(self, plan: Plan) -> Price:
        device, scale = self.device, self.scale
        cpu = self.cpu(plan.roots, self.baseline.parallel)
        host = CpuCost()
        for loop in plan.host:
            host = host.plus(self._cpu.cost([loop], _root_of(loop, plan), ()))
        by_bound: dict[Bound, float] = defaultdict(float)
        launches = read_backs = kernel_j = compute_s = threads = 0.0
        for kernel in plan.kernels:
            root = _root_of(kernel.root, plan)
            times = (
                scale.entries(kernel.root, root) if kernel.is_whole else scale.iterations(kernel.root, root)
            )
            cost = kernel_cost(kernel, scale, device)
            by_bound[cost.bound_by] += times * cost.seconds
            compute_s += times * cost.compute_s
            launches += times * (2 if kernel.reduced else 1)
            read_backs += times * bool(kernel.reduced)
            threads = max(threads, cost.threads)
            kernel_j += times * kernel_joules(cost, device)
        kernel_s = sum(by_bound.values())
        copies, transfer_bytes, device_bytes = self._copies(plan)
        launches = max(1.0, launches)
        launch_s = (launches * device.launch_us + read_backs * device.copy_latency_us) * 1e-6
        transfer_s = transfer_bytes / (device.copy_gbs * 1e9) + copies * device.copy_latency_us * 1e-6
        waiting_w = device.idle_w + device.cpu_core_w + device.gpu_w * GPU_FLOOR / 2
        parts: dict[Bound, float] = {"launch": launch_s, "copies": transfer_s, "host": host.seconds}
        parts[max(by_bound, key=by_bound.__getitem__)] = kernel_s
        return Price(
            cpu=cpu,
            cpu_j=cpu_joules(cpu, device),
            kernel_s=kernel_s,
            compute_s=compute_s,
            launch_s=launch_s,
            transfer_s=transfer_s,
            host_s=host.seconds,
            resident_j=capped(kernel_j, kernel_s, device)
            + waiting_w * max(launch_s, _SHORTEST_S)
            + cpu_joules(host, device),
            transfer_j=waiting_w * transfer_s
            + _dram_joules(transfer_bytes * (2 if device.unified_memory else 1), device),
            transfer_bytes=transfer_bytes,
            device_bytes=device_bytes,
            threads=threads,
            launches=launches,
            bound_by=max(parts, key=parts.__getitem__),
        )

    def _copies(self, plan: Plan) -> tuple[int, float, float]:
        """How many copies, their bytes, and the bytes held on the GPU."""
        held: dict[object, float] = {}
        inbound: set[object] = set()
        outbound: set[object] = set()
        for _, use in plan.arrays:
            key = (use.region, use.name)
            if use.is_read and key not in held:
                inbound.add(key)
            if use.is_written:
                outbound.add(key)
            held[key] = max(held.get(key, 0.0), *map(self.scale.value, use.bytes))
        moved = [held[key] for keys in (inbound, outbound) for key in keys]
        return len(moved), sum(sorted(moved)), sum(held.values())


def kernel_joules(cost: KernelCost, device: Device) -> float:
    """Before the power limit. The host's core spins while it waits."""
    watts = (
        device.idle_w + device.cpu_core_w / 2 + device.gpu_w * (GPU_FLOOR + (1 - GPU_FLOOR) * cost.activity)
    )
    return watts * cost.seconds + _dram_joules(cost.dram_bytes, device)


def cpu_joules(cost: CpuCost, device: Device) -> float:
    dram_j = _dram_joules(cost.dram_bytes, device) if device.unified_memory else 0.0
    joules = device.idle_w * cost.seconds + device.cpu_core_w * cost.core_seconds + dram_j
    return capped(joules, cost.seconds, device)


def _dram_joules(moved_bytes: float, device: Device) -> float:
    return device.dram_w * moved_bytes / (device.mem_bandwidth_gbs * 1e9)


def capped(joules: float, seconds: float, device: Device) -> float:
    """A module's power limit covers all its parts; a card's covers only the card."""
    return min(joules, device.power_max_w * seconds) if device.unified_memory else joules


def _root_of(loop: LoopRun, plan: Plan) -> LoopRun:
    return next(root for root in plan.roots if root is loop or root in loop.outer)
