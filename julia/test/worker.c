// The start routine of a thread that Julia knows nothing of. It runs a compiled function of one double.
#include <lanework.h>

typedef struct {
    LaneworkDevice device;
    LaneworkFunction function;
    const double *points;
    double *results;
    size_t count;
} Job;

// Gives the job, or null if a call failed.
void *worker(void *pointer) {
    const Job *job = pointer;
    const size_t size = job->count * sizeof(double);
    LaneworkStream stream = {0};
    LaneworkBuffer points = {0}, results = {0};
    int failed = lanework_stream_create(job->device, &stream) || lanework_buffer_create(job->device, size, &points) ||
                 lanework_buffer_create(job->device, size, &results) ||
                 lanework_buffer_write(points, 0, job->points, size);
    LaneworkArgument arguments[] = {lanework_argument_input(points), lanework_argument_output(results)};
    failed = failed || lanework_function_launch(job->function, stream, job->count, arguments, 2) ||
             lanework_buffer_read(results, 0, job->results, size);
    failed |= lanework_buffer_release(points) | lanework_buffer_release(results) | lanework_stream_release(stream);
    return failed ? NULL : pointer;
}
