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

// A function of one point, or a kernel, that is being recorded.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkBuilder;

// An array of C structs with any number of axes. It belongs to the builder that made it, and needs no release.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkArray;

// A symbolic number. It belongs to the builder that made it, and needs no release.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkValue;

// A device. A handle of any kind is null when it is all zeros.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkDevice;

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

// What `cuLaunchKernel` takes, but the stream. The pointers are valid until their pack is released.
typedef struct {
  // The `CUfunction`.
  void *function;
  // Blocks in the grid.
  uint32_t grid[3];
  // Threads in a block.
  uint32_t block[3];
  // The value for `sharedMemBytes`.
  uint32_t shared_bytes;
  // The value for `kernelParams`.
  void **kernel_params;
} LaneworkRawLaunch;

// The parameters of one launch by the driver itself.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkPack;

// A function of one point that is compiled for a device.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkFunction;

// What to integrate over, and when to stop. After `bounds`, a field that is zero has its default.
typedef struct {
  // `sizeof(LaneworkIntegration)`, as the program was compiled.
  size_t struct_size;
  // The count of the variables.
  size_t dimensions;
  // The lower and the upper bound of the first variable, then those of the second, and so on.
  const double *bounds;
  // "vegas", which is the default, or "plain".
  const char *method;
  // It stops once each error is at most this share of its value. With no tolerance and no budget it is 0.001.
  double tolerance;
  // An error of at most this size is accepted too.
  double absolute_tolerance;
  // The most points to draw.
  uint64_t budget;
  // The most points in an iteration.
  uint64_t iteration_points;
  // The seed of the random numbers.
  uint64_t seed;
  // Unless it is 0, a value that is not finite is taken as 0 and counted, and is no error.
  uint64_t count_non_finite;
  // A file in which the run is saved as it goes, and from which it resumes.
  const char *checkpoint;
} LaneworkIntegration;

// The integral of one output.
typedef struct {
  // The estimate.
  double value;
  // Its standard deviation.
  double error;
  // How far the iterations scatter, against their own errors.
  double chi2_per_dof;
} LaneworkEstimate;

// How an integration went.
typedef struct {
  // 1 if there was a tolerance, and every error is within it and can be trusted; else 0.
  uint64_t converged;
  // The iterations that count towards the result.
  uint64_t iterations;
  // The points drawn.
  uint64_t points;
  // Those of them at which a value was not finite.
  uint64_t non_finite;
} LaneworkIntegrationSummary;

// A function that may use the values around it. It belongs to the builder that made it, and needs no release.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkClosure;

// A function of the time and the state, at whose root a path stops.
typedef struct {
  // It gives one number.
  LaneworkClosure function;
  // Above 0 it counts only as it rises through zero, below 0 only as it falls, and at 0 both ways.
  int32_t direction;
} LaneworkEvent;

// One path of `dy/dt = slope(t, y)`. All its floats have one type.
typedef struct {
  // `sizeof(LaneworkPath)`, as the program was compiled.
  size_t struct_size;
  // "explicit" or "stiff".
  const char *method;
  // From the time and the state to the state's rate of change.
  LaneworkClosure slope;
  // The count of the equations.
  size_t equations;
  // The first state: a value for each equation.
  const LaneworkValue *start;
  // The first and the last time.
  LaneworkValue span[2];
  // A step's error may be this share of each value,
  LaneworkValue relative_tolerance;
  // and so much more: a value for each equation.
  const LaneworkValue *absolute_tolerances;
  // Null to let the error choose the steps, or else their length.
  LaneworkValue fixed_step;
  // No step is longer. It may be infinite.
  LaneworkValue max_step;
  // The most steps to try, or 0 for a million.
  uint32_t max_steps;
  // The first of these that happens stops the path.
  const LaneworkEvent *events;
  // Their count.
  size_t event_count;
  // The times at which the state is wanted, in the order in which they are passed.
  const double *times;
  // Their count.
  size_t time_count;
  // Null to get the states at those times as results. Or else a table with `axes` 0, which a launch passes as an
  // input, and which gets them: by path, by equation, and by time.
  LaneworkArray samples;
  // With `samples`, another such table, which a launch fills with the same times as floats of the state's type;
  LaneworkArray sample_times;
  // and the number of this path, a u64 that no other point has.
  LaneworkValue number;
} LaneworkPath;

