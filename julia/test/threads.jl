using Base.Libc.Libdl: dlopen, dlsym
using Lanework: Id

const HEADERS = joinpath(REPOSITORY, "crates", "lanework-capi", "include")

mutable struct Job
    device::Id
    compiled::Id
    points::Ptr{Float64}
    results::Ptr{Float64}
    count::Csize_t
end

@testset "a C thread runs a function while the main thread waits in pthread_join" begin
    if !isdir(HEADERS) || isnothing(Sys.which("cc"))
        return @test_skip "needs cc, and the whole repository"
    end
    library = joinpath(mktempdir(), "worker.so")
    source = joinpath(@__DIR__, "worker.c")
    run(`cc -std=c99 -Wall -Wextra -Werror -shared -fPIC $source -I$HEADERS -o $library $(Lanework.LIBRARY)`)
    worker = dlsym(dlopen(library), :worker)

    f = compile(x -> 2x + 1, device, Float64)
    points, results = collect(1.0:100_000), zeros(100_000)
    job = Job(device.handle, f.handle, pointer(points), pointer(results), length(points))
    thread, outcome = Ref{Culong}(), Ref(C_NULL)
    GC.@preserve f points results job begin
        @test Threads.threadid() == 1
        @test 0 == @ccall pthread_create(
            thread::Ref{Culong}, C_NULL::Ptr{Cvoid}, worker::Ptr{Cvoid}, job::Ref{Job},
        )::Cint
        @test 0 == @ccall pthread_join(thread[]::Culong, outcome::Ref{Ptr{Cvoid}})::Cint
    end
    @test outcome[] != C_NULL
    @test results == 2 .* points .+ 1
end

"Runs `work(task)` in several tasks while another forces collections. Gives their results."
function while_collecting(work, tasks)
    finished, before = Threads.Atomic{Bool}(false), Base.gc_num().pause
    collector = Threads.@spawn while !finished[]
        GC.gc(false)
        sleep(0.01)
    end
    try
        return fetch.([Threads.@spawn work(task) for task in 1:tasks])
    finally
        finished[] = true
        wait(collector)
        @test Base.gc_num().pause > before
    end
end

@testset "tasks share a function while the collector runs" begin
    add = compile(+, device, Float32, Float32)
    # With `--compile=min` a round takes a hundred times as long.
    rounds = Base.JLOptions().compile_enabled == 1 ? 2500 : 50
    right = while_collecting(4) do task
        count(1:rounds) do round
            a, b = reshape(Float32.(1:12), 3, 4), fill(Float32(round + 10_000task), 3, 4)
            yield()
            map(add, a, b) == a + b
        end
    end
    @test sum(right) == 4rounds
end

@testset "tasks compile at once, change threads as they trace, and leave their functions to the collector" begin
    right = while_collecting(4) do task
        all(1:8) do round
            f = compile(device, Float64) do x
                scaled = task * x
                sleep(0.001)
                scaled + round
            end
            map(f, [1.0, 2.0]) == [task + round, 2task + round]
        end
    end
    @test all(right)
end
