# A thread that C has made compiles and launches a kernel, while the main thread waits for it in `pthread_join`.
using Lanework

@kernel function saxpy!(y, alpha, x)
    i = grid_index()
    y[i] += alpha * x[i]
end

function start(result::Ptr{Float32})
    x, y = DeviceArray(Float32[1, 2, 3]), DeviceArray(Float32[4, 5, 6])
    saxpy!(y, 2f0, x; threads = 3)
    copyto!(unsafe_wrap(Array, result, 3), y)
    return C_NULL
end

result, thread = zeros(Float32, 3), Ref{Culong}()
routine = @cfunction(start, Ptr{Cvoid}, (Ptr{Float32},))
GC.@preserve result begin
    @ccall pthread_create(thread::Ref{Culong}, C_NULL::Ptr{Cvoid}, routine::Ptr{Cvoid}, result::Ptr{Float32})::Cint
    # The other thread may start a collection, which must not wait for this one.
    @ccall gc_safe = true pthread_join(thread[]::Culong, C_NULL::Ptr{Cvoid})::Cint
end
println(result)
