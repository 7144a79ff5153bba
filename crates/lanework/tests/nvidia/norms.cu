// Squared row norms, with the row guard as a template parameter.
template <typename T, bool Guard>
__global__ void norms(const T* matrix, T* out, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (Guard && row >= rows) return;
    T sum = 0;
    for (int column = 0; column < columns; column++) sum += matrix[row + column * rows] * matrix[row + column * rows];
    out[row] = sum;
}

__constant__ float weights[4] = {1, 2, 3, 4};

struct alignas(64) Wide { float offset; };

extern "C" __global__ void weigh(float* values, float scale, Wide wide) {
    __shared__ float staged[4];
    staged[threadIdx.x] = values[threadIdx.x] * weights[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = staged[3 - threadIdx.x] * scale + wide.offset;
}
