// The host without a GPU: the kernel runs on the CPU device, in memory from malloc.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "saxpy.h"

static float *allocate(const float values[3]) {
    float *memory = malloc(3 * sizeof(float));
    if (!memory) exit(1);
    return memcpy(memory, values, 3 * sizeof(float));
}

int main(void) {
    const float a[] = {1, 2, 3}, b[] = {4, 5, 6}, zeros[3] = {0};
    Job job = {.alpha = 2, .a = allocate(a), .b = allocate(b), .c = allocate(zeros), .length = 3};
    if (run_on_a_pthread(&job)) return 1;

    printf("%g %g %g\n", job.c[0], job.c[1], job.c[2]);
    int changed = memcmp(job.a, a, sizeof a) || memcmp(job.b, b, sizeof b);
    free(job.a);
    free(job.b);
    free(job.c);
    return changed;
}
