// The kernels of src/jobs/kernels.rs, in CUDA C++.

extern "C" __global__ void saxpy(float alpha, const float* __restrict__ a, const float* __restrict__ b,
                                 float* __restrict__ c, size_t n) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < n) c[i] = alpha * a[i] + b[i];
}

constexpr int TILE = 16;

// c = a b, for n by n matrices stored by rows; n is a multiple of the tile.
extern "C" __global__ void __launch_bounds__(TILE * TILE)
    matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (int tile = 0; tile < n / TILE; tile++) {
    a_tile[y][x] = a[row * n + tile * TILE + x];
    b_tile[y][x] = b[(tile * TILE + y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
