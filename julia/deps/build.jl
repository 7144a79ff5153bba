# Builds the C library with cargo, unless the user has one.

using LibGit2: LibGit2, GitCommit, GitHash, GitObject
using TOML

include("find.jl")

const PACKAGE = dirname(@__DIR__)
const REMEDY = "or set LANEWORK_LIBRARY to the path of the library, and run `Pkg.build(\"Lanework\")`"

has_package(commit::GitCommit, entry::Dict) =
    try
        string(GitHash(LibGit2.GitTree(commit)[entry["repo-subdir"]])) == entry["git-tree-sha1"]
    catch error
        error isa Union{KeyError,LibGit2.GitError} ? false : rethrow()
    end

"Pkg keeps only the package's folder, so this clones the crates that were committed with it."
function clone_source(folder::String)
    manifest = TOML.parsefile(Base.project_file_manifest_path(Base.active_project()))
    entry = only(manifest["deps"]["Lanework"])
    haskey(entry, "repo-url") || error("Lanework's Rust sources are not beside $PACKAGE. Add it by URL, $REMEDY")
    LibGit2.with(LibGit2.clone(entry["repo-url"], folder)) do repository
        branch = LibGit2.lookup_branch(repository, "origin/$(entry["repo-rev"])", true)
        newest = LibGit2.peel(GitCommit, @something branch GitObject(repository, entry["repo-rev"]))
        history = LibGit2.map((id, _) -> id, LibGit2.GitRevWalker(repository); oid = GitHash(newest))
        found = findfirst(id -> has_package(GitCommit(repository, id), entry), history)
        isnothing(found) && error("$(entry["repo-url"]) no longer has this version. Run `Pkg.update()`, $REMEDY")
        LibGit2.checkout!(repository, string(history[found]))
    end
    return folder
end

function build(source::String)
    target = abspath(source, get(ENV, "CARGO_TARGET_DIR", "target"))
    run(Cmd(`cargo build --release --locked --package lanework-capi --target-dir $target`; dir = source))
    file = "$(Sys.iswindows() ? "" : "lib")lanework_capi.$(Libdl.dlext)"
    cp(joinpath(target, "release", file), BUILT_LIBRARY; force = true)
end

if !isnothing(find_library(built = false))
    rm(BUILT_LIBRARY; force = true)
elseif isnothing(Sys.which("cargo"))
    error("Lanework's library is built with cargo, which is not on the PATH. Install Rust, $REMEDY")
elseif isdir(joinpath(dirname(PACKAGE), "crates", "lanework-capi"))
    build(dirname(PACKAGE))
else
    mktempdir(build ∘ clone_source)
end
