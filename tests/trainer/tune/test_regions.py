import pytest
from tuned import region_of, space_of

from wattlens.port.result import RefusedError
from wattlens_trainer.tune.scop.model import NotStaticError
from wattlens_trainer.tune.variants.knobs import Knobs

TOP = """#include <math.h>
#include <stdio.h>
float gain;
void touch(float *);
static float square(float v) { return v * v; }
static float amplified(float v) { return v * gain; }
void f(int n, int m, float *a, float *b, int *index, float **rows) {
%s
}
"""


def lines(folder, body, **options):
    return [loop.line - 7 for loop in region_of(folder, TOP % body, **options).selection.loops]


def test_it_takes_in_the_loop_around_and_the_neighbours_as_far_as_they_are_static(tmp_path):
    body = """for (int i = 0; i < n; i++) a[index[i]] = 0;
        for (int i = 0; i < n; i++) b[i] = square(a[i]);
        a[0] = 1;
        for (int t = 0; t < m; t++)
            for (int i = 1; i < n; i++) b[i] += sqrtf(b[i - 1]);
        for (int i = 0; i < n; i++) a[i] = b[i];
        puts("done");
        for (int i = 0; i < n; i++) b[i] = 0;"""
    assert lines(tmp_path, body, loop=3) == [2, 4, 6]
    assert lines(tmp_path, body, loop=3, only=True) == [5]


def test_it_stops_inside_a_loop_that_data_end(tmp_path):
    assert lines(tmp_path, "while (a[0] < 1)\nfor (int i = 0; i < n; i++) a[i] += b[i];", loop=1) == [2]


@pytest.mark.parametrize(
    ("statement", "construct", "reason"),
    [
        ("a[index[i]] = 1;", "index[i]", "is read from an array, but is in a subscript"),
        ("for (int j = 0; j < index[i]; j++) a[j]++;", "index[i]", "but bounds a loop"),
        ("a[i * i] = 1;", "a[i * i]", "not affine"),
        ("touch(a);", "touch(a)", "may touch memory"),
        ("a[i] = amplified(b[i]);", "amplified(b[i])", "may touch memory"),
        ("if (a[i] < 0) break;", "break;", "control flow"),
        ("rows[i][0] = 1;", "rows[i]", "rows may overlap"),
        ("{ a[m] = 1; m++; }", "m", "changes inside the loops"),
        ("{ b[0] = 1; b += 2; }", "b", "is a pointer that moves"),
        (
            "for (int j = 1; j < m; j *= 2) a[j] = i;",
            "for (int j = 1; j < m; j *= 2) a[j] = i;",
            "constant steps",
        ),
        ("for (unsigned j = m; j >= 0; j--) a[j] = i;", "j", "wrap round"),
        ("if (i * 2654435761u % 3 == 0) a[i] = 1;", "i * 2654435761u", "wrap round"),
        (
            "for (int j = 0; j < m; j++) a[i * m + j] = a[i * m + j - 1];",
            "a[i * m + j - 1]",
            "leaves its row",
        ),
    ],
)
def test_a_refusal_points_at_the_construct(tmp_path, statement, construct, reason):
    with pytest.raises(Exception, match=reason) as caught:
        space_of(region_of(tmp_path, TOP % f"for (int i = 0; i < n; i++)\n{statement}"))
    if place := getattr(caught.value, "location", None):
        assert (place.line, statement[place.column - 1 : place.end_column - 1]) == (9, construct)
    else:
        start, end = caught.value.node.span
        assert end - start == len(construct)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("int i; for (i = 0; i < n; i++) a[i] = 1; b[0] = i;", "leaves a value in i"),
        ("for (int i = 0; i < n; i++) {\n#ifdef FAST\na[i] = 1;\n#endif\nb[i] = 2; }", "holds a directive"),
        (
            "for (int i = 0; i < n; i++) a[i] = sizeof(a[i]);",
            "takes the size of a variable",
        ),
        (
            "for (int i = 0; i < n; i++) { float s = b[i] * 2; a[i] = s * (__typeof__(s))n; }",
            "takes the type of a variable",
        ),
        (
            """int j; for (int i = 0; i < n; i++) { for (j = 0; j < m; j++) b[j] += 1;
                int last = j; for (j = 0; j < m; j++) a[i * m + j] = last; }""",
            "used outside its loop",
        ),
        (
            "for (int i = 0; i < n; i++) { int k = i + m; { float m = b[i] * 2; a[i] = m + k; } }",
            "uses the name m for two things",
        ),
        (
            "float s = 1;\n#pragma omp parallel for firstprivate(s)\nfor (int i = 0; i < n; i++) a[i] = s += 1;",
            "gives each thread a copy",
        ),
        *(
            (f"for (int t = 0; t < m; t++) {{\n{inside} }}", f"would lose its #pragma {pragma}")
            for pragma, inside in [
                ("omp for", "#pragma omp for\nfor (int i = 0; i < n; i++) a[i] += t;"),
                ("omp atomic", '_Pragma("omp atomic") a[t] += 1;'),
                ("acc loop", "#pragma acc loop\nfor (int i = 0; i < n; i++) a[i] += t;"),
            ]
        ),
        (
            "#pragma omp target teams distribute parallel for\nfor (int i = 0; i < n; i++) a[i] = 1;",
            "would lose its #pragma omp target",
        ),
        ("static _Thread_local float g; g = n; for (int i = 0; i < n; i++) a[i] = g;", "g is thread-local"),
    ],
)
def test_what_a_variant_would_lose_is_refused(tmp_path, body, reason):
    with pytest.raises(RefusedError, match=reason):
        region_of(tmp_path, TOP % body)


