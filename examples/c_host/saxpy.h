// The Rust library's one function, and a way to call it from a thread that Rust knows nothing of.
#ifndef SAXPY_H
#define SAXPY_H

#include <pthread.h>
#include <stddef.h>

typedef struct {
    void *context; // A CUcontext, or NULL for the CPU.
    float alpha;
    float *a, *b, *c;
    size_t length;
} Job;

// Computes c = alpha * a + b, and gives 0 on success.
int run_saxpy(const Job *job);

static void *worker(void *job) { return run_saxpy(job) == 0 ? job : NULL; }

// The calling thread is blocked throughout, so the library can get no help from it.
static int run_on_a_pthread(Job *job) {
    pthread_t thread;
    void *finished = NULL;
    return pthread_create(&thread, NULL, worker, job) != 0 || pthread_join(thread, &finished) != 0 || !finished;
}

#endif
