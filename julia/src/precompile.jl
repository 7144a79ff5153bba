# A little of everything, so that the package's image has the code of a first use.

module Sample

using ..Lanework

struct Point
    x::Float64
    weight::Float32
end

function walk(point::Point, rounds)
    total, bins = 0, zeros(2)
    for round in 1:rounds
        point.x > round && continue
        bins[mod1(round, 2)] += point.weight
        while total < abs(point.x)
            total += 0.5
        end
    end
    @assert total >= 0 "the total is $total"
    return Point(total + bins[1], 1), unit(sin)(grad(abs2, total))
end

@kernel function scale!(y, factor, x)
    i = grid_index()
    i <= length(y) && (y[i] = factor * sum(abs2, view(x, i, :)))
end

function run()
    device = Device("cpu")
    map(compile(walk, device, Point, Int; cache = false), [Point(1, 2)], [3])
    x, y = DeviceArray(ones(2, 2), device), DeviceArray(ones(2), device)
    scale!(y, 2.0, x; threads = 2)
    y .= y .+ 1
    results = sum(x .* y), Array(y)
    close(device)
    return results
end

end

# With `--compile=min` there is no code to keep.
Base.generating_output() && Base.JLOptions().compile_enabled == 1 && Sample.run()