// A block, a branch or a loop. It belongs to the builder that made it, and needs no release.
typedef struct {
  // Opaque.
  uint64_t id;
} LaneworkRegion;

// The shape of a routine's matrices.
typedef struct {
  // Of the first matrix, or the length of a list.
  size_t rows;
  // Of the first matrix; 1 for a list.
  size_t columns;
  // The columns of the second matrix, or 0 if the routine takes none.
  size_t right_sides;
  // Unless it is 0, an entry is two floats, with the real part first.
  uint32_t is_complex;
  // Unless it is 0, matrices are listed column by column, and not row by row.
  uint32_t by_columns;
} LaneworkMatrixShape;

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

// Adds an argument that is an array: a buffer of a kernel, or a table that every point of a function may read.
//
// With `axes` 0 it is the whole buffer, as one axis. Otherwise a launch passes the buffer, and then by value
// `2 * axes + 1` numbers of 64 bits that count elements: each length, each step, and the first element's position.
// A kernel's array that is stored to must be passed as an output.
//
// # Safety
// `name` is a C string, `types` holds `count` of them, and `out` may be written.
LaneworkStatus lanework_builder_add_array(LaneworkBuilder builder,
                                          const char *name,
                                          const LaneworkType *types,
                                          size_t count,
                                          size_t axes,
                                          LaneworkArray *out);

// Makes an array of each thread or point. Its contents are unspecified until they are written.
//
// # Safety
// `name` is a C string, `types` holds `count` of them, `shape` holds `axes` lengths, and `out` may be written.
LaneworkStatus lanework_builder_local_array(LaneworkBuilder builder,
                                            const char *name,
                                            const LaneworkType *types,
                                            size_t count,
                                            const size_t *shape,
                                            size_t axes,
                                            LaneworkArray *out);

// As `lanework_builder_local_array`, for one that the threads of a kernel's block share. With a null `shape` it has
// one axis, and as many elements as fit the launch's `shared_bytes`; a kernel may have one such.
//
// # Safety
// As there, but `shape` may be null.
LaneworkStatus lanework_builder_shared_array(LaneworkBuilder builder,
                                             const char *name,
                                             const LaneworkType *types,
                                             size_t count,
                                             const size_t *shape,
                                             size_t axes,
                                             LaneworkArray *out);

// Makes an array that is compiled into the code, from its elements in row-major order.
//
// # Safety
// As for `lanework_builder_local_array`, and `data` holds all the elements.
LaneworkStatus lanework_builder_constant_array(LaneworkBuilder builder,
                                               const char *name,
                                               const LaneworkType *types,
                                               size_t count,
                                               const size_t *shape,
                                               size_t axes,
                                               const void *data,
                                               LaneworkArray *out);

// Makes an array of `axes` axes over the memory of another. `geometry` has `2 * axes + 1` values, all u64, as a launch
// passes them for `lanework_builder_add_array`. A step may wrap. Each access is also checked against that memory.
//
// # Safety
// `geometry` holds that many values, and `out` may be written.
LaneworkStatus lanework_builder_view(LaneworkBuilder builder,
                                     LaneworkArray array,
                                     const LaneworkValue *geometry,
                                     size_t axes,
                                     LaneworkArray *out);

// The length of an axis, as a u64.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_length(LaneworkBuilder builder,
                                       LaneworkArray array,
                                       size_t axis,
                                       LaneworkValue *out);

// Reads `count` fields of an element, from field `first` on. Each index is a u64 that counts from 0, and is checked.
//
// # Safety
// `indices` holds a value for each axis, and `out` has room for `count` values.
LaneworkStatus lanework_builder_load(LaneworkBuilder builder,
                                     LaneworkArray array,
                                     const LaneworkValue *indices,
                                     size_t first,
                                     size_t count,
                                     LaneworkValue *out);

