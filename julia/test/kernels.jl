@kernel function smooth!(out, field)
    row, column = grid_index(1), grid_index(2)
    if 1 < row < size(field, 1) && 1 < column < size(field, 2)
        out[row, column] = sum(view(field, row-1:row+1, column-1:column+1)) / 9
    end
end

@kernel function block_sums!(sums::AbstractVector{T}, values) where {T}
    own, thread = shared_array(T, block_size()), block_thread()
    own[thread] = grid_index() <= length(values) ? values[grid_index()] : 0
    width = block_size() ÷ 2
    while width > 0
        barrier()
        thread <= width && (own[thread] += own[thread+width])
        width ÷= 2
    end
    thread == 1 && (sums[block_index()] = own[1])
end

@kernel function census!(counts, extremes, total, generator)
    x, _ = uniform_pair(generator, grid_index())
    atomic_add!(counts, floor(Int, 4x) + 1, 1)
    atomic_max!(extremes, 1, grid_index())
    atomic_cas!(extremes, 2, 0, 7)
    part = warp_sum(1)
    warp_lane() == 1 && atomic_add!(total, 1, part * (1 + 2im))
end

@kernel function neighbours!(out)
    lane = warp_lane()
    out[grid_index()] = (
        warp_shuffle((lane, 0.5), 2), warp_shuffle_xor(lane, 1) - lane, warp_any(lane == 2), warp_ballot(lane < 3),
    )
end

@kernel function apply!(f, (; x, scale), y)
    i = grid_index()
    i > length(y) && return
    y[i] = f(scale * x[i])
end

@testset "axes, shared memory and barriers" begin
    field, out = reshape(1.0:12, 3, 4), on_device(zeros(3, 4))
    smooth!(out, on_device(field); threads = (3, 4))
    @test Array(out)[2, :] == [0, 5, 8, 0]
    sums = on_device(zeros(Float32, 2))
    block_sums!(sums, on_device(ones(33)); threads = 33, block = 32)
    @test sums == [32, 1]
end

@testset "atomics, warps and random numbers" begin
    counts, extremes, total = on_device(zeros(Int32, 4)), on_device([0, 0]), on_device([0.0im])
    census!(counts, extremes, total, Philox(1); threads = 4096, block = 64)
    @test sum(counts) == 4096 && all(count -> 900 < count < 1150, counts) && extremes == [4096, 7] &&
        total == [4096 + 8192im]
    out = DeviceArray{Tuple{Tuple{Int,Float64},Int,Bool,UInt}}(undef, 64; device)
    neighbours!(out; threads = 64, block = 64)
    @test Array(out)[1:2] == [((2, 0.5), 1, true, 3), ((2, 0.5), -1, true, 3)]
    # Philox-4x32-10's block for a key and a counter of zero.
    @test map(
        compile(k -> random_bits(Philox(0), k), device, Int), [0],
    ) == [(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8)]
end

@testset "arguments" begin
    x = on_device([1.0, 2.0])
    apply!(abs2, (; x, scale = 2), x; threads = 5)
    programs = length(device.programs)
    apply!(abs2, (; x, scale = 3), x; threads = 2, stream = Stream(device), wait = false)
    @test x == [144, 2304] && length(device.programs) == programs
    @test_throws "needs a count of threads" smooth!(x, x)
    @test_throws "`field` is in the host's memory" smooth!(x, [1.0]; threads = 1)
    @test_throws "`threads` is one to three" smooth!(x, x; threads = -1)
    @test_throws "no grid" compile(x -> grid_index(), device, Int)
end

@kernel function column_facts!(facts, matrix)
    column = view(matrix, :, grid_index())
    facts[CartesianIndex(1, grid_index())] = dot(column, column) + maximum(column) + norm(column)
    facts[2, grid_index()] = count(>(3), column) + 10any(iszero, column) + 100something(findfirst(>(3), column), 9)
end

@testset "Base's functions take arrays of a symbolic size" begin
    facts = on_device(zeros(2, 2))
    column_facts!(facts, on_device([3.0 0; 4 2]); threads = 2)
    @test facts == [34 8; 201 910]
end

@test Lanework.Sample.run() == (20, [5, 5])

const LINE = @__LINE__() + 2
@kernel function gather!(out, values, indices)
    out[grid_index()] = values[indices[grid_index()], 2]
    println("thread $(grid_index()) has ", out[grid_index()])
end

@testset "a fault has Julia's index and line" begin
    out, values = on_device([0.0]), on_device([1.0 2.0; 3.0 4.0])
    for bad in (0, 3)
        expected = [
            "kernel `gather!`", "index $bad is out of bounds for axis 1 of `values`, whose length is 2", "kernels.jl:$LINE",
        ]
        @test_throws expected gather!(out, values, on_device([bad]); threads = 1)
    end
    @test_throws LaneworkError Array(out)
    printed = mktemp() do path, file
        redirect_stdout(() -> gather!(on_device([0.0]), values, on_device([2]); threads = 1), file)
        read(path, String)
    end
    @test printed == "thread 1 has 4.0\n"
end
