# Run with several threads, and with an installed Lanework in LD_LIBRARY_PATH and PKG_CONFIG_PATH.
using Lanework, Test
using Lanework: Id

const device = Device("cpu")

# First, so that the first launch of the process is on the foreign thread.
include("threads.jl")
include("functions.jl")
include("mistakes.jl")