// Writes `count` fields of an element, from field `first` on.
//
// # Safety
// `indices` holds a value for each axis, and `values` holds `count`.
LaneworkStatus lanework_builder_store(LaneworkBuilder builder,
                                      LaneworkArray array,
                                      const LaneworkValue *indices,
                                      size_t first,
                                      size_t count,
                                      const LaneworkValue *values);

// Updates a field of 32 or 64 bits indivisibly, and gives its old value. "add", "min", "max", "and", "or", "xor" and
// "swap" have one operand, and "compare_exchange" has the expected value and the new one.
//
// # Safety
// `operation` is a C string, `indices` holds a value for each axis, `operands` holds `count`, and `out` may be written.
LaneworkStatus lanework_builder_atomic(LaneworkBuilder builder,
                                       const char *operation,
                                       LaneworkArray array,
                                       const LaneworkValue *indices,
                                       size_t field,
                                       const LaneworkValue *operands,
                                       size_t count,
                                       LaneworkValue *out);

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

// Waits for all work on the buffer, and gives its address: a `CUdeviceptr`, or on the CPU device a host pointer. The
// program's own work on it must end before Lanework uses the buffer again, or it is released.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_buffer_pointer(LaneworkBuffer buffer,
                                       void **out);

// Releases the handle. The memory is reused only after the work that is queued on it. Adopted memory is never freed.
LaneworkStatus lanework_buffer_release(LaneworkBuffer buffer);

// Starts a function of one point. A call that fails leaves the builder usable.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_create(LaneworkBuilder *out);

// Starts a kernel. `block` is null, or the threads along x, y and z in the blocks of every launch.
//
// # Safety
// `name` is a C string, `block` is null or holds three numbers, and `out` may be written.
LaneworkStatus lanework_builder_create_kernel(const char *name, const size_t *block, LaneworkBuilder *out);

// Sets an option of the compiler: "name"; "plan" to "thread", "waves", "pieces" or "rounds"; "float_mode" to
// "faithful", "algebra" or "strict"; "fuse" or "cache" to "true" or "false"; "scratch_budget" to a number of bytes.
// A kernel has only "fuse".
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

// As `lanework_builder_add_input`, for one struct that each launch passes by value. A kernel may have these too.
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

// The same bits as another type of the same size.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_bitcast(LaneworkBuilder builder,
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

// Gives a device's `CUcontext`. Lanework never leaves it current, so push it around your own calls.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_cuda_context(LaneworkDevice device, void **out);

// Gives a stream's `CUstream`, which is valid until the handle is released.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_cuda_stream(LaneworkStream stream, void **out);

// Checks a call as `lanework_kernel_launch` does, waits for the work on its buffers, and fills in `raw` instead of
// launching. The pack keeps the kernel and the buffers alive. Launches with one pack must not overlap.
//
// # Safety
// As for that launch, and `raw` and `out` may be written.
LaneworkStatus lanework_cuda_pack_create(LaneworkKernel kernel,
                                         const LaneworkShape *shape,
                                         const LaneworkArgument *arguments,
                                         size_t count,
                                         LaneworkRawLaunch *raw,
                                         LaneworkPack *out);

// Reports the first fault of the launches with a pack, which the program has waited for. It may then be used again.
LaneworkStatus lanework_cuda_pack_check(LaneworkPack pack);

// Releases the handle. Its launches must have ended.
LaneworkStatus lanework_cuda_pack_release(LaneworkPack pack);

// Starts a function that is to be differentiated, and gives its parameters. It may use the values around it, which are
// constants to its derivative. Such functions nest, as for a Hessian.
//
// # Safety
// `types` holds `count` of them, and `out` has room for as many values.
LaneworkStatus lanework_builder_begin_derivative(LaneworkBuilder builder,
                                                 const LaneworkType *types,
                                                 size_t count,
                                                 LaneworkValue *out);

