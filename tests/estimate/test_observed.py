"""Estimates at what a run showed must equal those for source that states the same."""

import pytest
from checking import estimate
from profiled import SCALE, Project, counts

from wattlens.estimate.device import load_device
from wattlens.findings import Size

N = 1 << 22
GEMM = """\
void gemm(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write(SCALE)
    return project


def cost(one):
    return pytest.approx((one.cpu_s, one.kernel_s, one.transfer_bytes), rel=0.01)


def figures(one):
    return one.cpu_s, one.kernel_s, one.transfer_bytes


def test_the_heaviest_shape_goes_in_after_names_that_do_not_matter_are_dropped(project):
    shapes = [({"n": 9000, "frame": 0}, 400, 0.4), *(({"n": N, "frame": at}, 1, 0.3) for at in (1, 2))]
    project.profile({2: 0.9}, {2: counts((9000, 29_800, N), 402, shapes)})
    (loop,) = project.loops()
    assert (loop.estimate.evidence, loop.estimate.sizes) == ("profiled", {"n": Size(N, "profile")})
    assert figures(loop.estimate) == cost(estimate(SCALE, n=N))
    assert [(shape.sizes, shape.entries) for shape in loop.profile.shapes] == [
        ({"n": N}, 2),
        ({"n": 9000}, 400),
    ]


def test_precedence(project):
    project.write(SCALE + "void user(float *y, float *x) { scale(3000000, y, x); }\n")
    assert project.loops()[0].estimate.sizes["n"] == Size(3_000_000, "call-site")
    project.profile({2: 0.9}, {2: counts(N, shapes={"n": N})})
    as_run = project.loops()[0]
    assert as_run.estimate.sizes["n"] == Size(N, "profile")
    project.edit("void scale", "// wattlens: n=70000\nvoid scale")
    assert project.loops()[0].estimate.sizes["n"] == Size(70_000, "comment")
    stated = project.loops(sizes={"n": 50_000})[0]
    assert (stated.estimate.sizes["n"], stated.estimate.evidence) == (Size(50_000, "set"), "estimated")
    assert stated.profile.whole_program.speedup.value == as_run.profile.whole_program.speedup.value


def test_a_stale_profile_is_not_used(project):
    project.profile({2: 0.001}, {2: counts(N, shapes={"n": N})})
    project.edit("expf", "logf")
    (loop,) = project.loops()
    assert loop.estimate == estimate(SCALE.replace("expf", "logf"))
    assert (loop.profile.stale, loop.profile.cold, loop.profile.whole_program) == (True, False, None)


@pytest.mark.parametrize(
    ("bound", "shape", "expected"),
    [
        ("im->w", {"im.w": N, "w": 5}, {"im.w": N}),
        ("im->w", {"w": 5}, {"im.w": N}),
        ("n * n", {}, {"n": 2048}),
        ("n * im->w", {}, {"iterations": N}),
        ("n", {"n": 7}, {"iterations": N}),
        ("SET_BY_A_FLAG", {}, {"iterations": N}),
        ("m", {"m": N, "n": 1}, {"m": N}),
    ],
)
def test_counted_trips_fill_in_for_names_and_win_over_them(project, bound, shape, expected):
    head = "#define SET_BY_A_FLAG 64\nstruct image { int w; };\n"
    source = SCALE.replace("i < n", f"i < {bound}").replace(") {", ", struct image *im, char *s) {")
    project.write(head + source.replace("{", "{ int m = n > 1 ? atoi(s) : 99000000;"))
    project.profile({4: 0.9}, {4: counts(N, shapes=shape)})
    found = project.loops()[0].estimate
    assert found.sizes == {name: Size(value, "profile") for name, value in expected.items()}
    assert figures(found) == cost(estimate(SCALE, n=N))


def test_a_count_that_data_decide_is_no_longer_guessed(project):
    source = """\
        void spmv(int n, const int *row, const float *v, float *y) {
            for (int i = 0; i < n; i++)
                for (int k = row[i]; k < row[i + 1]; k++)
                    y[i] += v[k];
        }
        """
    project.write(source)
    assert project.loops()[0].estimate.trips_guessed
    project.profile({2: 0.9}, {2: counts(9000, shapes={"n": 9000}), 3: counts((1, 300, 900), 9000)})
    found = project.loops()[0].estimate
    assert not found.trips_guessed and not found.suggest_profile
    assert figures(found) == cost(estimate(source, n=9000, inner_iterations=300))


@pytest.mark.parametrize("size", [8, 500])
def test_a_callee_with_other_callers_is_priced_for_this_one(project, size):
    source = "void f(int *m, float *a, float *c) {\nfor (int r = 0; r < 5; r++) gemm(m[3], a, a, c + r);\n}\n"
    project.write(GEMM, "gemm.c")
    project.write("void gemm(int, const float *, const float *, float *);\n" + source)
    callee = {("gemm.c", line): counts((8, mean, 500), 205) for line, mean in ((2, 20), (3, 308), (4, 495))}
    project.profile({3: 0.9}, {3: counts(5, accesses=5 * 4 * size**3), **callee})
    (found,) = (one.value for one in project.loops()[0].estimate.sizes.values() if one.value != 5)
    assert found == size


@pytest.mark.parametrize("file", ["a.c", "rare.c"])
def test_branch_rates_weigh_the_work(project, file):
    def cpu_s(taken):
        branches = {(file, 2, 1): (taken, 1000 - taken)}
        project.profile({loop: 0.9}, {loop: counts(N, shapes={"n": N})}, branches)
        return project.loops()[0].estimate.cpu_s

    rare = "float rare(float v) {\nif (0) v++; if (v > 0) v = expf(logf(sinf(cosf(v))));\nreturn v; }\n"
    project.write("float rare(float);\n" + SCALE.replace("expf", "rare"))
    project.write(rare + (SCALE.replace("expf", "rare") if file == "a.c" else ""), file)
    loop = 5 if file == "a.c" else 3
    never, half, always = map(cpu_s, (0, 500, 1000))
    assert always > 5 * never
    assert half == pytest.approx((never + always) / 2, rel=0.05)
    project.edit("float rare(float v)", "\n\nfloat rare(float v)", file)
    assert project.loops()[0].estimate.cpu_s == always


def test_an_inner_loop_that_never_ran_costs_nothing(project):
    project.write(
        SCALE.replace(
            "y[i] = expf(x[i]);", "switch (n % 2) { case 1: for (int j = 0; j < far; j++)\ny[i]++; }"
        )
    )
    project.edit("int n,", "int n, int far,")
    project.profile({2: 0.9}, {2: counts(N, shapes={"n": N}), 3: counts(0, entries=0)})
    assert project.loops()[0].estimate.cpu_s < estimate(SCALE, n=N).cpu_s


def test_amdahls_law(project):
    project.profile({2: 0.8}, {2: counts(N, shapes={"n": N})})
    (loop,) = project.loops()
    whole, own = loop.profile.whole_program, loop.estimate
    for end in ("low", "value", "high"):
        assert getattr(whole.speedup, end) == pytest.approx(1 / (0.2 + 0.8 / getattr(own.speedup, end)))
        assert getattr(whole.energy_saved, end) == pytest.approx(0.8 - 0.8 / getattr(own.energy_gain, end))


def test_waiting_does_not_shrink_and_costs_idle_power(project):
    project.profile({2: 1.0}, {2: counts(N, shapes={"n": N})}, cpu_s=1.0, wall_s=4.0)
    (loop,) = project.loops()
    device, whole, own = load_device(None), loop.profile.whole_program, loop.estimate
    busy_j, waiting_j = device.idle_w + device.cpu_core_w, 3 * device.idle_w
    assert whole.speedup.value == pytest.approx(4 / (3 + 1 / own.speedup.value))
    assert whole.energy_gain.value == pytest.approx(
        (busy_j + waiting_j) / (busy_j / own.energy_gain.value + waiting_j)
    )


@pytest.mark.parametrize("small_share", [0.4, 0.1], ids=["all listed", "some not"])
def test_entries_too_small_to_pay_stay_on_the_cpu(project, small_share):
    shapes = [({"n": N}, 1, 0.6), ({"n": 16}, round(small_share * 436_900), small_share)]
    project.profile({2: 1.0}, {2: counts((16, 40, N), 174_761, shapes)})
    (loop,) = project.loops()
    expected = 1 / (0.4 + 0.6 / loop.estimate.speedup.value)
    assert loop.profile.whole_program.speedup.value == pytest.approx(expected)


def test_a_region_sums_its_loops_shares(project):
    project.write(SCALE.replace("}", "    for (int i = 0; i < n; i++) y[i] = logf(y[i]);\n}"))
    project.profile({2: 0.03, 4: 0.04}, {line: counts(N, shapes={"n": N}) for line in (2, 4)})
    for loop in project.loops():
        assert loop.estimate.region == (2, 4)
        assert (loop.profile.whole_program.share, loop.profile.cold) == (pytest.approx(0.07), False)


def test_hotspots_alone_leave_the_estimate_as_it_was(project):
    project.profile({2: 0.9})
    (loop,) = project.loops()
    assert loop.estimate == estimate(SCALE)
    assert (loop.profile.entries, loop.profile.iterations) == (None, None)
    assert loop.profile.whole_program.speedup.value == pytest.approx(
        1 / (0.1 + 0.9 / loop.estimate.speedup.value)
    )


@pytest.mark.parametrize(("share", "is_tiny"), [(0.9, False), (0.01, True)])
def test_a_short_loop_stays_quiet_unless_it_is_hot(project, share, is_tiny):
    project.profile({2: share}, {2: counts(8, 1_000_000, {"n": 8})})
    (loop,) = project.loops()
    assert (loop.tiny, loop.candidate, loop.profile.whole_program.speedup.value) == (is_tiny, False, 1)


def test_a_negative_size_is_no_work(project):
    project.profile({2: 0.0}, {2: counts(0, shapes={"n": -5})})
    (loop,) = project.loops()
    assert (loop.estimate.sizes["n"], loop.candidate) == (Size(-5, "profile"), False)
    assert loop.estimate.break_even.value > 0
