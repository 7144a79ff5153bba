# With NVIDIA's driver, or with the simulated one under its name. That one logs launches, and does not run them.

using Base.Libc.Libdl: dlopen, dlsym

const CUDA = "libcuda.so.1"
const driver = dlopen(CUDA; throw_error = false)
const is_simulated = !isnothing(driver) && !isnothing(dlsym(driver, :fake_launch_count; throw_error = false))

launch_count(context) = @ccall CUDA.fake_launch_count(context::Ptr{Cvoid})::Csize_t
live_objects(context) = @ccall CUDA.fake_live_objects(context::Ptr{Cvoid})::Csize_t

function handle(make, T = Ptr{Cvoid})
    out = Ref{T}()
    @test make(out) == 0
    return out[]
end

@kernel double!(x) = x[grid_index()] *= 2

if isnothing(driver) || (@ccall CUDA.cuInit(0::Cuint)::Cint) != 0
    @test_skip "needs a CUDA driver"
else
    @testset "a borrowed context, stream and pointer" begin
        context = handle(out -> @ccall CUDA.cuDevicePrimaryCtxRetain(out::Ref{Ptr{Cvoid}}, 0::Cint)::Cint)
        @test 0 == @ccall CUDA.cuCtxPushCurrent_v2(context::Ptr{Cvoid})::Cint
        stream = handle(out -> @ccall CUDA.cuStreamCreateWithPriority(out::Ref{Ptr{Cvoid}}, 1::Cuint, 0::Cint)::Cint)
        address = handle(out -> @ccall(CUDA.cuMemAlloc_v2(out::Ref{UInt64}, 12::Csize_t)::Cint), UInt64)
        before = is_simulated && live_objects(context)

        borrowed = unsafe_device(; stream)
        @test (cuda_context(borrowed), cuda_stream(borrowed)) == (context, stream)
        @test_throws LaneworkError unsafe_wrap(DeviceArray{Float32}, address, 1 << 20, borrowed)
        @test_throws "host" unsafe_wrap(DeviceArray{Float32}, pointer(zeros(Float32, 3)), 3, borrowed)
        x = unsafe_wrap(DeviceArray{Float32}, address, 3, borrowed)
        @test UInt(pointer(view(x, 2:3))) == address + 4
        copyto!(x, Float32[1, 2, 3])
        fetch(Threads.@spawn double!(x; threads = 3))
        free!(x), close(borrowed)

        # All that Lanework made is gone, and all that it borrowed is not.
        is_simulated && @test (live_objects(context), launch_count(context)) == (before, 1)
        found = zeros(Float32, 3)
        @test 0 == @ccall CUDA.cuMemcpyDtoHAsync_v2(
            found::Ptr{Float32}, address::UInt64, 12::Csize_t, stream::Ptr{Cvoid},
        )::Cint
        @test 0 == @ccall CUDA.cuStreamSynchronize(stream::Ptr{Cvoid})::Cint
        @test found == (is_simulated ? [1, 2, 3] : [2, 4, 6])
        @test context == handle(out -> @ccall CUDA.cuCtxPopCurrent_v2(out::Ref{Ptr{Cvoid}})::Cint)
    end

    @testset "a launch by raw handle" begin
        before = is_simulated && launch_count(cuda_context(Device("cuda")))
        raw, total, a, b = run_example("raw_launch", :raw, :total, :a, :b)
        words = [unsafe_load(Ptr{UInt64}(unsafe_load(raw.parameters, k))) for k in 1:6]
        @test words == [UInt(pointer(total)), 1024, UInt(pointer(a)), 1024, UInt(pointer(b)), 1024]
        @test (raw.grid, raw.block) == ((32, 1, 1), (32, 1, 1))
        @test is_simulated ? launch_count(cuda_context(Device(total))) == before + 1 : total == collect(2:1025)
    end
end

@testset "the CPU device borrows host memory, and has no raw handles" begin
    host = [1.0, 2.0]
    x = unsafe_wrap(DeviceArray{Float64}, pointer(host), 2, device; owner = host)
    double!(x; threads = 2)
    @test host == [2, 4]
    @test_throws "CUDA" RawLaunch(double!, x; threads = 2)
end
