/* Lanework's C interface. Written by cbindgen; do not edit.
 *
 * Every function may be called from any thread, with no set-up call. A null or released handle and a null pointer
 * are errors. Any other pointer must be valid for what its function says.
 *
 * This interface only grows: a program that is built with it runs with every later library. */

#ifndef LANEWORK_H
#define LANEWORK_H

#include <stddef.h>
#include <stdint.h>

#define LANEWORK_VERSION "0.1.0"

// A `LaneworkShape` of one dimension and no threads, with Lanework's choice of block.
#define LANEWORK_SHAPE_INIT {sizeof(LaneworkShape), 1, {0, 0, 0}, {0, 0, 0}, 0}

// The outcome of a call. Later versions may add codes.
enum LaneworkStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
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
  // A launch needs more than the device allows, or a function is too large.
  LANEWORK_STATUS_LIMIT = 5,
  // Memory ran out. The device is still usable.
  LANEWORK_STATUS_OUT_OF_MEMORY = 6,
  // A kernel or a function could not be compiled.
  LANEWORK_STATUS_COMPILE = 7,
  // A kernel or a function faulted, and the message is its report. The device is still usable.
  LANEWORK_STATUS_FAULT = 8,
  // The device's context is dead.
  LANEWORK_STATUS_DEVICE_LOST = 9,
  // This process was made by `fork` after its parent had used a device.
  LANEWORK_STATUS_FORKED = 10,
  // The driver or the system failed in some other way.
  LANEWORK_STATUS_DRIVER = 11,
  // A bug in Lanework.
  LANEWORK_STATUS_INTERNAL = 12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum LaneworkStatus LaneworkStatus;
#else
typedef int32_t LaneworkStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The type of a value. A bool is one byte, which holds 0 or 1. Later versions may add types.
enum LaneworkType
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  LANEWORK_TYPE_BOOL = 1,
  LANEWORK_TYPE_I8 = 2,
  LANEWORK_TYPE_I16 = 3,
  LANEWORK_TYPE_I32 = 4,
  LANEWORK_TYPE_I64 = 5,
  LANEWORK_TYPE_U8 = 6,
  LANEWORK_TYPE_U16 = 7,
  LANEWORK_TYPE_U32 = 8,
  LANEWORK_TYPE_U64 = 9,
  LANEWORK_TYPE_F32 = 10,
  LANEWORK_TYPE_F64 = 11,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum LaneworkType LaneworkType;
#else
typedef uint32_t LaneworkType;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Bytes in a device's memory.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkBuffer;

// An argument of a launch. Only the `lanework_argument_` functions make one. Its size is fixed, and its fields
// are opaque: later versions may add kinds.
typedef struct {
  uint32_t kind;
  const void *data;
  size_t size;
  LaneworkBuffer buffer;
} LaneworkArgument;

// A device. A handle of any kind is null when it is all zeros.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkDevice;

// A function of one point that is being recorded.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkBuilder;

// A symbolic number. It belongs to the builder that made it, and needs no release.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkValue;

// A small function that a function of one point calls. It belongs to the builder that made it, and needs no release.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkUnit;

// A queue of work on a device.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkStream;

// A function of one point that is compiled for a device.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkFunction;

// A kernel that is loaded on a device.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkKernel;

