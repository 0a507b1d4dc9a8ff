/* Lloyd's clustering. */
#include "common.h"

enum { CLUSTERS = 24 };

static float distance(const float *a, const float *b, int dimensions) {
    float sum = 0;
    for (int d = 0; d < dimensions; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

static int nearest(const float *point, const float *centres, int dimensions) {
    int best = 0;
    float least = INFINITY;
    for (int c = 0; c < CLUSTERS; c++) {
        float found = distance(point, centres + c * dimensions, dimensions);
        if (found < least) {
            least = found;
            best = c;
        }
    }
    return best;
}

int main(int argc, char **argv) {
    int n = (int)(100000 * read_scale(argc, argv)), dimensions = 18, members[CLUSTERS];
    float *points = zeroed(n, dimensions * sizeof(float)), *centres = zeroed(CLUSTERS, dimensions * sizeof(float));
    double *sums = zeroed(CLUSTERS, dimensions * sizeof(double)), total = 0;
    for (int i = 0; i < n * dimensions; i++)
        points[i] = random_unit();
    for (int i = 0; i < CLUSTERS * dimensions; i++)
        centres[i] = random_unit();
    for (int step = 0; step < 41; step++) {
        memset(members, 0, sizeof members);
        memset(sums, 0, CLUSTERS * dimensions * sizeof(double));
        for (int i = 0; i < n; i++) {
            int c = nearest(points + i * dimensions, centres, dimensions);
            members[c]++;
            for (int d = 0; d < dimensions; d++)
                sums[c * dimensions + d] += points[i * dimensions + d];
        }
        for (int c = 0; c < CLUSTERS; c++)
            for (int d = 0; d < dimensions && members[c]; d++)
                centres[c * dimensions + d] = (float)(sums[c * dimensions + d] / members[c]);
    }
    for (int i = 0; i < CLUSTERS * dimensions; i++)
        total += centres[i];
    printf("checksum %.5g\n", total);
    return 0;
}
