// The Lorenz system by Dormand and Prince's pair, with steps of each path's own. REAL is float or double.

typedef REAL real;

struct Vector { real x, y, z; };

__device__ inline Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline Vector operator*(real a, Vector b) { return {a * b.x, a * b.y, a * b.z}; }

__device__ inline Vector slope(Vector u, real rho) {
    return {10 * (u.y - u.x), u.x * (rho - u.z) - u.y, u.x * u.y - real(8.0 / 3) * u.z};
}

// In units of the error that is allowed between the states `a` and `b`.
__device__ inline real mean_square(Vector v, Vector a, Vector b, real tolerance) {
    real x = v.x / (tolerance + tolerance * fmax(fabs(a.x), fabs(b.x)));
    real y = v.y / (tolerance + tolerance * fmax(fabs(a.y), fabs(b.y)));
    real z = v.z / (tolerance + tolerance * fmax(fabs(a.z), fabs(b.z)));
    return (x * x + y * y + z * z) * real(1.0 / 3);
}

extern "C" __global__ void lorenz(int paths, const real* rhos, real tolerance, Vector* ends, int2* counts) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    if (path >= paths) return;
    real rho = rhos[path], t = 0;
    Vector u = {1, 0, 0}, k1 = slope(u, rho);

    real speed = sqrt(mean_square(k1, u, u, tolerance));
    real h = real(0.01) * sqrt(mean_square(u, u, u, tolerance)) / speed;
    real bend = sqrt(mean_square(slope(u + h * k1, rho) + real(-1) * k1, u, u, tolerance)) / h;
    h = fmin(100 * h, real(__powf(100 * float(fmax(speed, bend)), -0.2f)));

    int steps = 0, rejected = 0;
    float most_growth = 8;
    while (t < 1 && steps + rejected < 1000000) {
        bool is_last = h >= 1 - t;
        if (is_last) h = 1 - t;
        Vector k2 = slope(u + (h * real(1.0 / 5)) * k1, rho);
        Vector k3 = slope(u + h * (real(3.0 / 40) * k1 + real(9.0 / 40) * k2), rho);
        Vector k4 = slope(u + h * (real(44.0 / 45) * k1 + real(-56.0 / 15) * k2 + real(32.0 / 9) * k3), rho);
        Vector k5 = slope(u + h * (real(19372.0 / 6561) * k1 + real(-25360.0 / 2187) * k2 + real(64448.0 / 6561) * k3
                                   + real(-212.0 / 729) * k4), rho);
        Vector k6 = slope(u + h * (real(9017.0 / 3168) * k1 + real(-355.0 / 33) * k2 + real(46732.0 / 5247) * k3
                                   + real(49.0 / 176) * k4 + real(-5103.0 / 18656) * k5), rho);
        Vector next = u + h * (real(35.0 / 384) * k1 + real(500.0 / 1113) * k3 + real(125.0 / 192) * k4
                               + real(-2187.0 / 6784) * k5 + real(11.0 / 84) * k6);
        Vector k7 = slope(next, rho);
        Vector error = h * (real(71.0 / 57600) * k1 + real(-71.0 / 16695) * k3 + real(71.0 / 1920) * k4
                            + real(-17253.0 / 339200) * k5 + real(22.0 / 525) * k6 + real(-1.0 / 40) * k7);
        real excess = mean_square(error, u, next, tolerance);
        real growth = fminf(fmaxf(0.9f * __powf(float(excess), -0.1f), 0.2f), most_growth);
        if (excess <= 1) {
            t = is_last ? 1 : t + h;
            u = next, k1 = k7, steps++, most_growth = 8;
        } else {
            rejected++, most_growth = 1;
        }
        h *= growth;
    }
    ends[path] = u;
    counts[path] = make_int2(steps, rejected);
}
