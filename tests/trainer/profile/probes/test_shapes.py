import pytest

PROGRAM = """
#include <stdlib.h>
typedef struct { int w, h; float *data; struct { int depth; } *extra; } image;
int columns = 12;
float out[1 << 22];
void scale(int n, int row, float *x) {
    for (int i = 0; i < n; i++) /* @scale */
        x[i] *= row;
}
void clear(image *im, int stride) {
    int pixels = im->w * im->h;
    for (int i = 0; i < pixels; i++) /* @clear */
        if (im->extra)
            for (int d = 0; d < im->extra->depth; d++)
                im->data[i * stride + d] = 0;
}
void drain(int n) {
    while (n--) /* @drain */
        for (int c = 0; c < columns; c++)
            out[c] += n;
}
void rare(int n) {
    for (int i = 0; i < n; i++) /* @rare */
        out[i] += 1;
}
int main(void) {
    for (int row = 0; row < 100; row++)
        scale(10, row, out);
    scale(9000, 7, out);
    image im = {6, 4, out, NULL};
    clear(&im, 3);
    drain(5);
    int length = columns * 2;
    for (int round = 0; round < 3; round++) /* @caller */
        scale(length, round, out + 9000);
    for (int i = 0; i < 1000000; i++)
        rare(2);
    for (int i = 0; i < 2; i++)
        rare(4000000);
}
"""


@pytest.fixture(scope="module")
def probed(probe):
    return probe(PROGRAM)


def test_shapes_are_weighted_by_work_and_not_by_entries(probed):
    heavy, light, _ = probed["scale"].shapes
    assert (heavy.sizes, heavy.entries) == ({"n": 9000, "row": 7}, 1)
    assert (light.sizes, light.entries) == ({"n": 10}, 100)
    assert heavy.share == pytest.approx(0.89, abs=0.01)
    assert (probed["scale"].least_trips, probed["scale"].most_trips) == (10, 9000)


def test_fields_are_read_only_where_the_program_reads_them(probed):
    assert probed["clear"].shapes[0].sizes == {"pixels": 24, "im.w": 6, "im.h": 4, "stride": 3}


def test_a_parameter_has_the_value_that_it_was_given(probed):
    assert probed["drain"].shapes[0].sizes == {"n": 5, "columns": 12}


def test_a_rare_long_entry_is_not_lost_among_brief_ones(probed):
    loop = probed["rare"]
    assert (loop.entries, loop.iterations) == (1_000_002, 10_000_000)
    assert (loop.shapes[0].sizes, loop.shapes[0].entries) == ({"n": 4_000_000}, 2)
    assert loop.shapes[0].share == pytest.approx(0.77, abs=0.05)
    assert loop.features.memory_ops == pytest.approx(20_000_000, rel=0.05)


def test_what_a_nest_passes_to_its_callees_is_a_size(probed):
    assert probed["caller"].shapes[0].sizes == {"length": 24, "columns": 12}
