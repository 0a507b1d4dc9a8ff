"""What an analysis returns. Lines and columns start at 1; columns count code points."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from wattlens.measurements import Measurement

Verdict = Literal["parallel", "reduction", "dependent", "unknown"]
GainClass = Literal["none", "moderate", "high"]
Evidence = Literal["estimated", "calibrated", "profiled", "measured"]
SizeOrigin = Literal["set", "comment", "profile", "constant", "call-site", "assumed", "measurement"]
Part = Literal["cpu", "gpu", "cpu-power", "gpu-power"]
Unused = Literal[
    "stale", "outputs-differ", "not-a-gpu", "other-device", "other-sizes", "replaced", "no-estimate"
]
Labels = Literal["measured", "cost-model"]
Quantity = Literal["energy", "time"]
Predictor = Literal["cost-model", "static-error", "profile-error", "cascade"]
Source = Literal[Predictor, "measurement"]
Bound = Literal[
    "compute", "fp64", "loads", "shared", "l2", "dram", "threads", "atomics", "launch", "copies", "host"
]


@dataclass(frozen=True)
class Location:
    """A range in a file as saved. `end_column` is one past the last character."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Note:
    """A reason, an assumption or a problem. docs/codes.md lists the codes."""

    code: str
    message: str
    locations: tuple[Location, ...] = ()


@dataclass(frozen=True)
class Range:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Size:
    value: int
    origin: SizeOrigin


@dataclass(frozen=True)
class BreakEven:
    """The least value of one size at which offloading saves energy, the other sizes staying as they are."""

    size: str
    value: int


@dataclass(frozen=True)
class Learned:
    """What an estimate's gain and range were learned from. Other loops were measured, not this one."""

    hardware: str
    on_gpu: bool
    quantity: Quantity
    """Which gain was learned. The other follows at the cost model's powers."""
    backends: tuple[Literal["cuda", "opencl", "openmp"], ...]
    rows: int
    applications: int
    error: float
    """The geometric mean of the factors by which it was off on held-out applications."""
    cost_model_error: float
    cost_model_energy_gain: float
    """For this loop."""


@dataclass(frozen=True)
class Estimate:
    """Times and energies for one run of the loop, or of its whole region if it is in one."""

    evidence: Evidence
    gain_class: GainClass
    energy_gain: Range
    speedup: Range
    resident_energy_gain: float
    """The gain if the data are on the GPU already, and stay there."""
    cpu_s: float
    """The baseline's time."""
    cpu_one_core_s: float
    cpu_all_cores_s: float
    kernel_s: float
    launch_s: float
    transfer_s: float
    host_s: float
    """What stays on the CPU between kernels."""
    cpu_j: float
    gpu_j: float
    """The whole offloaded version: kernels, launches, copies and host work."""
    transfer_bytes: int
    threads: int
    launches: int
    bound_by: Bound
    sizes: Mapping[str, Size]
    break_even: BreakEven | None
    baseline: str
    """Such as "-O2 on one core"."""
    power_mode: str
    region: tuple[int, ...] = ()
    """Lines of the neighbouring loops priced together with this one, itself included; empty if alone."""
    inner_line: int | None = None
    """Set on a loop that cannot itself be offloaded: the figures are those of the inner loop on this line."""
    trips_guessed: bool = False
    """Data decide how often some loop runs, and nothing has stated it."""
    suggest_profile: bool = False
    """The CNN disagrees with the cost model, or a trip count had to be guessed. The range is wider."""
    time_evidence: Evidence | None = None
    """Set where it differs from `evidence`, which is the energy's: a board without a sensor was timed."""
    calibrated: tuple[Part, ...] = ()
    """The parts of the device that `wattlens calibrate` measured."""
    source: Source = "cost-model"
    """What gave the gains."""
    learned: Learned | None = None
    not_learned: Note | None = None
    """Why the device's learned model was not used for this loop. The range is wider."""
    profile_advice: Literal["suggested", "not-needed"] | None = None
    """Not needed where the CNN agrees on High. None with a profile or a measurement, and for a tiny nest."""

    @property
    def has_assumed_sizes(self) -> bool:
        return any(size.origin == "assumed" for size in self.sizes.values())

    @property
    def is_timed(self) -> bool:
        """Its times were measured on the device."""
        return "measured" in (self.evidence, self.time_evidence)


@dataclass(frozen=True)
class Cnn:
    p_high: float
    labels: Labels = "cost-model"
    threshold: float | None = None
    """The gain above which it learned the class High."""


@dataclass(frozen=True)
class Dynamic:
    """What the classifier and the regression make of a loop's profile."""

    p_gain: float
    """The probability of any gain."""
    energy_gain: float
    gain_class: GainClass
    labels: Labels


@dataclass(frozen=True)
class Effort:
    """The CUDA kernel and its host code, against the loop that they replace."""

    halstead_ratio: float
    loc_ratio: float
    lines: int
    """Lines to write."""


