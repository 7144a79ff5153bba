# Runs the files that are named, as in `Pkg.test(test_args = ["flow"])`, or else all. `--compile=min` makes it quick.
using Lanework, LinearAlgebra, Random, Test

const REPOSITORY = dirname(pkgdir(Lanework))
const device = Device("cpu")

"Whether two results have one type, and are equal up to a few roundings."
function alike(@nospecialize(found), @nospecialize(expected), roundings)
    expected isa Array && return alike(found, Tuple(expected), roundings)
    typeof(found) == typeof(expected) || expected isa Tuple && length(found) == length(expected) || return false
    if expected isa Union{AbstractFloat,Complex}
        # Where many roundings are allowed, terms may also cancel.
        rtol, atol = roundings * eps(float(real(typeof(found)))), roundings > 8 ? 1e-12 : 0
        return isapprox(found, expected; nans = true, rtol, atol)
    end
    nfields(expected) == 0 && return found === expected
    return all(k -> alike(getfield(found, k), getfield(expected, k), roundings), 1:nfields(expected))
end

"Compiles `f` for the arrays' elements, and compares it with plain Julia, to so many roundings."
function agrees(@nospecialize(f), @nospecialize(arrays...); roundings = 8, options...)
    found = map(compile(f, device, map(eltype, arrays)...; options...), arrays...)
    for k in eachindex(found)
        arguments = Any[array[k] for array in arrays]
        expected = f(arguments...)
        alike(found[k], expected, roundings) || (println("at $arguments: $(found[k]), not $expected"); return false)
    end
    return true
end

on_device(array) = DeviceArray(array, device)

"Runs an example, and gives the values of these globals of its."
function run_example(name, globals...)
    scope = Module()
    redirect_stdout(() -> Base.include(scope, joinpath(pkgdir(Lanework), "examples", "$name.jl")), devnull)
    return Any[invokelatest(getglobal, scope, name) for name in globals]
end

# The programs are first, so that the first launch of the process is on a foreign thread.
const FILES = [
    "programs", "threads", "functions", "numbers", "flow", "structs", "mistakes", "arrays",
    "kernels", "matrices", "derivatives", "solvers", "cuda", "manual", "install",
]

@testset "Lanework" begin
    @testset "$name" for name in (isempty(ARGS) ? FILES : ARGS)
        include("$name.jl")
    end
end
