from checking import facts

from wattlens.plan.kernels import plan


def planned(body):
    known = facts(
        f"void f(int n, float *restrict a, float *restrict b, float *restrict c, int *h) {{ {body} }}"
    )
    loops = known.nests[0].nest()
    found = plan(loops[0], known)
    return found, found and [[loops.index(loop) for loop in kernel.threads] for kernel in found.kernels]


def test_a_parallel_loop_is_moved_out_of_a_reduction():
    _, threads = (
        planned("""for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];""")
    )
    assert threads == [[0, 2]]


def test_columns_with_a_recurrence_each_get_a_thread():
    found, threads = planned(
        "for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] += a[(i - 1) * n + j];"
    )
    assert (threads, found.host) == ([[1]], [])


def test_a_stencil_in_time_stays_under_its_host_loop():
    found, threads = planned("""for (int t = 0; t < n; t++) {
        for (int i = 1; i < n; i++) b[i] = a[i - 1];
        for (int i = 1; i < n; i++) a[i] = b[i - 1]; }""")
    assert (threads, found.host) == ([[1], [2]], [found.roots[0]])


def test_a_histogram_uses_atomics():
    found, _ = planned("for (int i = 0; i < n; i++) h[(int)a[i]]++;")
    assert [region.name for region in found.kernels[0].atomic] == ["h"]


def test_data_cannot_stay_across_unknown_code():
    assert (
        planned("for (int t = 0; t < n; t++) { for (int i = 0; i < n; i++) a[i] += 1; show(a); }")[0] is None
    )


def test_a_recurrence_has_no_plan():
    assert planned("for (int i = 1; i < n; i++) a[i] += a[i - 1];")[0] is None


def test_an_imperfect_nest_becomes_kernels_in_order():
    found, threads = planned("""for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) a[i * n + j] = 1;
        b[i] = a[i * n];
        for (int j = 0; j < n; j++) c[i * n + j] = b[i]; }""")
    assert threads == [[0, 1], [0], [0, 2]]
    assert [len(kernel.omitted) for kernel in found.kernels] == [2, 2, 2]


def test_a_value_that_flows_between_statements_keeps_them_in_one_thread():
    _, threads = planned("""for (int i = 0; i < n; i++) {
        float pivot = a[i * n];
        for (int j = 0; j < n; j++) a[i * n + j] /= pivot; }""")
    assert threads == [[0]]


def test_the_loop_that_moves_through_memory_in_order_is_x():
    found, _ = planned("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[j * n + i] = b[j * n + i];")
    assert found.kernels[0].axes == list(found.kernels[0].threads)


def test_a_loop_whose_value_is_used_after_it_is_not_turned_to_the_outside():
    found, threads = planned("""float last = 0; for (int t = 0; t < n; t++) {
        float by = last;
        for (int j = 0; j < n; j++) { a[j] += by; last = a[j]; } }""")
    assert (threads, found.host) == ([[1]], [found.roots[0]])
