/* Heat spreading through a plate, by explicit time steps. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 1024, STEPS = 500 };

/* Each step needs the last, but its cells are independent, and the grids can stay on the GPU. */
float *diffuse(float *now, float *next, int n, int steps, float rate)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                float around = now[(i - 1) * n + j] + now[(i + 1) * n + j] + now[i * n + j - 1] + now[i * n + j + 1];
                next[i * n + j] = now[i * n + j] + rate * (around - 4.0f * now[i * n + j]);
            }
        float *spare = now;
        now = next;
        next = spare;
    }
    return now;
}

/* Gauss-Seidel uses each new value at once, so no loop here is parallel as written. */
void relax_in_place(float *grid, int n)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            grid[i * n + j] = 0.25f * (grid[(i - 1) * n + j] + grid[(i + 1) * n + j] + grid[i * n + j - 1] + grid[i * n + j + 1]);
}

float hottest(const float *grid, int cells)
{
    float peak = 0.0f;
    for (int i = 0; i < cells; i++)
        peak = fmaxf(peak, grid[i]);
    return peak;
}

int main(void)
{
    float *first = calloc(CELLS * CELLS, sizeof(float));
    float *second = calloc(CELLS * CELLS, sizeof(float));
    if (!first || !second)
        return 1;
    first[CELLS * CELLS / 2 + CELLS / 2] = 1e6f;

    float *plate = diffuse(first, second, CELLS, STEPS, 0.2f);
    relax_in_place(plate, CELLS);
    printf("hottest cell: %g\n", hottest(plate, CELLS * CELLS));
    return 0;
}