def test_a_loop_under_an_openacc_directive_is_refused(tmp_path):
    body = (
        "#pragma acc parallel loop\nfor (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[i * m + j] = 1;"
    )
    with pytest.raises(RefusedError, match="under #pragma acc parallel"):
        region_of(tmp_path, TOP % body, loop=1)


def conditions(folder, source, suffix=".c"):
    return list(space_of(region_of(folder, source, suffix)).code(Knobs(), keeps_macros=True).conditions)


def test_only_what_may_overlap_is_tested_for_it(tmp_path):
    loop = "{ for (int i = 0; i < n; i++) a[i] = b[i + 1] * scale; }"
    assert conditions(tmp_path, f"void f(int n, float *a, float *restrict b, float scale) {loop}") == [
        "(unsigned long)n < (1 << 27)",
        "n >= 1",
    ]
    assert conditions(tmp_path, f"float a[99], b[99], scale; void f(int n) {loop}") == [
        "(unsigned long)n < (1 << 27)",
        "n >= 1",
    ]
    assert conditions(tmp_path, f"float scale; void f(int n, float *a, float *b) {loop}")[2:] == [
        "TUNED_APART(b + 1, b + (n + 1), a, a + n)",
        "TUNED_APART(&scale, &scale + 1, a, a + n)",
    ]


def test_large_constants_stay_names_and_the_others_are_tested(tmp_path):
    source = """#define W (32 * 20)\n#define CHANNELS 3\n#define STRIDE 2048\n#define AT(y, x) ((y) * STRIDE + (x))
    float in[1 << 20], out[1 << 20];
    void f(void) { for (int y = 0; y < W; y++) for (int c = 0; c < CHANNELS; c++) out[AT(y, c)] = in[y]; }"""
    code = space_of(region_of(tmp_path, source)).code(Knobs(), keeps_macros=True)
    assert list(code.conditions) == [
        "STRIDE == 2048",
        "CHANNELS == 3",
        "(unsigned long)W < (1 << 27)",
        "W >= 1",
    ]
    assert "for (int y = 0; y < W; y++)" in "".join(code.lines)


def test_vectors_and_fields_are_followed(tmp_path):
    source = """#include <vector>
    struct Point { float x, y; };
    struct Cloud { Point *points; int count; };
    void f(std::vector<float> &out, const Cloud *cloud) {
        for (size_t i = 0; i < out.size(); i++)
            for (int j = 0; j < cloud->count; j++) out[i] += cloud->points[j].x * cloud->points[i].y;
    }"""
    found = conditions(tmp_path, source, ".cpp")
    assert found[0] == "cloud"
    assert "out.data(), out.data() + (long)out.size()" in found[-1].replace(
        "((long)out.size())", "(long)out.size()"
    )


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        ("float *p = a + 1; for (int i = 0; i < n; i++) p[i] += a[i];", "TUNED_APART(a, a + n, p, p + n)"),
        (
            "for (int i = 0; i < n; i++) { const int u = K + 1, v = u * 2; a[i] = v; }",
            "(int)((K + 1) * 2) == 62",
        ),
        ("for (int i = 0; i < sizeof w / sizeof(w[0]); i++) w[i] = 1;", "sizeof(w) == 120"),
        ("for (int i = 0; i < K * K; i++) a[i] = 1;", "K == 30"),
        ("for (int i = low; i < n; i++) a[0] += i;", "n > -(1 << 27) && n < (1 << 27)"),
        ("for (int i = 0; i < n; i++) a[(head + i) % 3] += 1;", "(unsigned long)(n | head) < (1 << 27)"),
    ],
)
def test_the_guard_holds_all_that_a_variant_rests_on(tmp_path, body, condition):
    top = "#define K 30\nfloat w[K]; void f(int low, int n, unsigned head, float *restrict a) { %s }"
    assert condition in conditions(tmp_path, top % body)


def test_size_t_stays_in_std_where_the_file_keeps_it_there(tmp_path):
    source = """#include <vector>
    void f(int n, float *a, const std::vector<float> &v) { for (int i = 0; i < n; i++) { float s = 1;
        for (std::size_t k = 0; k < v.size(); k++) s += v[k] * static_cast<decltype(n)>(i); a[i] += 1 / s; } }"""
    code = space_of(region_of(tmp_path, source, ".cpp")).code(Knobs(unrolls=(1, 2)), True)
    assert "for (std::size_t k = 0;" in "".join(code.lines)


