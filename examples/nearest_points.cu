// Matching two point clouds. One step is on the GPU already; the search is still on the CPU.
#include <cfloat>

__global__ void shift(float3 *points, int n, float3 by)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        points[i] = make_float3(points[i].x + by.x, points[i].y + by.y, points[i].z + by.z);
}

// wattlens: n=20000, m=20000
void nearest(const float3 *scan, int n, const float3 *map, int m, int *match)
{
    for (int i = 0; i < n; i++) {
        float best = FLT_MAX;
        int found = 0;
        for (int j = 0; j < m; j++) {
            float dx = scan[i].x - map[j].x, dy = scan[i].y - map[j].y, dz = scan[i].z - map[j].z;
            float distance = dx * dx + dy * dy + dz * dz;
            if (distance < best) {
                best = distance;
                found = j;
            }
        }
        match[i] = found;
    }
}
