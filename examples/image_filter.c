/* A camera front end: colour to grey, Gaussian blur, then edges. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 1920
#define HEIGHT 1080
#define RADIUS 3
#define TAPS (2 * RADIUS + 1)

void blur(const float *in, float *out, const float *weights, int w, int h)
{
    for (int y = RADIUS; y < h - RADIUS; y++) {
        for (int x = RADIUS; x < w - RADIUS; x++) {
            float acc = 0.0f;
            for (int dy = -RADIUS; dy <= RADIUS; dy++)
                for (int dx = -RADIUS; dx <= RADIUS; dx++)
                    acc += in[(y + dy) * w + x + dx] * weights[(dy + RADIUS) * TAPS + dx + RADIUS];
            out[y * w + x] = acc;
        }
    }
}

void edges(const float *in, float *strength, float *angle, int w, int h)
{
    for (int y = 1; y < h - 1; y++) {
        for (int x = 1; x < w - 1; x++) {
            const float *p = in + y * w + x;
            float gx = p[1 - w] + 2 * p[1] + p[1 + w] - p[-1 - w] - 2 * p[-1] - p[w - 1];
            float gy = p[w - 1] + 2 * p[w] + p[w + 1] - p[-1 - w] - 2 * p[-w] - p[1 - w];
            strength[y * w + x] = sqrtf(gx * gx + gy * gy);
            angle[y * w + x] = atan2f(gy, gx);
        }
    }
}

void to_grey(const unsigned char *rgb, float *grey, int pixels)
{
    for (int i = 0; i < pixels; i++)
        grey[i] = 0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2];
}

void running_total(float *values, int n)
{
    for (int i = 1; i < n; i++)
        values[i] += values[i - 1];
}

void gaussian(float *weights)
{
    for (int i = 0; i < TAPS * TAPS; i++) {
        int dy = i / TAPS - RADIUS, dx = i % TAPS - RADIUS;
        weights[i] = expf(-0.5f * (dx * dx + dy * dy)) / 6.2832f;
    }
}

int main(void)
{
    int pixels = WIDTH * HEIGHT;
    unsigned char *rgb = malloc(3 * pixels);
    float *grey = malloc(pixels * sizeof(float));
    float *smooth = calloc(pixels, sizeof(float));
    float *strength = calloc(pixels, sizeof(float));
    float *angle = calloc(pixels, sizeof(float));
    float weights[TAPS * TAPS];
    if (!rgb || !grey || !smooth || !strength || !angle)
        return 1;

    for (int i = 0; i < 3 * pixels; i++)
        rgb[i] = rand() % 256;

    gaussian(weights);
    to_grey(rgb, grey, pixels);
    blur(grey, smooth, weights, WIDTH, HEIGHT);
    edges(smooth, strength, angle, WIDTH, HEIGHT);
    running_total(strength, pixels);
    printf("total edge strength: %g\n", strength[pixels - 1]);
    return 0;
}
