"""
Compiles generic Julia functions of one point with Lanework's C library, and maps them over arrays.

    f = compile((x, y) -> x * y + 1, Device(), Float64, Float64)
    map(f, [1.0, 2.0], [3.0, 4.0])
"""
module Lanework

using Base.ScopedValues: ScopedValue, with

export Device, LaneworkError, Parameter, compile, report, unit

include("library.jl")
include("symbolic.jl")
include("complex.jl")
include("math.jl")
include("structure.jl")
include("unit.jl")
include("function.jl")

end
