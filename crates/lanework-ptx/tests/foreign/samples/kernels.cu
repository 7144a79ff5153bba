// The source of `nvcc.ptx` (nvcc -ptx -arch=sm_80 -lineinfo) and `nvcc_debug.ptx` (-G, with -DSMALL).
__device__ float weights[4] = {1, 2, 3, 4};

__device__ __noinline__ float fetch(const float* from, int i) { return from[i] * weights[i & 3]; }

extern "C" __global__ void through_calls(const float* in, float* out, int i) {
    __shared__ float tile[32];
    float own[4] = {in[0], in[1], in[2], in[3]};
    tile[threadIdx.x % 32] = 5;
    __syncthreads();
    out[threadIdx.x] = fetch(in, i) + fetch(tile, i & 31) + fetch(own, i & 3);
}

#ifndef SMALL
#include <cstdio>

template <typename T>
__global__ void __launch_bounds__(256) row_norms(const T* __restrict__ a, T* norms, int rows, long columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    T sum = 0;
    for (long column = 0; column < columns; column++) sum += a[row + column * rows] * a[row + column * rows];
    norms[row] = sum;
}
template __global__ void row_norms(const double*, double*, int, long);

struct __align__(16) Settings { double scale; char tag; float4* extra; };

extern "C" __global__ void mixed(char flag, Settings settings, float4* data, unsigned long long* count, float x) {
    float4 v = data[threadIdx.x];
    if (flag) settings.extra[threadIdx.x] = v;
    atomicAdd(&data->x, x * settings.scale);
    if (atomicCAS(count, 0, 1) == 7) printf("ld.global.f32 {; // %d\n", settings.tag);
}

extern "C" __global__ void textured(cudaTextureObject_t texture, float* out) { *out = tex1Dfetch<float>(texture, 0); }

__device__ __noinline__ float other(const float* from, int i) { return from[-i]; }

extern "C" __global__ void indirect(const float* in, float* out, int i) { *out = (i > 0 ? fetch : other)(in, i); }
#endif
