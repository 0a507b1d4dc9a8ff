/* Blurs frames of bytes and marks their edges. */
#include "common.h"

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

static void blur(int height, int width, const uint8_t *in, uint8_t *out) {
    static const int weights[5] = {1, 4, 6, 4, 1};
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++) {
                    int pixel = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
                    sum += weights[dy + 2] * weights[dx + 2] * pixel;
                }
            out[y * width + x] = (uint8_t)(sum >> 8);
        }
}

static void mark_edges(int height, int width, const uint8_t *in, uint8_t *out) {
    for (int y = 1; y < height - 1; y++) {
        const uint8_t *above = in + (y - 1) * width, *row = above + width, *below = row + width;
        for (int x = 1; x < width - 1; x++) {
            int across = above[x + 1] - above[x - 1] + 2 * (row[x + 1] - row[x - 1]) + below[x + 1] - below[x - 1];
            int down = below[x - 1] - above[x - 1] + 2 * (below[x] - above[x]) + below[x + 1] - above[x + 1];
            out[y * width + x] = abs(across) + abs(down) > 120 ? 255 : 0;
        }
    }
}

int main(int argc, char **argv) {
    double stretch = sqrt(read_scale(argc, argv));
    int height = (int)(720 * stretch), width = (int)(1280 * stretch), pixels = height * width;
    uint8_t *frame = zeroed(pixels, 1), *smooth = zeroed(pixels, 1), *edges = zeroed(pixels, 1);
    long marked = 0;
    for (int number = 0; number < 30; number++) {
        for (int i = 0; i < pixels; i++)
            frame[i] = (uint8_t)random_bits();
        blur(height, width, frame, smooth);
        mark_edges(height, width, smooth, edges);
        for (int i = 0; i < pixels; i++)
            marked += edges[i] != 0;
    }
    printf("checksum %ld\n", marked);
    return 0;
}
