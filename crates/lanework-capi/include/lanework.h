/* Lanework's C interface. Written by cbindgen; do not edit.
 *
 * Every function may be called from any thread, with no set-up call. A null or released handle and a null pointer
 * are errors. Any other pointer must be valid for what its function says. */

#ifndef LANEWORK_H
#define LANEWORK_H

#include <stddef.h>
#include <stdint.h>

// The outcome of a call. Later versions may add codes.
typedef enum LaneworkStatus {
  // Success.
  LANEWORK_STATUS_OK = 0,
  // An argument is wrong. Nothing was queued.
  LANEWORK_STATUS_INVALID_ARGUMENT = 1,
  // A handle is null, released, or of another kind.
  LANEWORK_STATUS_INVALID_HANDLE = 2,
  // A device, driver or library is absent.
  LANEWORK_STATUS_UNAVAILABLE = 3,
  // The device cannot do this.
  LANEWORK_STATUS_UNSUPPORTED = 4,
  // A launch needs more than the device allows.
  LANEWORK_STATUS_LIMIT = 5,
  // Memory ran out. The device is still usable.
  LANEWORK_STATUS_OUT_OF_MEMORY = 6,
  // A kernel could not be compiled.
  LANEWORK_STATUS_COMPILE = 7,
  // A kernel faulted, and the message is its report. The device is still usable.
  LANEWORK_STATUS_FAULT = 8,
  // The device's context is dead.
  LANEWORK_STATUS_DEVICE_LOST = 9,
  // This process was made by `fork` after its parent had used a device.
  LANEWORK_STATUS_FORKED = 10,
  // The driver or the system failed in some other way.
  LANEWORK_STATUS_DRIVER = 11,
  // A bug in Lanework.
  LANEWORK_STATUS_INTERNAL = 12,
} LaneworkStatus;

// A device. A handle of any kind is null when it is all zeros.
typedef struct LaneworkDevice {
  // Opaque.
  uint64_t id;
} LaneworkDevice;

// Bytes in a device's memory.
typedef struct LaneworkBuffer {
  // Opaque.
  uint64_t id;
} LaneworkBuffer;

// A queue of work on a device.
typedef struct LaneworkStream {
  // Opaque.
  uint64_t id;
} LaneworkStream;

// An argument of a kernel. Its fields are opaque: `lanework_value`, `lanework_input` and `lanework_output` make one.
typedef struct LaneworkArgument {
  uint32_t kind;
  const void *data;
  size_t size;
  struct LaneworkBuffer buffer;
} LaneworkArgument;

// A kernel that is loaded on a device.
typedef struct LaneworkKernel {
  // Opaque.
  uint64_t id;
} LaneworkKernel;

// The threads of a launch.
typedef struct LaneworkShape {
  // How many entries of the two arrays count: 1, 2 or 3.
  size_t dimensions;
  // Threads in the whole launch, not blocks.
  size_t threads[3];
  // Threads in a block; all zero to let Lanework choose.
  size_t block[3];
  // Dynamic shared memory for each block.
  size_t shared_bytes;
} LaneworkShape;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *lanework_version(void);

// Makes a buffer of `size` bytes, all zero.
//
// # Safety
// `out` may be written.
enum LaneworkStatus lanework_buffer_create(struct LaneworkDevice device,
                                           size_t size,
                                           struct LaneworkBuffer *out);

// Wraps `size` bytes of the host program's memory: a device pointer, or on the CPU device a host pointer. Memory that
// the driver knows to be of the wrong kind, device or size is an error. Releasing the handle waits for the work
// that uses it.
//
// # Safety
// The memory outlives the handle, no other buffer covers it, and the program's own use of it does not race with
// Lanework's. `out` may be written.
enum LaneworkStatus lanework_buffer_adopt(struct LaneworkDevice device,
                                          void *pointer,
                                          size_t size,
                                          struct LaneworkBuffer *out);

// Copies `size` bytes from the host into the buffer at `offset`, after the work that is queued on it. `data` may
// be reused as soon as this returns.
//
// # Safety
// `data` holds `size` bytes.
enum LaneworkStatus lanework_buffer_write(struct LaneworkBuffer buffer,
                                          size_t offset,
                                          const void *data,
                                          size_t size);

