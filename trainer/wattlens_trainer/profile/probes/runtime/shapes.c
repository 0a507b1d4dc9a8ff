/* The combinations of sizes that a nest runs at. */
#include "runtime.h"

#define EACH_BIT(bit, mask) for (unsigned left = (mask), bit; left && (bit = __builtin_ctz(left), 1); left &= left - 1)

static int matches(const shape *known, const size_list *sizes)
{
    EACH_BIT(i, sizes->bounding)
        if (known->sizes[i] != sizes->values[i])
            return 0;
    return 1;
}

static int position_for(loop_totals *totals, const size_list *sizes)
{
    int lightest = 0;
    for (int i = 0; i < totals->shape_count; i++) {
        if (matches(&totals->shapes[i], sizes))
            return i;
        lightest = totals->shapes[i].work < totals->shapes[lightest].work ? i : lightest;
    }
    const int position = totals->shape_count < MOST_SHAPES ? totals->shape_count++ : lightest;
    shape *fresh = &totals->shapes[position];
    fresh->entries = fresh->work = 0;
    for (int i = 0; i < MOST_SIZES; i++)
        fresh->sizes[i] = sizes->own >> i & 1 ? sizes->values[i] : NO_SIZE;
    return position;
}

void wattlens_add_shape(loop_totals *totals, const size_list *sizes, count entries, count work)
{
    if (!totals->shapes)
        totals->shapes = wattlens_reserve(MOST_SHAPES * sizeof(shape));
    if (!totals->shape_count || !matches(&totals->shapes[totals->last_shape], sizes))
        totals->last_shape = position_for(totals, sizes);
    shape *found = &totals->shapes[totals->last_shape];
    found->entries += entries;
    found->work += entries * work;
    /* A parameter that bounds no loop, such as a row's number, stays only while it never varies. */
    EACH_BIT(i, sizes->own & ~sizes->bounding)
        if (found->sizes[i] != sizes->values[i])
            found->sizes[i] = NO_SIZE;
}