@dataclass(frozen=True)
class ExistingPort:
    """The port whose fallback a loop is, or is inside."""

    backend: Literal["cuda", "opencl", "openmp"]
    path: str
    """Of its code file."""
    loop_lines: tuple[int, ...]
    """Of the loops that it replaces."""
    counted: Effort | None
    """Counted in the code file. None if that cannot be read."""
    predicted: Effort | None
    """What the effort model expects of a CUDA port of the same loops."""


@dataclass(frozen=True)
class Tuning:
    """What the comment says that `wattlens tune` put above a variant."""

    role: Literal["variant", "original"]
    speedup: float
    energy_gain: float | None
    where: str
    """The machine and the sizes at which those were measured."""
    stale: bool
    """The original has changed since, so the variant may compute something else."""
    gpu_energy_gain: Range | None = None
    """The original's estimate, against the variant."""

    @property
    def energy_factor(self) -> float:
        """Without a sensor, the speed-up stands in for the gain in energy."""
        return self.energy_gain or self.speedup


@dataclass(frozen=True)
class Features:
    """What a loop and its callees did over all its entries. docs/profiling.md defines each."""

    instructions: int
    ilp: float
    cold_references: int
    single_precision_ops: int
    double_precision_ops: int
    integer_ops: int
    control_ops: int
    memory_ops: int
    division_ops: int
    zero_stride_accesses: int
    branch_divergence: float
    same_page_blocks: int
    data_reuse: float


@dataclass(frozen=True)
class Shape:
    """One combination of sizes that a nest ran at."""

    sizes: Mapping[str, int]
    entries: int
    share: float
    """Of all the nest's work."""


@dataclass(frozen=True)
class Trips:
    """Iterations in one entry."""

    least: int
    mean: float
    most: int


@dataclass(frozen=True)
class WholeProgram:
    """By Amdahl's law, from the share that was seen and the loop's estimate. These are not measurements."""

    share: float
    """Of the loop, or of its whole region."""
    speedup: Range
    energy_gain: Range
    energy_saved: Range
    """As a fraction of the run's energy."""


@dataclass(frozen=True)
class Profile:
    """What a run of the user's program showed of a loop. The counts are None if only hotspots were gathered."""

    share: float
    """Of the run's processor time, callees included."""
    entries: int | None
    iterations: int | None
    """Over all entries."""
    stale: bool
    """The loop, or something that it uses, has changed since. No estimate or verdict rests on it then."""
    partial: bool
    partial_reasons: tuple[str, ...]
    hot: bool
    """Its share reaches the run's threshold."""
    cold: bool
    """A fresh profile shows that neither it nor its region matters to the run."""
    threshold: float
    method: str
    """How the share was found: "sampler", "perf", "callgrind" or "operations"."""
    command: tuple[str, ...]
    saved_at: str
    trips: Trips | None = None
    shapes: tuple[Shape, ...] = ()
    """The heaviest first."""
    features: Features | None = None
    sampled: bool = False
    """Addresses were watched in only some iterations."""
    dependences: Literal["seen", "none seen on this input"] | None = None
    """None unless one entry ran two iterations with probes. Seeing none is no proof."""
    conflicts: tuple[Note, ...] = ()
    has_harmless_conflicts: bool = False
    """Iterations did meet, but only in updates that commute or in data that a port makes private."""
    has_unwatched_calls: bool = False
    whole_program: WholeProgram | None = None


@dataclass(frozen=True)
class Measured:
    """One run of `wattlens measure` on a loop. It may have been emulated or simulated, or have failed its check."""

    measurement: Measurement
    lines: tuple[int, ...]
    """Of the loops that its port replaces."""
    unused: Unused | None
    """Why the loop's estimate does not rest on it. None if it does."""
    call_rate: float | None
    has_trace: bool
    store: str = field(repr=False)
    run_id: str = field(repr=False)

    @property
    def stale(self) -> bool:
        """The loop, something that it uses, or how it is built has changed since."""
        return self.unused == "stale"


@dataclass(frozen=True)
class Silence:
    """A `// wattlens: ignore` comment."""

    reason: str
    """The rest of the comment. It may be empty."""
    comment: Location


