// The kernels of src/everyday/grids.rs in ordinary CUDA C++, with no bounds checks.

__device__ inline int wrap(int x, int c, int n) { return c > 0 ? (x == 0 ? n - 1 : x - 1) : c < 0 ? (x + 1 == n ? 0 : x + 1) : x; }
extern "C" __global__ void lbm_d3q19(int n, float omega, const float* __restrict__ src, float* __restrict__ dst) {
    constexpr int C[19][3] = {{0,0,0},{1,0,0},{-1,0,0},{0,1,0},{0,-1,0},{0,0,1},{0,0,-1},{1,1,0},{-1,-1,0},{1,-1,0},{-1,1,0},{1,0,1},{-1,0,-1},{1,0,-1},{-1,0,1},{0,1,1},{0,-1,-1},{0,1,-1},{0,-1,1}};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= n || y >= n || z >= n) return;
    float f[19], rho = 0, u[3] = {0, 0, 0};
#pragma unroll
    for (int q = 0; q < 19; q++) {
        f[q] = src[((q * n + wrap(z, C[q][2], n)) * n + wrap(y, C[q][1], n)) * n + wrap(x, C[q][0], n)];
        rho += f[q];
#pragma unroll
        for (int a = 0; a < 3; a++) if (C[q][a]) u[a] += f[q] * C[q][a];
    }
    for (int a = 0; a < 3; a++) u[a] /= rho;
    float uu = 1.5f * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
#pragma unroll
    for (int q = 0; q < 19; q++) {
        float w = q == 0 ? 1.0f / 3 : q < 7 ? 1.0f / 18 : 1.0f / 36, cu = 3.0f * (C[q][0] * u[0] + C[q][1] * u[1] + C[q][2] * u[2]);
        dst[((q * n + z) * n + y) * n + x] = f[q] + omega * (w * rho * (1.0f + cu + 0.5f * cu * cu - uu) - f[q]);
    }
}

extern "C" __global__ void heat3d(int n, float k, const float* __restrict__ a, float* __restrict__ b) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x == 0 || y == 0 || z == 0 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
    int i = (z * n + y) * n + x;
    b[i] = a[i] + k * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n] - 6.0f * a[i]);
}

extern "C" __global__ void residual(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ out, int n) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) { float d = a[i] - b[i]; sum += d * d; }
    for (int o = 16; o; o /= 2) sum += __shfl_xor_sync(~0u, sum, o);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}
