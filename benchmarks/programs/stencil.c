/* Heat spreading over a plate, by a five-point stencil. */
#include "common.h"

static void relax(int height, int width, const double *from, double *to) {
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            int at = y * width + x;
            to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - width] + from[at + width]);
        }
}

int main(int argc, char **argv) {
    int side = (int)(1000 * sqrt(read_scale(argc, argv)));
    double *now = zeroed((size_t)side * side, sizeof *now), *next = zeroed((size_t)side * side, sizeof *next);
    for (int i = 0; i < side * side; i++)
        now[i] = next[i] = random_unit();
    for (int step = 0; step < 720; step++) {
        relax(side, side, now, next);
        double *old = now;
        now = next;
        next = old;
    }
    double sum = 0;
    for (int i = 0; i < side * side; i++)
        sum += now[i];
    printf("checksum %.6g\n", sum);
    return 0;
}