// The threads of a launch. Start from `LANEWORK_SHAPE_INIT`: later versions may add fields at the end.
typedef struct {
  // `sizeof(LaneworkShape)`, as the program was compiled.
  size_t struct_size;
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

// The library's version, such as "0.1.0". The header's is `LANEWORK_VERSION`.
const char *lanework_version(void);

// An argument that is passed by value: `size` bytes at `data`, which the launch copies.
LaneworkArgument lanework_argument_value(const void *data, size_t size);

// A buffer that is only read: a kernel's `&[T]`, or a function's input.
LaneworkArgument lanework_argument_input(LaneworkBuffer buffer);

// A buffer that is written: a kernel's `&mut [T]`, which it may read too, or a function's output.
LaneworkArgument lanework_argument_output(LaneworkBuffer buffer);

// Makes a buffer of `size` bytes, all zero.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_buffer_create(LaneworkDevice device, size_t size, LaneworkBuffer *out);

// Wraps `size` bytes of the host program's memory: a device pointer, or on the CPU device a host pointer. Memory that
// the driver knows to be of the wrong kind, device or size is an error. Releasing the handle waits for the work
// that uses it.
//
// # Safety
// The memory outlives the handle, no other buffer covers it, and the program's own use of it does not race with
// Lanework's. `out` may be written.
LaneworkStatus lanework_buffer_adopt(LaneworkDevice device,
                                     void *pointer,
                                     size_t size,
                                     LaneworkBuffer *out);

// Copies `size` bytes from the host into the buffer at `offset`, after the work that is queued on it. `data` may
// be reused as soon as this returns.
//
// # Safety
// `data` holds `size` bytes.
LaneworkStatus lanework_buffer_write(LaneworkBuffer buffer,
                                     size_t offset,
                                     const void *data,
                                     size_t size);

// Waits for the work that writes the buffer, and copies `size` bytes at `offset` to the host. It reports a fault
// that spoiled them.
//
// # Safety
// `data` has room for `size` bytes.
LaneworkStatus lanework_buffer_read(LaneworkBuffer buffer,
                                    size_t offset,
                                    void *data,
                                    size_t size);

// Releases the handle. The memory is reused only after the work that is queued on it. Adopted memory is never freed.
LaneworkStatus lanework_buffer_release(LaneworkBuffer buffer);

// Starts a function of one point. A call that fails leaves the builder usable.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_create(LaneworkBuilder *out);

// Sets an option of the compiler: "name"; "plan" to "thread", "waves", "pieces" or "rounds"; "float_mode" to "faithful",
// "algebra" or "strict"; "fuse" or "cache" to "true" or "false"; "scratch_budget" to a number of bytes.
//
// # Safety
// `option` and `value` are C strings.
LaneworkStatus lanework_builder_set_option(LaneworkBuilder builder,
                                           const char *option,
                                           const char *value);

// Sets the source line that the faults of later operations name. With a null `file` they name none.
//
// # Safety
// `file` is null or a C string.
LaneworkStatus lanework_builder_set_location(LaneworkBuilder builder, const char *file, uint32_t line);

// Adds an argument that is a buffer, with one C struct of these fields for each point. It gives a value for each field.
//
// # Safety
// `types` holds `count` of them, and `out` has room for as many values.
LaneworkStatus lanework_builder_add_input(LaneworkBuilder builder,
                                          const LaneworkType *types,
                                          size_t count,
                                          LaneworkValue *out);

// As `lanework_builder_add_input`, for one struct that each launch passes by value.
//
// # Safety
// `types` holds `count` of them, and `out` has room for as many values.
LaneworkStatus lanework_builder_add_parameter(LaneworkBuilder builder,
                                              const LaneworkType *types,
                                              size_t count,
                                              LaneworkValue *out);

// Adds a result: a buffer that gets one C struct of these values for each point.
//
// # Safety
// `values` holds `count` of them.
LaneworkStatus lanework_builder_add_output(LaneworkBuilder builder,
                                           const LaneworkValue *values,
                                           size_t count);

// Makes a constant from the number at `data`. Unlike other values, it is valid inside and outside every unit.
//
// # Safety
// `data` holds a number of that type, and `out` may be written.
LaneworkStatus lanework_builder_constant(LaneworkBuilder builder,
                                         LaneworkType type,
                                         const void *data,
                                         LaneworkValue *out);

// Records the operation of that name, such as "add", "lt", "sin" or "select". The manual lists them. Operands are
// never converted.
//
// # Safety
// `operation` is a C string, `operands` holds `count` values, and `out` may be written.
LaneworkStatus lanework_builder_apply(LaneworkBuilder builder,
                                      const char *operation,
                                      const LaneworkValue *operands,
                                      size_t count,
                                      LaneworkValue *out);

// Converts a value as Rust's `as` does: integers wrap, and floats saturate. A number is true unless it is zero.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_cast(LaneworkBuilder builder,
                                     LaneworkValue value,
                                     LaneworkType type,
                                     LaneworkValue *out);

// Starts a unit, and gives a value for each of its arguments. Operations go into it until it is ended; it may use
// only those values and constants. Units may be begun inside one another.
//
// # Safety
// `name` is a C string, `types` holds `count` of them, and `out` has room for as many values.
LaneworkStatus lanework_builder_begin_unit(LaneworkBuilder builder,
                                           const char *name,
                                           const LaneworkType *types,
                                           size_t count,
                                           LaneworkValue *out);

// Ends the innermost unit, with these results.
//
// # Safety
// `results` holds `count` values, and `out` may be written.
LaneworkStatus lanework_builder_end_unit(LaneworkBuilder builder,
                                         const LaneworkValue *results,
                                         size_t count,
                                         LaneworkUnit *out);

// Calls a unit, which has `result_count` results. The compiler may inline the call, or run many at once.
//
// # Safety
// `arguments` holds `count` values, and `out` has room for `result_count`.
LaneworkStatus lanework_builder_call(LaneworkBuilder builder,
                                     LaneworkUnit unit,
                                     const LaneworkValue *arguments,
                                     size_t count,
                                     LaneworkValue *out,
                                     size_t result_count);

// Releases the handle, with its values and units. The functions that were compiled from it live on.
LaneworkStatus lanework_builder_release(LaneworkBuilder builder);

