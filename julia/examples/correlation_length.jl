# The distance at which a periodic field's correlation falls to 1/e, for several fields, each on a task of its own.
using Lanework

"One thread for each row and each lag along the rows."
@kernel function correlate!(sums, field)
    row, lag = grid_index(1), grid_index(2) - 1
    total = zero(eltype(field))
    for column in axes(field, 2)
        total += field[row, column] * field[row, mod1(column + lag, size(field, 2))]
    end
    atomic_add!(sums, lag + 1, total)
end

function correlation_length(field::DeviceMatrix)
    centred = field .- sum(field) / length(field)
    sums = DeviceArray(zeros(size(field, 2) ÷ 2))
    correlate!(sums, centred; threads = (size(field, 1), length(sums)))
    curve = Array(sums) ./ sums[1]
    free!(centred)
    past = findfirst(<(1 / ℯ), curve)
    return past - 1 - (1 / ℯ - curve[past]) / (curve[past-1] - curve[past])
end

# A wave's correlation is a cosine, so its length is 0.190 of the wavelength.
wave(wavelength) = DeviceArray([sinpi(2(row + column) / wavelength) for row in 1:64, column in 1:256])

tasks = [Threads.@spawn correlation_length(wave(wavelength)) for wavelength in (32, 64)]
lengths = fetch.(tasks)
println(round.(lengths; digits = 2))
