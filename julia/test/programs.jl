@test only(run_example("saxpy_from_pthread", :result)) == [6, 9, 12]

@test isapprox(only(run_example("correlation_length", :lengths)), acos(1 / ℯ) / 2π * [32, 64]; rtol = 0.002)

@test isapprox(run_example("compton", :found, :klein_nishina)...; rtol = 1e-12)

norms, fault = only(run_example("row_norms", :outcomes))
line = findfirst(contains("norms[row] +="), readlines(joinpath(pkgdir(Lanework), "examples", "row_norms.jl")))
@test norms == [9, 49]
@test_throws ["index 4 is out of bounds for axis 2 of `matrix`, whose length is 3", "row_norms.jl:$line"] throw(fault)
