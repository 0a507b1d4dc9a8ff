"""The oracle on loops whose truth is plain: it refutes each wrong verdict, and no right one."""

import pytest
from soundness.nest import Nest
from soundness.oracle import contradiction

TEMPLATE = """int next(int x) {
    static int state = 1;
    state = state * 3 + x;
    return state;
}
int kernel(int n, int ld, int inc, int* a, int* b, const int* index) {
    int s = 0;
    int t = 0;
    int scratch[4] = {0};
    std::vector<int> v(16);
    for (int i = 0; i < n; i++) {
        BODY
    }
    return s;
}"""
LOOP_LINE = 11
SETUP = (
    *("int n = input_size(0);", "int ld = input_pitch();", "int inc = input_stride();"),
    *('int* a = input_ints("a");', 'int* b = input_ints("b");', 'int* index = input_indices("index");'),
)
EVERY_ASSUMPTION = ("no-overlap", "row-in-bounds", "nonzero-stride")
# s is read after the loop; t, scratch and v are not.
PARALLEL = [
    "a[i] = a[i] + b[i + 1];",
    "a[i] = b[index[i]];",
    "t = b[i];\na[i] = t;",
    "s = b[i];",
    "if (b[i] > 0) t = i;",
    "a[t] = 1;\nt += 2;",
    "*a++ = b[i];",
    "scratch[1] = b[i];\na[i] = scratch[1];",
    "int own = 0;\nown += b[i];\na[i] = own;",
    "auto it = v.begin();\nit += i;\n*it = 1;",
]
REDUCTIONS = {
    "s += b[i];": "s",
    "if (b[i] > s) s = b[i];": "s",
    "if (b[i] > 0) s = 1;": "s",
    "t = s + b[i];\ns = t;": "s",
    "a[index[i]] += b[i];": "a",
}
DEPENDENT = [
    "a[i + 1] = a[i];",
    "a[i] = a[i + 1];",
    "a[index[i]] = i;",
    "v[i + 1] = v[i] + 1;",
    "a[i] = t;\nt = b[i];",
    "if (b[i] > 0) s = i;",
    "if (b[i] > 0) a[t++] = b[i];",
    "s = b[i] - s;",
    "s += b[i];\na[i] = s;",
    "s += b[i];\nif (s > 3) a[i] = 100;",
    "a[i] = scratch[0];\nscratch[0] = b[i];",
    "a[i] = next(b[i]);",
    "memcpy(a + i + 1, a + i, sizeof(int));",
    "((char*)a)[i + 4] = a[1] + 1;",
    "if (b[i] > 0) break;",
    "if (b[i] > 0) return 0;",
]
NEEDING_AN_ASSUMPTION = {
    "a[i] = b[i] + 1;": "no-overlap",
    "for (int j = 0; j < 4; j++) {\na[i * ld + j] = i;\n}": "row-in-bounds",
    "a[i * inc] = a[i * inc] * 2 + i;": "nonzero-stride",
}


@pytest.fixture(scope="module")
def runs_of(oracle):
    bodies = [*PARALLEL, *REDUCTIONS, *DEPENDENT, *NEEDING_AN_ASSUMPTION]
    call = "kernel(n, ld, inc, a, b, index)"
    nests = [Nest(seed, TEMPLATE.replace("BODY", body), SETUP, call) for seed, body in enumerate(bodies)]
    observed = oracle.observe(nests)
    return {body: observed[seed][LOOP_LINE] for seed, body in enumerate(bodies)}


@pytest.mark.parametrize("body", PARALLEL)
def test_a_parallel_loop_passes(body, runs_of):
    assert {run.finding for run in runs_of[body] if run.is_ordinary} == {"independent"}
    assert contradiction(runs_of[body], "parallel", EVERY_ASSUMPTION) is None


@pytest.mark.parametrize(("body", "name"), REDUCTIONS.items())
def test_a_reduction_passes_only_as_a_reduction_of_its_variable(body, name, runs_of):
    assert contradiction(runs_of[body], "reduction", EVERY_ASSUMPTION, [name]) is None
    assert contradiction(runs_of[body], "reduction", EVERY_ASSUMPTION, ["other"])
    assert contradiction(runs_of[body], "parallel", EVERY_ASSUMPTION)


@pytest.mark.parametrize("body", DEPENDENT)
def test_a_dependent_loop_refutes_both_safe_verdicts(body, runs_of):
    everything = ["a", "s", "t", "scratch", "v", "state"]
    assert contradiction(runs_of[body], "parallel", EVERY_ASSUMPTION)
    assert contradiction(runs_of[body], "reduction", EVERY_ASSUMPTION, everything)


@pytest.mark.parametrize(("body", "assumption"), NEEDING_AN_ASSUMPTION.items())
def test_an_assumption_has_to_be_stated(body, assumption, runs_of):
    assert contradiction(runs_of[body], "parallel", [assumption]) is None
    assert contradiction(runs_of[body], "parallel", [])