def test_a_new_counter_hides_no_field(tmp_path):
    source = """struct S { int n; float k, a[99], b[99]; void go() {
        for (int k = 0; k < n; k++) a[k] = 1;
        for (int i = 0; i < n; i++) b[i] = a[i] * k; } };"""
    text = "".join(space_of(region_of(tmp_path, source, ".cpp")).code(Knobs("smart"), True).lines)
    assert text.count("for (") == 1 and "int k =" not in text


def test_a_call_in_a_subscript_keeps_its_arguments_types(tmp_path):
    source = """#include <algorithm>
    void f(size_t n, float *a, float *b) { for (size_t i = 0; i < n; i++) a[i] = b[std::min(i + 1, n - 1)]; }"""
    text = "".join(space_of(region_of(tmp_path, source, ".cpp")).code(Knobs(), True).lines)
    assert "a[i] = b[std::min(((size_t)i) + 1, n - 1)]" in text.replace("unsigned long", "size_t")


@pytest.mark.parametrize(
    ("top", "body", "reason"),
    [
        ("#define TUNED_MIN(a) a", "a[i] = 1;", "redefine your macro TUNED_MIN"),
        ("float k; float g(float y = k) { return y; }", "a[i] = g();", "default argument"),
        ("", "{ float t = a[i]; { float t = 2; a[i] = t; } a[i] += t; }", "uses the name t for two things"),
        ("float G[40][8];", "{ float *p = G[0]; G[i][0] = p[i]; }", "leaves its row"),
        ("float G[40][8];", "G[i][0] = G[0][i];", "leaves its row"),
        ("float G[9][9][8];", "G[0][0][i] = 1;", "leaves its row"),
        (
            "",
            "for (int j = n; j < n + 1; j++) { float n = a[i] / 2; a[i] = n * n + j; }",
            "the name n for two",
        ),
        ("float k; struct { float &to; } view{k};", "a[i] = view.to;", "a member that is a reference"),
        ("int m, at[9];", "a[(i + 1) * (m + 1) + at[i]] = 1;", r"`at\[i\]` is read from an array"),
        ("int m;", "a[i * m + (i >> 5)] = 1;", "`i >> 5` is more than a sum or a product"),
        ("", "for (int j = 0; j < (i + 1) * (n + 1); j++) a[j]++;", r"`\(i \+ 1\) \* \(n \+ 1\)` multiplies"),
    ],
)
def test_what_a_variant_would_misread_is_refused(tmp_path, top, body, reason):
    source = f"{top}\nvoid f(int n, float *a) {{ for (int i = 0; i < n; i++) {body} }}"
    with pytest.raises((RefusedError, NotStaticError), match=reason):
        space_of(region_of(tmp_path, source, ".cpp"))


@pytest.mark.parametrize(
    ("suffix", "body"),
    [
        (".cpp", "float t = 0; try { %s throw 1; } catch (int) { a[0] = t; }"),
        (".c", "__attribute__((cleanup(touch))) float t = 0; %s"),
        (".c", "float t = 0; %s\n#ifdef DEBUG\ngain = t;\n#endif"),
        (".c", "\n#define SHOW(x) (void)0\nfloat t = 0; %s SHOW(t);"),
    ],
)
def test_a_variable_that_a_handler_or_another_build_reads_keeps_its_last_value(tmp_path, suffix, body):
    source = TOP % (body % "for (int i = 0; i < n; i++) { t = b[i]; a[i] = t * t; }")
    assert "float t;" not in "".join(space_of(region_of(tmp_path, source, suffix)).code(Knobs()).lines)


def test_a_counter_that_another_build_sets_anew_is_free(tmp_path):
    body = "int i;\n#ifdef OLD\nfor (i = 0; i < n; i++) a[i] = 0; // i\n#endif\nfor (i = 0; i < n; i++) a[i] = 1;"
    assert lines(tmp_path, body) == [5]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("for (long long j = 0; j < n; j++) a[j] = std::min(j, 5LL);", "std::min((long long)j, 5LL)"),
        ("for (int j = 0; j < n; j++) { const long row = j; a[row * n] = 1; }", "a[((long)j) * n]"),
    ],
)
def test_a_counter_keeps_its_type_where_that_matters(tmp_path, statement, expected):
    source = f"#include <algorithm>\nvoid f(int n, float *a) {{ {statement} }}"
    assert expected in "".join(space_of(region_of(tmp_path, source, ".cpp")).code(Knobs()).lines)


def test_a_constant_inside_a_macro_stays_a_name(tmp_path):
    source = "enum { E = 30 };\n#define M (n + E)\nvoid f(int n, float *a) { for (int i = 0; i < M; i++) a[i] = 1; }"
    assert "E + n >= 1" in conditions(tmp_path, source)
