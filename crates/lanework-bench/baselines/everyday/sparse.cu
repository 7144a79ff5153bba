// The kernels of src/everyday/sparse.rs in ordinary CUDA C++, with no bounds checks.

extern "C" __global__ void spmv_row(const unsigned* __restrict__ rows, const unsigned* __restrict__ cols, const double* __restrict__ vals, const double* __restrict__ x, double* __restrict__ y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double sum = 0;
    for (int k = rows[i], end = rows[i + 1]; k < end; k++) sum += vals[k] * x[cols[k]];
    y[i] = sum;
}

extern "C" __global__ void spmv_warp(const unsigned* __restrict__ rows, const unsigned* __restrict__ cols, const double* __restrict__ vals, const double* __restrict__ x, double* __restrict__ y, int n) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (i >= n) return;
    double sum = 0;
    for (int k = rows[i] + lane, end = rows[i + 1]; k < end; k += 32) sum += vals[k] * x[cols[k]];
    for (int o = 16; o; o /= 2) sum += __shfl_xor_sync(~0u, sum, o);
    if (lane == 0) y[i] = sum;
}
