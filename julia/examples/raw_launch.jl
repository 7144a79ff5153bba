# The CUDA driver launches a Julia kernel by its raw handle, with the parameters that Lanework has packed.
using Lanework

const CUDA = "libcuda.so.1"
succeeds(status) = status == 0 || error("the driver gave the status $status")

@kernel function add!(total, a, b)
    i = grid_index()
    total[i] = a[i] + b[i]
end

device = Device("cuda")
a, b = DeviceArray(Float32.(1:1024), device), DeviceArray(ones(Float32, 1024), device)
total = similar(a)
raw = RawLaunch(add!, total, a, b; threads = 1024, block = 32)

succeeds(@ccall CUDA.cuCtxPushCurrent_v2(cuda_context(device)::Ptr{Cvoid})::Cint)
succeeds(@ccall CUDA.cuLaunchKernel(
    raw.kernel::Ptr{Cvoid}, raw.grid[1]::Cuint, raw.grid[2]::Cuint, raw.grid[3]::Cuint,
    raw.block[1]::Cuint, raw.block[2]::Cuint, raw.block[3]::Cuint, raw.shared_bytes::Cuint,
    cuda_stream(device)::Ptr{Cvoid}, raw.parameters::Ptr{Ptr{Cvoid}}, C_NULL::Ptr{Cvoid},
)::Cint)
succeeds(@ccall CUDA.cuCtxPopCurrent_v2(Ref(C_NULL)::Ref{Ptr{Cvoid}})::Cint)
synchronize(device)
check_faults(raw)
println(Array(total)[1:3])