// Ends the innermost such function, which has `rows` results, and applies it to `columns` arguments. `out` gets its
// results there, and then the derivative of this `kind`:
//
// - "jacobian": `rows * columns` entries, row by row. With one row that is the gradient. "forward" and "reverse" force
//   a mode, and "symmetric" computes one triangle of the Jacobian of a gradient.
// - "jvp": `rows` entries, the product with `vector`, which has `columns` values.
// - "vjp": `columns` entries, the product of `vector`, which has `rows` values, with it.
//
// Unless it is null, `pattern` gets a byte for each entry: 0 if that is known to be zero, and else 1.
//
// # Safety
// `kind` is a C string, and the arrays hold, or have room for, as much as is said above.
LaneworkStatus lanework_builder_end_derivative(LaneworkBuilder builder,
                                               const char *kind,
                                               const LaneworkValue *results,
                                               size_t rows,
                                               const LaneworkValue *arguments,
                                               size_t columns,
                                               const LaneworkValue *vector,
                                               LaneworkValue *out,
                                               uint8_t *pattern);

// The same value, as a constant to every derivative.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_stop_gradient(LaneworkBuilder builder,
                                              LaneworkValue value,
                                              LaneworkValue *out);

// A unit that computes what `unit` does, and is differentiated by these units. One that is null is the transpose of the
// other; with both null, its results are constants to every derivative.
//
// Both take the unit's parameters, and then its results. `forward` then takes a tangent for each float among the
// parameters, and gives one for each among the results. `reverse` goes the other way, with cotangents.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_with_rule(LaneworkBuilder builder,
                                          LaneworkUnit unit,
                                          LaneworkUnit forward,
                                          LaneworkUnit reverse,
                                          LaneworkUnit *out);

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

// Records the intrinsic of that name, such as "grid_index_x", "block_barrier", "warp_sum" or "philox_bits", which has
// `result_count` results. The manual lists them.
//
// # Safety
// `name` is a C string, `operands` holds `count` values, and `out` has room for `result_count`.
LaneworkStatus lanework_builder_intrinsic(LaneworkBuilder builder,
                                          const char *name,
                                          const LaneworkValue *operands,
                                          size_t count,
                                          LaneworkValue *out,
                                          size_t result_count);

// Records a fault that happens unless `condition` holds. Its message is a format, as for `lanework_builder_print`,
// with at most two values.
//
// # Safety
// `format` is a C string, and `values` holds `count` of them.
LaneworkStatus lanework_builder_assert(LaneworkBuilder builder,
                                       LaneworkValue condition,
                                       const char *format,
                                       const LaneworkValue *values,
                                       size_t count);

// Records text for the host's standard output. `format` is one of Rust's, such as "x = {:.3}\n", with a pair of
// braces for each value.
//
// # Safety
// `format` is a C string, and `values` holds `count` of them.
LaneworkStatus lanework_builder_print(LaneworkBuilder builder,
                                      const char *format,
                                      const LaneworkValue *values,
                                      size_t count);

// Compiles for `device` what the builder holds: at least one input and one output, and no unit that is not ended.
// The builder may be compiled again.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_function_compile(LaneworkDevice device,
                                         LaneworkBuilder builder,
                                         LaneworkFunction *out);

// Queues the function for each of `points` points. The arguments are its inputs, parameters and tables in the order
// that they were added, and then its outputs. Each buffer but a table holds one struct for each point.
//
// # Safety
// `arguments` holds `count` of them, and the bytes of each value may be read.
LaneworkStatus lanework_function_launch(LaneworkFunction function,
                                        LaneworkStream stream,
                                        size_t points,
                                        const LaneworkArgument *arguments,
                                        size_t count);

// Reduces each output over `points` points, stores none, and waits. The arguments are those of a launch, without the
// outputs. `reduction` is "sum", "mean", "min" or "max", which give a number for each field; or "histogram", which
// gives for each output the counts between `edges`, as `uint64_t`. The others are `double` for floats and for a mean,
// `uint64_t` for unsigned integers, and else `int64_t`. The fields of an output must have one type.
//
// An integer sum that does not fit 64 bits is an error; for 64-bit outputs, learning that runs the function twice.
// "wrapping_sum" runs it once, and wraps.
//
// # Safety
// As for a launch. `reduction` is a C string, `edges` holds `edge_count`, and `out` has room for `out_count` numbers.
LaneworkStatus lanework_function_reduce(LaneworkFunction function,
                                        LaneworkStream stream,
                                        size_t points,
                                        const LaneworkArgument *arguments,
                                        size_t count,
                                        const char *reduction,
                                        const double *edges,
                                        size_t edge_count,
                                        void *out,
                                        size_t out_count);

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

