// A child that is made by fork is refused, and its parent goes on.
#include <lanework.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    LaneworkDevice device;
    LaneworkStream stream;
    int outcome = 1;
    if (lanework_device_open(NULL, &device) || lanework_stream_create(device, &stream)) return 1;
    if (fork() == 0) _exit(lanework_stream_synchronize(stream) != LANEWORK_STATUS_FORKED);
    return wait(&outcome) < 0 || outcome != 0 || lanework_stream_synchronize(stream);
}
