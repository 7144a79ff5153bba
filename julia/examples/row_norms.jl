# Squared row norms on two workers. The second is told of a column too many, and its fault comes back with the line.
using Distributed, Lanework

added = addprocs(2)

@everywhere added using Lanework
@everywhere added begin
    @kernel function row_norms!(norms, matrix, columns)
        row = grid_index()
        for column in 1:columns
            norms[row] += matrix[row, column]^2
        end
    end

    function row_norms(rows, columns)
        norms = DeviceArray(zeros(size(rows, 1)))
        row_norms!(norms, DeviceArray(rows), columns; threads = length(norms))
        return Array(norms)
    end
end

matrix = [1.0 2 2; 2 3 6; 1 4 8; 4 4 7]
outcomes = asyncmap(added, (1:2, 3:4), (3, 4)) do worker, rows, columns
    try
        remotecall_fetch(Core.eval, worker, Main, :(row_norms($(matrix[rows, :]), $columns)))
    catch error
        error.captured.ex
    end
end
rmprocs(added)

println(outcomes[1])
showerror(stdout, outcomes[2])
println()