// Waits for the work that writes the buffer, and copies `size` bytes at `offset` to the host. It reports a fault
// that spoiled them.
//
// # Safety
// `data` has room for `size` bytes.
enum LaneworkStatus lanework_buffer_read(struct LaneworkBuffer buffer,
                                         size_t offset,
                                         void *data,
                                         size_t size);

// Releases the handle. The memory is reused only after the work that is queued on it. Adopted memory is never freed.
enum LaneworkStatus lanework_buffer_release(struct LaneworkBuffer buffer);

// Makes a device that works in the host's `CUcontext`; null means the calling thread's current one. Each such
// device has its own memory pool and kernels, so keep one for as long as the context lives.
//
// # Safety
// The context outlives the device and all that is made on it, and `out` may be written.
enum LaneworkStatus lanework_cuda_adopt_context(void *context, struct LaneworkDevice *out);

// Wraps the host's `CUstream` or `cudaStream_t`; null is the legacy default stream. Releasing the handle waits for
// the work that was queued through it, and does not destroy the stream.
//
// # Safety
// The stream outlives the handle and is not being captured into a graph, and `out` may be written.
enum LaneworkStatus lanework_cuda_adopt_stream(struct LaneworkDevice device,
                                               void *stream,
                                               struct LaneworkStream *out);

// Opens the device called "cpu", "cuda" or "cuda:N". With a null `name`, it opens the one that `LANEWORK_DEVICE`
// names, else the first GPU, else the CPU.
//
// # Safety
// `name` is null or a C string, and `out` may be written.
enum LaneworkStatus lanework_device_open(const char *name,
                                         struct LaneworkDevice *out);

// Writes a description such as "cuda:0 (NVIDIA H100)" as a C string, cut short if it does not fit.
//
// # Safety
// `text` has room for `size` bytes.
enum LaneworkStatus lanework_device_describe(struct LaneworkDevice device, char *text, size_t size);

// Releases the handle. The device lives on while any of its streams, buffers or kernels does.
enum LaneworkStatus lanework_device_release(struct LaneworkDevice device);

// Makes a stream. Work in different streams may overlap; uses of one buffer are put in order automatically.
//
// # Safety
// `out` may be written.
enum LaneworkStatus lanework_stream_create(struct LaneworkDevice device, struct LaneworkStream *out);

// Waits for the work in the stream, and reports a fault of a kernel that this thread launched there.
enum LaneworkStatus lanework_stream_wait(struct LaneworkStream stream);

// Releases the handle. Work that is queued still runs.
enum LaneworkStatus lanework_stream_release(struct LaneworkStream stream);

// An argument that is passed by value: `size` bytes at `data`, which `lanework_launch` copies.
struct LaneworkArgument lanework_value(const void *data, size_t size);

// A buffer for a `&[T]` parameter.
struct LaneworkArgument lanework_input(struct LaneworkBuffer buffer);

// A buffer for a `&mut [T]` parameter, which the kernel may read too.
struct LaneworkArgument lanework_output(struct LaneworkBuffer buffer);

// Compiles for `device` the text that `Kernel::save` wrote in Rust.
//
// # Safety
// `saved` holds `size` bytes, and `out` may be written. A kernel is code: damage is detected, but forgery is not.
enum LaneworkStatus lanework_kernel_load(struct LaneworkDevice device,
                                         const void *saved,
                                         size_t size,
                                         struct LaneworkKernel *out);

// Releases the handle. Launches that are queued still run.
enum LaneworkStatus lanework_kernel_release(struct LaneworkKernel kernel);

// Queues a kernel. The number of arguments is checked, and each one's kind, size, alignment and device. A buffer's
// length is its size over that of the kernel's element.
//
// # Safety
// `shape` may be read, `arguments` holds `count` of them, and the bytes of each value may be read.
enum LaneworkStatus lanework_launch(struct LaneworkKernel kernel,
                                    struct LaneworkStream stream,
                                    const struct LaneworkShape *shape,
                                    const struct LaneworkArgument *arguments,
                                    size_t count);

// Why the calling thread's latest failed call failed, as UTF-8; empty if none has. It is never null, and stays
// valid until the thread's next failure or its end.
const char *lanework_error_message(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LANEWORK_H */
