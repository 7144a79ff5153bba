// A program that makes its own context, allocates with the CUDA runtime, and lends both to a Rust library.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "saxpy.h"

#define CHECK(call) check((int)(call), #call)

static void check(int code, const char *call) {
    if (code != 0) {
        fprintf(stderr, "%s gave %d\n", call, code);
        exit(1);
    }
}

static float *allocate(const float values[3]) {
    void *memory;
    CHECK(cudaMalloc(&memory, 3 * sizeof(float)));
    CHECK(cudaMemcpy(memory, values, 3 * sizeof(float), cudaMemcpyHostToDevice));
    return memory;
}

static void read_and_free(float *memory, float values[3]) {
    CHECK(cudaMemcpy(values, memory, 3 * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(memory));
}

int main(void) {
    CUdevice device;
    CUcontext context, current;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&context, NULL, 0, device));
#else
    CHECK(cuCtxCreate(&context, 0, device));
#endif

    const float a[] = {1, 2, 3}, b[] = {4, 5, 6}, zeros[3] = {0};
    Job job = {.context = context, .alpha = 2, .a = allocate(a), .b = allocate(b), .c = allocate(zeros), .length = 3};
    CHECK(run_on_a_pthread(&job));

    // The context and the memory are still this program's.
    float values[3];
    CHECK(cuCtxGetCurrent(&current));
    CHECK(current != context);
    read_and_free(job.a, values);
    CHECK(memcmp(values, a, sizeof a));
    read_and_free(job.b, values);
    CHECK(memcmp(values, b, sizeof b));
    read_and_free(job.c, values);
    CHECK(cuCtxDestroy(context));
    printf("%g %g %g\n", values[0], values[1], values[2]);
    return 0;
}
