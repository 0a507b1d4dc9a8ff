// Loops inside a kernel get verdicts, but are never offload candidates.
__kernel void row_sums(__global const float *matrix, __global float *sums, int columns)
{
    int row = get_global_id(0);
    float total = 0.0f;
    for (int column = 0; column < columns; column++)
        total += matrix[row * columns + column];
    sums[row] = total;
}
