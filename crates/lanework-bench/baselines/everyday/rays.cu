// The kernels of src/everyday/rays.rs in ordinary CUDA C++, with no bounds checks.

struct V { float x, y, z; };
__device__ inline V operator+(V a, V b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline V operator-(V a, V b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline V operator*(V a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ inline V operator/(V a, float s) { return {a.x / s, a.y / s, a.z / s}; }
__device__ inline float dot(V a, V b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline V unit(V v) { return v / sqrtf(dot(v, v)); }
struct Pcg {
    unsigned long long state;
    __device__ float uniform() {
        unsigned long long s = state;
        state = s * 6364136223846793005ull + 1442695040888963407ull;
        unsigned x = ((s >> 18) ^ s) >> 27, r = s >> 59;
        return __uint_as_float(0x3f800000u | ((x >> r) | (x << (-r & 31))) >> 9) - 1.0f;
    }
};
struct Ray { V o, d; float weight; unsigned depth; };
extern "C" __global__ void ray_trace(const float* __restrict__ scene, float* __restrict__ out, int spheres, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Pcg rng{i * 0x9E3779B97F4A7C15ull};
    float a = rng.uniform() - 0.5f, b = rng.uniform() - 0.5f, total = 0;
    Ray stack[8];
    int len = 0;
    stack[len++] = {{0, 0, 0}, unit({a, b, 1.0f}), 1.0f, 0};
    while (len) {
        Ray r = stack[--len];
        float best = __uint_as_float(0x7f800000u);
        int which = -1;
        for (int k = 0; k < spheres; k++) {
            const float* s = scene + 6 * k;
            V oc = r.o - V{s[0], s[1], s[2]};
            float b = dot(oc, r.d), disc = b * b - dot(oc, oc) + s[3] * s[3];
            if (disc < 0) continue;
            float t = -b - sqrtf(disc);
            if (t > 1e-3f && t < best) { best = t; which = k; }
        }
        if (which < 0) { total += 0.1f * r.weight; continue; }
        const float* s = scene + 6 * which;
        V o = r.o + r.d * best, nrm = (o - V{s[0], s[1], s[2]}) / s[3];
        if (s[4] != 0 && s[4] != 1) total += r.weight * s[5];
        else if (r.depth >= 4) continue;
        else if (s[4] == 1) stack[len++] = {o, r.d - nrm * (2.0f * dot(nrm, r.d)), r.weight, r.depth + 1};
        else for (int k = 0; k < 2; k++) {
            V v;
            do { v.x = 2 * rng.uniform() - 1; v.y = 2 * rng.uniform() - 1; v.z = 2 * rng.uniform() - 1; } while (dot(v, v) >= 1.0f);
            stack[len++] = {o, unit(nrm + unit(v)), 0.5f * r.weight * s[5], r.depth + 1};
        }
    }
    out[i] = total;
}