// Integrates the function that the builder holds, and waits. Its inputs are an f64 for each variable, and its outputs
// are `count` f64s, each of which gets an estimate. To run out of budget is no error.
//
// # Safety
// `integration` may be read, with what it points to; `out` has room for `count`, and `summary` may be written.
LaneworkStatus lanework_integrate(LaneworkDevice device,
                                  LaneworkBuilder builder,
                                  const LaneworkIntegration *integration,
                                  LaneworkEstimate *out,
                                  size_t count,
                                  LaneworkIntegrationSummary *summary);

// Compiles for `device` the text that `Kernel::save` wrote in Rust.
//
// # Safety
// `saved` holds `size` bytes, and `out` may be written. A kernel is code: damage is detected, but forgery is not.
LaneworkStatus lanework_kernel_load(LaneworkDevice device,
                                    const void *saved,
                                    size_t size,
                                    LaneworkKernel *out);

// Ends the kernel that a builder holds, and compiles it for `device`. It may then be compiled again, and saved.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_kernel_compile(LaneworkDevice device,
                                       LaneworkBuilder builder,
                                       LaneworkKernel *out);

// Ends the kernel that a builder holds, and writes the text that `lanework_kernel_load` reads, as
// `lanework_device_describe` writes.
//
// # Safety
// `text` has room for `size` bytes, and `needed` is null or may be written.
LaneworkStatus lanework_kernel_save(LaneworkBuilder builder, char *text, size_t size, size_t *needed);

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

// Starts a closure, and gives its parameters. It is a unit that may use the values in scope around it.
//
// # Safety
// `name` is a C string, `types` holds `count` of them, and `out` has room for as many values.
LaneworkStatus lanework_builder_begin_closure(LaneworkBuilder builder,
                                              const char *name,
                                              const LaneworkType *types,
                                              size_t count,
                                              LaneworkValue *out);

// Ends the innermost closure, with these results.
//
// # Safety
// `results` holds `count` values, and `out` may be written.
LaneworkStatus lanework_builder_end_closure(LaneworkBuilder builder,
                                            const LaneworkValue *results,
                                            size_t count,
                                            LaneworkClosure *out);

// Records the solution of one path. Its `count` results are the time that it reached; its status, and the position of
// the event that stopped it or -1, as i32; the steps that it took and that it rejected, as u32; the last state; and,
// unless they go to a table, the samples, by equation and then by time. What it did not reach is NaN.
//
// # Safety
// `path` may be read, with what it points to, and `out` has room for `count` values.
LaneworkStatus lanework_builder_solve_path(LaneworkBuilder builder,
                                           const LaneworkPath *path,
                                           LaneworkValue *out,
                                           size_t count);

// Writes the meaning of a path's status, as `lanework_device_describe` writes. It is 0 at the end of the span, 1 at an
// event, and negative if the path has failed.
//
// # Safety
// `text` has room for `size` bytes, and `needed` is null or may be written.
LaneworkStatus lanework_path_status_describe(int32_t status,
                                             char *text,
                                             size_t size,
                                             size_t *needed);

// Opens a region that runs once, and that a jump can leave early.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_begin_block(LaneworkBuilder builder, LaneworkRegion *out);

// Opens a branch, and starts the arm that runs if `condition`, a bool, holds. It must get a second arm.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_begin_if(LaneworkBuilder builder,
                                         LaneworkValue condition,
                                         LaneworkRegion *out);

// Starts the second arm of the innermost region, a branch whose first arm has ended with a jump.
LaneworkStatus lanework_builder_begin_else(LaneworkBuilder builder);

// Opens a loop that carries `count` values, given for its first round. `current` gets them for the round under way.
//
// # Safety
// `first` holds `count` values, `current` has room for as many, and `out` may be written.
LaneworkStatus lanework_builder_begin_loop(LaneworkBuilder builder,
                                           const LaneworkValue *first,
                                           size_t count,
                                           LaneworkValue *current,
                                           LaneworkRegion *out);