// Makes a device that works in the host's `CUcontext`; null means the calling thread's current one. Each such
// device has its own memory pool and kernels, so keep one for as long as the context lives.
//
// # Safety
// The context outlives the device and all that is made on it, and `out` may be written.
LaneworkStatus lanework_cuda_adopt_context(void *context, LaneworkDevice *out);

// Wraps the host's `CUstream` or `cudaStream_t`; null is the legacy default stream. Releasing the handle waits for
// the work that was queued through it, and does not destroy the stream.
//
// # Safety
// The stream outlives the handle and is not being captured into a graph, and `out` may be written.
LaneworkStatus lanework_cuda_adopt_stream(LaneworkDevice device,
                                          void *stream,
                                          LaneworkStream *out);

// Opens the device called "cpu", "cuda", "metal", "vulkan" or "dx12"; ":N" after a GPU's name picks one of
// several. With a null `name`, it opens the one that `LANEWORK_DEVICE` names, else the first GPU, else the CPU.
//
// # Safety
// `name` is null or a C string, and `out` may be written.
LaneworkStatus lanework_device_open(const char *name,
                                    LaneworkDevice *out);

// Writes a description such as "cuda:0 (NVIDIA H100)" as a C string, cut short if it does not fit. `needed` gets
// the size that would hold all of it.
//
// # Safety
// `text` has room for `size` bytes, and `needed` is null or may be written.
LaneworkStatus lanework_device_describe(LaneworkDevice device,
                                        char *text,
                                        size_t size,
                                        size_t *needed);

// Releases the handle. The device lives on while any of its streams, buffers or kernels does.
LaneworkStatus lanework_device_release(LaneworkDevice device);

// Makes a stream. Work in different streams may overlap; uses of one buffer are put in order automatically.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_stream_create(LaneworkDevice device, LaneworkStream *out);

// Waits for the work in the stream, and reports a fault of a kernel that this thread launched there.
LaneworkStatus lanework_stream_synchronize(LaneworkStream stream);

// Releases the handle. Work that is queued still runs.
LaneworkStatus lanework_stream_release(LaneworkStream stream);

// Compiles for `device` what the builder holds: at least one input and one output, and no unit that is not ended.
// The builder may be compiled again.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_function_compile(LaneworkDevice device,
                                         LaneworkBuilder builder,
                                         LaneworkFunction *out);

// Queues the function for each of `points` points. The arguments are its inputs and parameters in the order that
// they were added, and then its outputs. Each buffer holds one struct for each point.
//
// # Safety
// `arguments` holds `count` of them, and the bytes of each value may be read.
LaneworkStatus lanework_function_launch(LaneworkFunction function,
                                        LaneworkStream stream,
                                        size_t points,
                                        const LaneworkArgument *arguments,
                                        size_t count);

// Writes how the function was compiled, as `lanework_device_describe` writes: its plan, operations, registers, memory
// and compile time. The text is for people, and its form may change.
//
// # Safety
// `text` has room for `size` bytes, and `needed` is null or may be written.
LaneworkStatus lanework_function_report(LaneworkFunction function,
                                        char *text,
                                        size_t size,
                                        size_t *needed);

// Releases the handle. Launches that are queued still run.
LaneworkStatus lanework_function_release(LaneworkFunction function);

// Compiles for `device` the text that `Kernel::save` wrote in Rust.
//
// # Safety
// `saved` holds `size` bytes, and `out` may be written. A kernel is code: damage is detected, but forgery is not.
LaneworkStatus lanework_kernel_load(LaneworkDevice device,
                                    const void *saved,
                                    size_t size,
                                    LaneworkKernel *out);

// Releases the handle. Launches that are queued still run.
LaneworkStatus lanework_kernel_release(LaneworkKernel kernel);

// Queues a kernel. The number of arguments is checked, and each one's kind, size, alignment and device. A buffer's
// length is its size over that of the kernel's element.
//
// # Safety
// `shape` may be read, `arguments` holds `count` of them, and the bytes of each value may be read.
LaneworkStatus lanework_kernel_launch(LaneworkKernel kernel,
                                      LaneworkStream stream,
                                      const LaneworkShape *shape,
                                      const LaneworkArgument *arguments,
                                      size_t count);

// Writes a line for each function of the math library, as `lanework_device_describe` writes its text. A line has
// the name, "real" or "complex", the count of the numbers that it takes, and its name in Julia or "-", with spaces
// between: "ln real 1 log". Later versions may add words to a line.
//
// # Safety
// `text` has room for `size` bytes, and `needed` is null or may be written.
LaneworkStatus lanework_math_functions(char *text,
                                       size_t size,
                                       size_t *needed);

// Why the calling thread's latest failed call failed, as UTF-8; empty if none has. It is never null, and stays
// valid until the thread's next failure or its end.
const char *lanework_error_message(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LANEWORK_H */
