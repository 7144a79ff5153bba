// Loads the saved kernel on standard input, and runs it. It is also valid C++.
#include <lanework.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(LaneworkStatus status) {
    if (status != LANEWORK_STATUS_OK) {
        fprintf(stderr, "%s\n", lanework_error_message());
        exit(1);
    }
}

static LaneworkBuffer upload(LaneworkDevice device, const float data[3]) {
    LaneworkBuffer buffer;
    check(lanework_buffer_create(device, 3 * sizeof(float), &buffer));
    check(lanework_buffer_write(buffer, 0, data, 3 * sizeof(float)));
    return buffer;
}

static int a_forked_child_is_refused(LaneworkStream stream) {
    int outcome = 1;
    if (fork() == 0) {
        execlp(lanework_stream_wait(stream) == LANEWORK_STATUS_FORKED ? "true" : "false", "child", (char *)NULL);
        _exit(1);
    }
    return wait(&outcome) > 0 && outcome == 0;
}

int main(void) {
    static char saved[65536];
    size_t size = fread(saved, 1, sizeof saved, stdin);
    float alpha = 2, x[] = {1, 2, 3}, y[] = {4, 5, 6}, result[] = {0, 0, 0};

    LaneworkDevice device;
    LaneworkStream stream;
    LaneworkKernel kernel;
    check(lanework_device_open(NULL, &device));
    check(lanework_stream_create(device, &stream));
    check(lanework_kernel_load(device, saved, size, &kernel));
    LaneworkBuffer a = upload(device, x), b = upload(device, y), c = upload(device, result);

    LaneworkShape shape = {1, {3, 0, 0}, {0, 0, 0}, 0};
    LaneworkArgument arguments[] = {
        lanework_value(&alpha, sizeof alpha), lanework_input(a), lanework_input(b), lanework_output(c)};
    check(lanework_launch(kernel, stream, &shape, arguments, 4));
    check(lanework_stream_wait(stream));
    int refused = a_forked_child_is_refused(stream);
    check(lanework_buffer_read(c, 0, result, sizeof result));
    printf("%g %g %g\n", result[0], result[1], result[2]);

    check(lanework_buffer_release(a));
    check(lanework_buffer_release(b));
    check(lanework_buffer_release(c));
    check(lanework_kernel_release(kernel));
    check(lanework_stream_release(stream));
    check(lanework_device_release(device));
    return !refused;
}
