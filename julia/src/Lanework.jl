"""
Runs Julia functions on GPUs and CPUs, through Lanework's C library.

    x = DeviceArray([1.0, 2.0, 3.0])
    sum(sin.(x) .* x)

See `compile`, `@kernel`, `integrate` and `solve_ivp`.
"""
module Lanework

# Nearly every call is dynamic, so more optimisation would only take longer to compile.
Base.Experimental.@compiler_options optimize = 1 max_methods = 1

using Base.ScopedValues: ScopedValue, with
using LinearAlgebra
using Serialization: Serialization

export Device, LaneworkError, StagingError, Stream, synchronize
export DeviceArray, DeviceMatrix, DeviceVector, free!
export Parameter, compile, report, unit, @staged
export grad, hessian, jacobian, jvp, stop_gradient, value_and_grad, vjp, with_jvp
export integrate, interpolate, solve_ivp
export Philox, normal_pair, random_bits, uniform_pair
export @kernel, barrier, block_count, block_index, block_size, block_thread, fence, grid_index, grid_size, shared_array
export atomic_add!, atomic_and!, atomic_cas!, atomic_max!, atomic_min!, atomic_or!, atomic_swap!, atomic_xor!
export warp_all, warp_any, warp_ballot, warp_lane, warp_max, warp_min, warp_size, warp_sum
export warp_shuffle, warp_shuffle_down, warp_shuffle_up, warp_shuffle_xor
export RawLaunch, check_faults, cuda_context, cuda_stream, unsafe_device, unsafe_stream

include("../deps/find.jl")
include("library.jl")
include("trace.jl")

# Numbers whose arithmetic is recorded, and what is made of them.
include("numbers/symbolic.jl")
include("numbers/arithmetic.jl")
include("numbers/complex.jl")
include("numbers/math.jl")
include("numbers/structure.jl")
include("numbers/layout.jl")
include("numbers/range.jl")
include("numbers/geometry.jl")
include("numbers/array.jl")

# The interpreter that runs a user's methods on those, and records their branches and loops.
include("staging/code.jl")
include("staging/heap.jl")
include("staging/shape.jl")
include("staging/frame.jl")
include("staging/branch.jl")
include("staging/loop.jl")
include("staging/call.jl")
include("staging/builtin.jl")
include("staging/rules.jl")

# What traced code can call.
include("language/unit.jl")
include("language/derivative.jl")
include("language/intrinsics.jl")
include("language/matrices.jl")
include("language/tables.jl")
include("language/macros.jl")

# What the host calls.
include("host/device.jl")
include("host/array.jl")
include("host/program.jl")
include("host/kernel.jl")
include("host/broadcast.jl")
include("host/reduce.jl")
include("host/function.jl")
include("host/integrate.jl")
include("host/ode.jl")
include("host/cuda.jl")

include("staging/prelude.jl")
include("precompile.jl")

__init__() = (global LIBRARY = library_path(); nothing)

end
