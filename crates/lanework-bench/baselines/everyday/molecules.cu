// The kernels of src/everyday/molecules.rs in ordinary CUDA C++, with no bounds checks.

__device__ inline int emod(int a, int n) { int r = a % n; return r < 0 ? r + n : r; }
__device__ inline int coord(float c, float side, int n) { return emod((int)floorf(c / side * n), n); }
__device__ inline int cell(int x, int y, int z, int n) { return (emod(z, n) * n + emod(y, n)) * n + emod(x, n); }

extern "C" __global__ void lj_forces(float side, int cells, const float* __restrict__ pos, const unsigned* __restrict__ start, float* __restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float px = pos[3 * i], py = pos[3 * i + 1], pz = pos[3 * i + 2], inv = 1.0f / side;
    int cx = coord(px, side, cells), cy = coord(py, side, cells), cz = coord(pz, side, cells);
    float fx = 0, fy = 0, fz = 0, e = 0;
    for (int dz = -1; dz <= 1; dz++) for (int dy = -1; dy <= 1; dy++) for (int dx = -1; dx <= 1; dx++) {
        int c = cell(cx + dx, cy + dy, cz + dz, cells);
        for (int j = start[c], end = start[c + 1]; j < end; j++) {
            float x = px - pos[3 * j], y = py - pos[3 * j + 1], z = pz - pos[3 * j + 2];
            x -= side * rintf(x * inv); y -= side * rintf(y * inv); z -= side * rintf(z * inv);
            float r2 = x * x + y * y + z * z;
            if (j != i && r2 < 6.25f) {
                float q = 1.0f / r2, s6 = q * q * q, s = 24.0f * s6 * (2.0f * s6 - 1.0f) * q;
                fx += s * x; fy += s * y; fz += s * z; e += 0.5f * (4.0f * s6 * (s6 - 1.0f));
            }
        }
    }
    out[4 * i] = fx; out[4 * i + 1] = fy; out[4 * i + 2] = fz; out[4 * i + 3] = e;
}

extern "C" __global__ void md_bin(float side, int cells, const float* __restrict__ pos, unsigned* __restrict__ keys, unsigned* __restrict__ counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int c = cell(coord(pos[3 * i], side, cells), coord(pos[3 * i + 1], side, cells), coord(pos[3 * i + 2], side, cells), cells);
    keys[i] = c;
    atomicAdd(&counts[c], 1u);
}
