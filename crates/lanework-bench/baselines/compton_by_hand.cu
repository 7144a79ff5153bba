// An expert's kernel for n-photon Compton scattering. A block shares P points. It builds their currents a
// layer at a time in shared memory, where layer k holds those that have met k photons.
//
// Defined before this text:
//   N      photons, the emitted one included
//   P      points in a block
//   SIZES  currents in each layer
//   EVEN   currents in the largest even layer that is stored

#define G (2 * P)        // lanes: a point and an incoming spin
#define W (4 * (N + 2))  // numbers in a point
#define EACH(t, count) for (int t = threadIdx.x; t < (count); t += blockDim.x)

// out += SIGN (sigma . v) c, where c and out are two complex numbers each.
template <int SIGN>
__device__ void sigma(const double* v, const double* c, double* out) {
  double x = SIGN * v[0], y = SIGN * v[1], z = SIGN * v[2];
  out[0] = fma(z, c[0], fma(x, c[2], fma(y, c[3], out[0])));
  out[1] = fma(z, c[1], fma(x, c[3], fma(-y, c[2], out[1])));
  out[2] = fma(-z, c[2], fma(x, c[0], fma(-y, c[1], out[2])));
  out[3] = fma(-z, c[3], fma(x, c[1], fma(y, c[0], out[3])));
}

// For each layer, `table` has a row for each photon of a current (its parent << 8 | its polarisation), and then
// a row with the current's set of photons.
extern "C" __global__ void by_hand(const double* __restrict__ x, double* y, const int* __restrict__ table) {
  extern __shared__ double layers[];
  __shared__ double in[W][P], eps[2 * N][3][P], prop[1 << N][5][P], bar[8][G], total[P];
  const int sizes[] = {SIZES};
  double *from = layers, *to = layers + 8 * G * EVEN;

  EACH(t, W * P) in[t / P][t % P] = x[(blockIdx.x * (long)P + t % P) * W + t / P];
  EACH(t, P) total[t] = 0;
  __syncthreads();

  EACH(t, ((1 << N) + N + 4) * P) {
    int job = t / P, p = t % P;
    if (job < (1 << N)) {  // The propagator after a set of photons.
      double q[4];
      for (int c = 0; c < 4; c++) {
        q[c] = in[c][p];
        for (int i = 0; i < N; i++)
          if (job >> i & 1) q[c] += i < N - 1 ? in[4 * (i + 1) + c][p] : -in[4 * (N + 1) + c][p];
      }
      double d = 1 / (q[0] * q[0] - q[1] * q[1] - q[2] * q[2] - q[3] * q[3] - 1);
      prop[job][3][p] = d * (q[0] + 1);
      prop[job][4][p] = d * (q[0] - 1);
      for (int c = 0; c < 3; c++) prop[job][c][p] = d * q[c + 1];
    } else if ((job -= 1 << N) < N) {  // The polarisations of a photon.
      int o = 4 * (job < N - 1 ? job + 1 : N + 1);
      double kt = sqrt(in[o + 1][p] * in[o + 1][p] + in[o + 2][p] * in[o + 2][p]);
      double a = 1 / in[o][p], b = 1 / kt, ct = in[o + 3][p] * a, st = kt * a;
      bool off_axis = st > 0x1p-52;
      double cp = off_axis ? in[o + 1][p] * b : 1, sp = off_axis ? in[o + 2][p] * b : 0;
      eps[2 * job][0][p] = ct * cp, eps[2 * job][1][p] = ct * sp, eps[2 * job][2][p] = -st;
      eps[2 * job + 1][0][p] = -sp, eps[2 * job + 1][1][p] = cp, eps[2 * job + 1][2][p] = 0;
    } else {  // A spinor of one of the electrons.
      int spin = (job - N) & 1, out = (job - N) >> 1, o = out ? 4 * N : 0, lane = 2 * p + spin;
      double r = sqrt(in[o][p] + 1), ir = 1 / r, v[3] = {in[o + 1][p], in[o + 2][p], in[o + 3][p]};
      double chi[4] = {double(!spin), 0, double(spin), 0}, low[4] = {};
      sigma<1>(v, chi, low);
      for (int c = 0; c < 4; c++) {
        if (out) bar[c][lane] = r * chi[c], bar[4 + c][lane] = -ir * low[c];
        else from[c * G + lane] = r * chi[c], from[(4 + c) * G + lane] = ir * low[c];
      }
    }
  }

  double sum = 0;
#pragma unroll
  for (int layer = 1; layer <= N; layer++) {
    __syncthreads();
    EACH(t, sizes[layer] * G) {
      int state = t / G, lane = t % G, p = lane / 2;
      double acc[8] = {};
#pragma unroll
      for (int j = 0; j < layer; j++) {
        int entry = table[j * sizes[layer] + state];
        double c[8], v[3];
        for (int i = 0; i < 8; i++) c[i] = from[(i * sizes[layer - 1] + (entry >> 8)) * G + lane];
        for (int i = 0; i < 3; i++) v[i] = eps[entry & 255][i][p];
        sigma<-1>(v, c + 4, acc), sigma<1>(v, c, acc + 4);
      }
      if (layer < N) {
        int set = table[layer * sizes[layer] + state];
        double v[5], out[8];
        for (int i = 0; i < 5; i++) v[i] = prop[set][i][p];
        for (int i = 0; i < 4; i++) out[i] = v[3] * acc[i], out[4 + i] = -v[4] * acc[4 + i];
        sigma<-1>(v, acc + 4, out), sigma<1>(v, acc, out + 4);
        for (int i = 0; i < 8; i++) to[i * sizes[layer] * G + t] = out[i];
      } else {
        for (int s = 0; s < 2; s++) {
          double re = 0, im = 0;
          for (int i = 0; i < 8; i += 2) {
            double a = bar[i][2 * p + s], b = bar[i + 1][2 * p + s];
            re += a * acc[i] + b * acc[i + 1], im += a * acc[i + 1] - b * acc[i];
          }
          sum += re * re + im * im;
        }
      }
    }
    table += (layer + 1) * sizes[layer];
    double* swap = from;
    from = to, to = swap;
  }

  sum += __shfl_xor_sync(~0u, sum, 1);
  for (int step = G; step < 32; step *= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x % 32 < G && threadIdx.x % 2 == 0) atomicAdd(&total[threadIdx.x % G / 2], sum);
  __syncthreads();
  EACH(t, P) y[blockIdx.x * P + t] = total[t];
}
