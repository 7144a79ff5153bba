// The floor for the cost of launches, allocations and copies: the driver called from C++, with nothing between.
//
// Each line of input is `WORK COUNT`. The answer is the seconds that COUNT repetitions took. The benchmark asks
// in turn with its own rounds, so that both sides meet the same state of the machine.
#include <cuda.h>
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define OK(call)                                             \
  do {                                                       \
    if (int status = (int)(call)) {                          \
      std::fprintf(stderr, "%s gave %d\n", #call, status);   \
      std::exit(1);                                          \
    }                                                        \
  } while (0)

// Defined before this text: ELEMENTS, THREADS, GRAPH_KERNELS, ALLOCATION_BYTES and TRANSFER_BYTES.

extern "C" __global__ void axpy(float a, const float* x, float* y, long n) {
  long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

static double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A stream, and the data that its launches work on.
struct Lane {
  CUfunction function;
  CUstream stream;
  float a = 2, *x, *y;
  long n = ELEMENTS;

  Lane() {
    OK(cudaMalloc(&x, n * sizeof(float)));
    OK(cudaMalloc(&y, n * sizeof(float)));
    OK(cudaGetFuncBySymbol((cudaFunction_t*)&function, (void*)axpy));
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  }

  void launch(int count) {
    void* arguments[] = {&a, &x, &y, &n};
    for (int i = 0; i < count; i++)
      OK(cuLaunchKernel(function, ELEMENTS / 256, 1, 1, 256, 1, 1, 0, stream, arguments, nullptr));
  }

  void wait() { OK(cuStreamSynchronize(stream)); }
};

static double from_threads(std::vector<Lane>& lanes, int count) {
  CUcontext context;
  OK(cuCtxGetCurrent(&context));
  std::vector<std::thread> threads;
  double start = now();
  for (Lane& lane : lanes)
    threads.emplace_back([&] {
      OK(cuCtxSetCurrent(context));
      lane.launch(count);
      lane.wait();
    });
  for (std::thread& thread : threads) thread.join();
  return now() - start;
}

static CUgraphExec record(Lane& lane) {
  CUgraph graph;
  CUgraphExec executable;
  OK(cuStreamBeginCapture(lane.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  lane.launch(GRAPH_KERNELS);
  OK(cuStreamEndCapture(lane.stream, &graph));
  OK(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

// Without this the pool gives its memory back at every wait, and is never warm.
static void keep_pool_warm() {
  CUdevice device;
  CUmemoryPool pool;
  cuuint64_t threshold = ~0ull;
  OK(cuCtxGetDevice(&device));
  OK(cuDeviceGetDefaultMemPool(&pool, device));
  OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
}

struct Transfer {
  void *device, *pinned;
  std::vector<char> pageable = std::vector<char>(TRANSFER_BYTES, 1);

  Transfer() {
    OK(cudaMalloc(&device, TRANSFER_BYTES));
    OK(cudaMallocHost(&pinned, TRANSFER_BYTES));
  }
};

// Made on first use, since pinning takes a while.
static Transfer& transfer() {
  static Transfer buffers;
  return buffers;
}

int main() {
  std::vector<Lane> lanes(THREADS);
  Lane& lane = lanes[0];
  CUgraphExec graph = record(lane);
  keep_pool_warm();

  auto copy = [&](void* to, void* from) {
    OK(cudaMemcpyAsync(to, from, TRANSFER_BYTES, cudaMemcpyDefault, lane.stream));
    lane.wait();
  };
  auto blocking_copy = [&](void* to, void* from, cudaMemcpyKind kind) {
    OK(cudaMemcpy(to, from, TRANSFER_BYTES, kind));
    OK(cudaDeviceSynchronize());
  };
  std::map<std::string, std::function<void()>> steps = {
      {"launch", [&] { lane.launch(1); }},
      {"launch-wait", [&] { lane.launch(1), lane.wait(); }},
      {"graph", [&] { OK(cuGraphLaunch(graph, lane.stream)); lane.wait(); }},
      {"allocate", [&] {
         CUdeviceptr memory;
         OK(cuMemAllocAsync(&memory, ALLOCATION_BYTES, lane.stream));
         OK(cuMemFreeAsync(memory, lane.stream));
       }},
      {"upload-pinned", [&] { copy(transfer().device, transfer().pinned); }},
      {"download-pinned", [&] { copy(transfer().pinned, transfer().device); }},
      {"upload-vec", [&] { blocking_copy(transfer().device, transfer().pageable.data(), cudaMemcpyHostToDevice); }},
      {"download-vec", [&] { blocking_copy(transfer().pageable.data(), transfer().device, cudaMemcpyDeviceToHost); }},
  };

  std::string work;
  for (int count; std::cin >> work >> count;) {
    double seconds;
    if (work == "threads") {
      seconds = from_threads(lanes, count);
    } else {
      const std::function<void()>& step = steps.at(work);
      double start = now();
      for (int i = 0; i < count; i++) step();
      seconds = now() - start;
      lane.wait();
    }
    std::printf("%.9f\n", seconds);
    std::fflush(stdout);
  }
}
