// The kernels of src/everyday/solvers.rs in ordinary CUDA C++, with no bounds checks.

struct V { double x, y, z; };
__device__ inline V operator+(V a, V b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline V operator-(V a, V b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline V operator*(V a, double s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ inline V operator/(V a, double s) { return {a.x / s, a.y / s, a.z / s}; }
extern "C" __global__ void rk_lorenz(double t1, const double* __restrict__ rho, double* __restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double r = rho[i], t = 0, h = 1e-3;
    auto f = [=](V y) { return V{10.0 * (y.y - y.x), y.x * (r - y.z) - y.y, y.x * y.y - 8.0 / 3.0 * y.z}; };
    V y{1, 0, 0}, k1 = f(y);
    while (t < t1) {
        h = fmin(h, t1 - t);
        V k2 = f(y + k1 * (0.5 * h)), k3 = f(y + k2 * (0.75 * h));
        V yn = y + (k1 * (2.0 / 9.0) + k2 / 3.0 + k3 * (4.0 / 9.0)) * h, k4 = f(yn);
        V e = (k1 * (-5.0 / 72.0) + k2 / 12.0 + k3 / 9.0 - k4 / 8.0) * h;
        double err = sqrt(e.x * e.x + e.y * e.y + e.z * e.z) / 1e-6;
        if (err <= 1.0) { t += h; y = yn; k1 = k4; }
        h *= fmin(fmax(0.9 * pow(err, -1.0 / 3.0), 0.2), 5.0);
    }
    out[3 * i] = y.x; out[3 * i + 1] = y.y; out[3 * i + 2] = y.z;
}

template <int N> __device__ inline void lu_solve(double (&a)[N][N], double (&b)[N]) {
#pragma unroll
    for (int k = 0; k < N; k++) {
        int p = k;
#pragma unroll
        for (int i = k + 1; i < N; i++) if (fabs(a[i][k]) > fabs(a[p][k])) p = i;
#pragma unroll
        for (int j = 0; j < N; j++) { double t = a[k][j]; a[k][j] = a[p][j]; a[p][j] = t; }
        double t = b[k]; b[k] = b[p]; b[p] = t;
#pragma unroll
        for (int i = k + 1; i < N; i++) {
            double m = a[i][k] / a[k][k];
#pragma unroll
            for (int j = k + 1; j < N; j++) a[i][j] -= m * a[k][j];
            b[i] -= m * b[k];
        }
    }
#pragma unroll
    for (int i = N - 1; i >= 0; i--) {
#pragma unroll
        for (int j = i + 1; j < N; j++) b[i] -= a[i][j] * b[j];
        b[i] /= a[i][i];
    }
}
template <int N> __device__ inline void solve_point(const double* __restrict__ A, const double* __restrict__ B, double* __restrict__ X, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double a[N][N], b[N];
#pragma unroll
    for (int r = 0; r < N; r++) {
#pragma unroll
        for (int c = 0; c < N; c++) a[r][c] = A[(size_t)(r * N + c) * n + i];
        b[r] = B[(size_t)r * n + i];
    }
    lu_solve<N>(a, b);
#pragma unroll
    for (int r = 0; r < N; r++) X[(size_t)r * n + i] = b[r];
}

extern "C" __global__ void lu6(const double* __restrict__ A, const double* __restrict__ B, double* __restrict__ X, int n) {
    solve_point<6>(A, B, X, n);
}

extern "C" __global__ void lu12(const double* __restrict__ A, const double* __restrict__ B, double* __restrict__ X, int n) {
    solve_point<12>(A, B, X, n);
}
