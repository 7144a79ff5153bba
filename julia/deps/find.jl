# Where the C library is. The package and its build script both include this.

using Libdl: Libdl

const BUILT_LIBRARY = joinpath(@__DIR__, "liblanework.$(Libdl.dlext)")

"The path of the library that the user has named or installed, or `nothing`. What `Pkg.build` made counts if `built`."
function find_library(; built::Bool)
    named = get(ENV, "LANEWORK_LIBRARY", "")
    if !isempty(named)
        isfile(named) || error("LANEWORK_LIBRARY is `$named`, which is not a file")
        return abspath(named)
    end
    built && isfile(BUILT_LIBRARY) && return BUILT_LIBRARY
    installed = Libdl.dlopen("liblanework"; throw_error = false)
    return isnothing(installed) ? nothing : Libdl.dlpath(installed)
end
