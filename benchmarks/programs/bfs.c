/* Breadth-first searches of a random graph. */
#include "common.h"

static long search(int nodes, const int *starts, const int *targets, int source, int *depths, int *queue) {
    for (int node = 0; node < nodes; node++)
        depths[node] = -1;
    int head = 0, tail = 0;
    long total = 0;
    depths[source] = 0;
    queue[tail++] = source;
    while (head < tail) {
        int node = queue[head++];
        total += depths[node];
        for (int edge = starts[node]; edge < starts[node + 1]; edge++) {
            int next = targets[edge];
            if (depths[next] < 0) {
                depths[next] = depths[node] + 1;
                queue[tail++] = next;
            }
        }
    }
    return total;
}

int main(int argc, char **argv) {
    int nodes = (int)(200000 * read_scale(argc, argv));
    int *starts = zeroed(nodes + 1, sizeof(int)), *targets = zeroed(nodes, 14 * sizeof(int));
    int *depths = zeroed(nodes, sizeof(int)), *queue = zeroed(nodes, sizeof(int));
    for (int node = 0; node < nodes; node++) {
        starts[node + 1] = starts[node] + 2 + random_bits() % 12;
        for (int edge = starts[node]; edge < starts[node + 1]; edge++)
            targets[edge] = random_bits() % nodes;
    }
    long total = 0;
    for (int round = 0; round < 64; round++)
        total += search(nodes, starts, targets, random_bits() % nodes, depths, queue);
    printf("checksum %ld\n", total);
    return 0;
}