// Ends the arm by starting the next round of a loop that it is inside, with these values.
//
// # Safety
// `next` holds `count` values.
LaneworkStatus lanework_builder_repeat(LaneworkBuilder builder,
                                       LaneworkRegion region,
                                       const LaneworkValue *next,
                                       size_t count);

// Ends the arm by leaving a region that it is inside, with its results. All exits of a region give the same types.
//
// # Safety
// `results` holds `count` values.
LaneworkStatus lanework_builder_leave(LaneworkBuilder builder,
                                      LaneworkRegion region,
                                      const LaneworkValue *results,
                                      size_t count);

// Ends an arm whose end no thread reaches, as after a region that nothing leaves. It does nothing after a jump.
LaneworkStatus lanework_builder_abandon_arm(LaneworkBuilder builder);

// Ends the arm by ending the thread. Only a kernel can, and not within a unit.
LaneworkStatus lanework_builder_exit(LaneworkBuilder builder);

// Closes the innermost region, and gives its `count` results; none if nothing leaves it.
//
// # Safety
// `out` has room for `count` values.
LaneworkStatus lanework_builder_end(LaneworkBuilder builder, LaneworkValue *out, size_t count);

// As `lanework_builder_leave`, where the results are not known until the other arms have been recorded. All exits of
// that region must be open, and `lanework_builder_meet` closes it.
LaneworkStatus lanework_builder_leave_open(LaneworkBuilder builder,
                                           LaneworkRegion region);

// Closes the innermost region, and gives its `count` results, which have these types. `values` has them at the first
// open exit, then at the second, and so on. A number of another type is converted as by a cast.
//
// # Safety
// `types` holds `count` of them, `values` holds `exits * count`, and `out` has room for `count`.
LaneworkStatus lanework_builder_meet(LaneworkBuilder builder,
                                     const LaneworkType *types,
                                     size_t count,
                                     const LaneworkValue *values,
                                     uint32_t exits,
                                     LaneworkValue *out);

// Closes a region, with all that are open inside it, and leaves it out of the code. A loop whose carried types turn
// out to be wrong can then be recorded again.
LaneworkStatus lanework_builder_discard(LaneworkBuilder builder,
                                        LaneworkRegion region);

// Records the routine of that name, such as "solve", "cholesky", "eigen" or "sort". The manual lists them, with their
// operands and results, which follow one another in `operands` and in `out`.
//
// # Safety
// `name` is a C string, `shape` may be read, `operands` holds `count` values, and `out` has room for `result_count`.
LaneworkStatus lanework_builder_routine(LaneworkBuilder builder,
                                        const char *name,
                                        const LaneworkMatrixShape *shape,
                                        const LaneworkValue *operands,
                                        size_t count,
                                        LaneworkValue *out,
                                        size_t result_count);

// Gives the count of the entries of a sorted array that are below `x`, as a u64; unless `or_equal` is 0, those that
// equal it count too. NaN is above every number. The entries are cast to the type of `x`.
//
// # Safety
// `out` may be written.
LaneworkStatus lanework_builder_search_sorted(LaneworkBuilder builder,
                                              LaneworkArray sorted,
                                              LaneworkValue x,
                                              uint32_t or_equal,
                                              LaneworkValue *out);

// Gives the value at a point of a grid, by the `method` "linear" or "cubic". Each of the `count` axes rises, and
// `values` has an axis for each. Outside the grid it is the value at the nearest edge. If the lengths do not fit, to
// use it is a fault.
//
// # Safety
// `method` is a C string, `axes` and `point` hold `count` each, and `out` may be written.
LaneworkStatus lanework_builder_interpolate(LaneworkBuilder builder,
                                            const char *method,
                                            const LaneworkArray *axes,
                                            LaneworkArray values,
                                            const LaneworkValue *point,
                                            size_t count,
                                            LaneworkValue *out);

// Why the calling thread's latest failed call failed, as UTF-8; empty if none has. It is never null, and stays
// valid until the thread's next failure or its end.
const char *lanework_error_message(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LANEWORK_H */
