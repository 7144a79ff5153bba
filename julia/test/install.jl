# `Pkg.add` from a repository. A script stands for cargo, whose real build takes minutes.

using LibGit2

function commit_all(repository, message)
    author = LibGit2.Signature("Test", "test@example.org")
    LibGit2.add!(repository, ".")
    LibGit2.commit(repository, message; author, committer = author)
end

@testset "`Pkg.add` builds the library from the crates that were committed with the package" begin
    Sys.isunix() || return @test_skip "needs a shell"
    folder = mktempdir()
    source, tools, depot = (mkpath(joinpath(folder, name)) for name in ("source", "tools", "depot"))
    cp(pkgdir(Lanework), joinpath(source, "julia"))
    write(joinpath(source, "Cargo.toml"), "# the workspace")
    LibGit2.with(repository -> commit_all(repository, "All"), LibGit2.init(source))
    write(joinpath(tools, "cargo"), """
        #!/bin/sh -e
        test -f Cargo.toml
        mkdir -p target/release
        echo "\$@" >target/release/liblanework_capi.$(Base.Libc.Libdl.dlext)
        """)
    chmod(joinpath(tools, "cargo"), 0o755)
    # With a registry, even an empty one, Pkg fetches none.
    write(
        joinpath(mkpath(joinpath(depot, "registries", "None")), "Registry.toml"),
        "name = \"None\"\nuuid = \"$(Base.UUID(1))\"\n[packages]\n",
    )
    script = "using Pkg; Pkg.UPDATED_REGISTRY_THIS_SESSION[] = true; Pkg.add(url = ARGS[1], subdir = \"julia\")"
    command = addenv(
        `$(Base.julia_cmd()) --startup-file=no --project=$(joinpath(folder, "project")) -e $script $source`,
        "PATH" => "$tools:$(ENV["PATH"])", "JULIA_DEPOT_PATH" => "$depot:",
        "JULIA_PKG_PRECOMPILE_AUTO" => "0", "JULIA_PKG_SERVER" => "",
        (name => nothing for name in ("LANEWORK_LIBRARY", "LD_LIBRARY_PATH", "CARGO_TARGET_DIR", "JULIA_LOAD_PATH"))...,
    )
    log = IOBuffer()
    @test success(pipeline(command; stdout = log, stderr = log)) || error(String(take!(log)))
    installed = only(readdir(joinpath(depot, "packages", "Lanework"); join = true))
    @test startswith(
        read(joinpath(installed, "deps", basename(Lanework.BUILT_LIBRARY)), String),
        "build --release --locked --package lanework-capi",
    )
end

@testset "a library that is named must exist" begin
    @test_throws "not a file" withenv(Lanework.library_path, "LANEWORK_LIBRARY" => joinpath(mktempdir(), "absent"))
end