@dataclass(frozen=True)
class Loop:
    line: int
    column: int
    end_line: int
    function: str
    depth: int
    verdict: Verdict
    header: Location
    """From the keyword to the end of the condition, or the use of the macro that made the loop."""
    assumptions: tuple[Note, ...] = ()
    reasons: tuple[Note, ...] = ()
    """Why it is `dependent` or `unknown`, the main reason first; for a `reduction`, what is reduced."""
    reductions: tuple[str, ...] = ()
    """Names of what is reduced."""
    warnings: tuple[Note, ...] = ()
    """Faults in the code itself, such as an OpenMP pragma on a dependent loop."""
    in_kernel: bool = False
    """It runs on a GPU already, so it has a verdict but no estimate."""
    tiny: bool = False
    """Its nest is too short or too cold to be worth a lens."""
    candidate: bool = False
    cnn: Cnn | None = None
    effort: Effort | None = None
    estimate: Estimate | None = None
    source: str = field(default="", repr=False)
    """The loop's text with macros expanded and comments blanked, as the CNN reads it."""
    port: ExistingPort | None = None
    profile: Profile | None = None
    measurements: tuple[Measured, ...] = ()
    """The newest first."""
    dynamic: Dynamic | None = None
    tuned: Tuning | None = None
    silenced: Silence | None = None
    """Set on the loop that the comment marks, and on those inside it. Every other field stays as it is."""
    end_column: int = 0
    """One past its last character, on `end_line`."""

    def holds(self, place: Location) -> bool:
        is_inside = (self.line, self.column) <= (place.line, place.column) < (self.end_line, self.end_column)
        return is_inside and place.path == self.header.path

    @property
    def outputs_differ(self) -> bool:
        """Its last port gave wrong results, and no other has a measured gain."""
        reasons = [one.unused for one in self.measurements]
        return reasons[:1] == ["outputs-differ"] and None not in reasons


@dataclass(frozen=True)
class Launch:
    grid: tuple[int, int, int]
    """In blocks, or work-groups."""
    block: tuple[int, int, int]
    origin: Literal["launch", "stated", "assumed"]
    """A launch in the source, sizes that the user gave, or neither."""
    location: Location | None = None
    count: float | None = None
    """How often the program launches the kernel, at all its sites. None where that is not known."""
    repeats: float | None = None
    """The time of all those launches over this one's. It is below `count` where the others are smaller."""


@dataclass(frozen=True)
class KernelWork:
    """What all the threads of one launch do together, on any device. Counted in the source."""

    threads: int
    instructions: float
    """The operations, accesses and branches below, together."""
    f32_ops: float
    f64_ops: float
    integer_ops: float
    branches: float
    barriers: float
    global_loads: float
    global_stores: float
    shared_loads: float
    shared_stores: float
    atomics: float
    footprint_elements: float
    """Distinct addresses in global memory."""
    read_bytes: float
    """Of those addresses: what must be on the device beforehand."""
    written_bytes: float
    footprint_bytes: float
    trips: Mapping[int, float]
    """Mean iterations for each entry, by the lines of its own loops. Those that data decide are left out."""


@dataclass(frozen=True)
class Lambda:
    """The BSP model's factor, from measured launches. The model's time is divided by it."""

    value: float
    device: str
    """Where it was measured."""
    measured_s: float
    is_this_launch: bool
    """The device, the sizes and the launch shape are the measured ones."""
    same_architecture: bool


@dataclass(frozen=True)
class Penalty(Note):
    """A reason why a kernel is slower than it could be."""

    cost_s: float = 0.0
    """What one launch is predicted to save without it."""


@dataclass(frozen=True)
class Kernel:
    """A `__global__` or `__kernel` function. Figures are for one launch, and None if `reasons` rules them out."""

    line: int
    column: int
    end_line: int
    name: str
    header: Location
    """Its name."""
    reasons: tuple[Note, ...] = ()
    """Its penalties, the dearest first, and whatever keeps it from being priced."""
    assumptions: tuple[Note, ...] = ()
    kernel_s: float | None = None
    """On the GPU, without the latency of the launch."""
    time_range: Range | None = None
    launch_s: float | None = None
    power_w: float | None = None
    """The whole module's while it runs; for a card, the card's and the CPU's."""
    energy_j: float | None = None
    bound_by: Bound | None = None
    cpu_s: float | None = None
    """The same threads as loops, on all the cores of the device's CPU."""
    cpu_j: float | None = None
    evidence: Evidence = "estimated"
    time_evidence: Evidence | None = None
    fitted: Lambda | None = None
    launch: Launch | None = None
    sizes: Mapping[str, Size] = field(default_factory=dict)
    work: KernelWork | None = None
    features: Mapping[str, float] = field(default_factory=dict)
    """The static features of Ahmed et al."""
    digest: str = field(default="", repr=False)
    """Changes with its code and its callees', but not with comments or spacing."""


@dataclass(frozen=True)
class FileFindings:
    path: str
    problems: tuple[Note, ...] = ()
    loops: tuple[Loop, ...] = ()
    """In source order, so a nest is a loop of depth 0 and the deeper ones that follow it."""
    dependencies: tuple[str, ...] = ()
    """Absolute paths of the other files that these findings rest on."""
    kernels: tuple[Kernel, ...] = ()
    library_calls: tuple[Note, ...] = ()
    """Calls of GPU libraries, such as cuBLAS, whose kernels no figure includes. The message is the name."""
    doubles: tuple[Note, ...] = ()
    """Where a literal or a function widens a loop's arithmetic on floats to `double`."""


@dataclass(frozen=True)
class Findings:
    device: str
    files: tuple[FileFindings, ...]
