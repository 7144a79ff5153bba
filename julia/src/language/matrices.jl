# `LinearAlgebra` on small matrices of symbolic numbers, by the library's routines.

"The header's `LaneworkMatrixShape`."
struct MatrixShape
    rows::Csize_t
    columns::Csize_t
    right_sides::Csize_t
    is_complex::UInt32
    by_columns::UInt32
end

"The type that these arrays' entries have in common."
entry_type(@nospecialize(arrays...)) = mapreduce(x -> plain_type(typeof(x)), promote_type, Iterators.flatten(arrays))

"""
Records a routine on `a`, with any right sides and further numbers, all as `T`s. `results` has the type and the size of
each result; one of size `()` is a number.
"""
function routine(name::String, T::Type, @nospecialize(a), results::Vector; b = nothing, rest = ())
    operands = Id[]
    for array in (a, something(b, ())), entry in array, part in (T <: Complex ? reim(entry) : (entry,))
        push!(operands, cast(real(T), part).value)
    end
    append!(operands, ids(rest))
    shape = Ref(MatrixShape(size(a, 1), size(a, 2), isnothing(b) ? 0 : size(b, 2), T <: Complex, true))
    count = sum(((S, dims),) -> prod(dims; init = S <: Complex ? 2 : 1), results)
    current().operations += length(operands)
    values = made_all(count) do out
        @record routine(
            name::Cstring, shape::Ref{MatrixShape}, operands::Ptr{Id}, length(operands)::Csize_t, out::Ptr{Id},
            count::Csize_t,
        )
    end
    next(S) = S <: Complex ? complex(next(real(S)), next(real(S))) : Symbolic{S}(popfirst!(values))
    return Any[isempty(dims) ? next(S) : array_of(Any[next(S) for _ in 1:prod(dims)], dims) for (S, dims) in results]
end

const FLAG = Bool => ()
const SINGULAR = "SingularException: the matrix is singular"

function checked(results::Vector{Any}, message::String)
    require(last(results), message)
    return first(results)
end

function solve(@nospecialize(a), @nospecialize(b))
    size(a, 1) == size(b, 1) || throw(DimensionMismatch("the matrix has size $(size(a)), and the right side $(size(b))"))
    T, dims = float(entry_type(a, b)), (size(a, 2), size(b)[2:end]...)
    if size(a, 1) != size(a, 2)
        results = [T => dims, UInt32 => (), real(T) => (minimum(size(a)),)]
        return first(routine("least_squares", T, a, results; b, rest = (negligible(T, a),)))
    end
    name = a isa Union{LowerTriangular,UnitLowerTriangular} ? "solve_lower" :
        a isa Union{UpperTriangular,UnitUpperTriangular} ? "solve_upper" : "solve"
    return checked(routine(name, T, a, [T => dims, FLAG]; b), SINGULAR)
end

"The share of the largest singular value that counts as zero."
negligible(T::Type, a) = symbolic(minimum(size(a)) * eps(real(T)))

"As Julia does, it looks at the entries of a matrix whose type does not say."
function require_hermitian(@nospecialize(a), message::String)
    (a isa Hermitian || a isa Symmetric && entry_type(a) <: Real) && return
    LinearAlgebra.checksquare(a)
    is_mirrored(x, y) = (real(x) == real(y)) & (x isa Real && y isa Real || imag(x) == -imag(y))
    require(reduce(&, (is_mirrored(a[i, j], a[j, i]) for j in axes(a, 2) for i in 1:j)), message)
end

const GENERAL = "only a Hermitian matrix has eigenvalues on a device"

"`lu` of a symbolic matrix: `L * U == A[p, :]`."
struct SymbolicLU
    L::Matrix
    U::Matrix
    p::Vector
end

"`qr` of a symbolic matrix. `Q` is a square `Matrix`."
struct SymbolicQR
    Q::Matrix
    R::Matrix
end

Base.iterate(factors::Union{SymbolicLU,SymbolicQR}, k = 1) = k > nfields(factors) ? nothing : (getfield(factors, k), k + 1)

function factored_lu(@nospecialize(a), T::Type)
    n = size(a, 1)
    results = routine("lu", T, a, [T => (n, n), UInt32 => (n,), FLAG])
    both, order = checked(results, SINGULAR), Any[symbolic(k) for k in 1:n]
    for (row, swap) in enumerate(results[2]), other in row+1:n
        is_swapped = swap == other - 1
        order[row], order[other] = ifelse(is_swapped, order[other], order[row]), ifelse(is_swapped, order[row], order[other])
    end
    part(entry) = array_of(vec(Any[entry(i, j) for i in 1:n, j in 1:n]), (n, n))
    return SymbolicLU(
        part((i, j) -> i > j ? both[i, j] : i == j), part((i, j) -> i <= j && both[i, j]), array_of(order, (n,)),
    )
end

function log_determinant(@nospecialize(a), T::Type)
    direction, size = routine("log_determinant", T, a, [T => (), real(T) => ()])
    return size, direction
end

const MATRIX_FUNCTIONS = (
    inv => (a, T) -> checked(routine("inverse", T, a, [T => size(a), FLAG]), SINGULAR),
    det => (a, T) -> only(routine("determinant", T, a, [T => ()])),
    logabsdet => log_determinant,
    logdet => (a, T) -> ((size, direction) = log_determinant(a, T); size + log(direction)),
    exp => (a, T) -> only(routine("exp", T, a, [T => size(a)])),
    pinv => (a, T) -> only(routine("pseudo_inverse", T, a, [T => reverse(size(a))]; rest = (negligible(T, a),))),
    svdvals => (a, T) -> only(routine("singular_values", T, a, [real(T) => (minimum(size(a)),)])),
    lu => factored_lu,
    svd => function (a, T)
        m, n, k = size(a)..., minimum(size(a))
        SVD(routine("svd", T, a, [T => (m, k), real(T) => (k,), T => (k, n)])...)
    end,
    qr => function (a, T)
        q, r = routine("complete_qr", T, a, [T => (size(a, 1), size(a, 1)), T => size(a)])
        SymbolicQR(q, r[1:minimum(size(a)), :])
    end,
    cholesky => function (a, T)
        require_hermitian(a, "PosDefException: the matrix is not Hermitian")
        lower = checked(
            routine("cholesky", T, a, [T => size(a), FLAG]), "PosDefException: the matrix is not positive definite",
        )
        Cholesky(lower, 'L', 0)
    end,
    eigvals => function (a, T)
        require_hermitian(a, GENERAL)
        only(routine("eigenvalues", T, a, [real(T) => (size(a, 1),)]))
    end,
    eigen => function (a, T)
        require_hermitian(a, GENERAL)
        Eigen(routine("eigen", T, a, [real(T) => (size(a, 1),), T => size(a)])...)
    end,
)

is_symbolic_matrix(@nospecialize(a)) = a isa AbstractMatrix && holds_symbolic(a)

for (f, record) in MATRIX_FUNCTIONS
    rule!(f) do trace, arguments
        length(arguments) == 1 || return Pass()
        a = arguments[1]
        is_symbolic_matrix(a) ? record(sized(a), float(entry_type(sized(a)))) : Pass()
    end
end

sized(@nospecialize(a)) = a isa SymbolicArray ? elements(a) : a

rule!(eigvecs) do _, arguments
    length(arguments) == 1 && is_symbolic_matrix(arguments[1]) ? staged(eigen, arguments[1]).vectors : Pass()
end

rule!(\) do _, (a, b)
    b isa AbstractVecOrMat && (holds_symbolic(a) || holds_symbolic(b)) || return Pass()
    b = sized(b)
    a isa Cholesky && return solve(a.U, solve(a.L, b))
    if a isa Union{LU,SymbolicLU}
        permuted = array_of(vec(Any[staged(getindex, b, row, column) for row in a.p, column in axes(b, 2)]), size(b))
        return solve(UpperTriangular(a.U), solve(LowerTriangular(a.L), permuted))
    end
    a isa SymbolicQR && return solve(a.R, a.Q[:, axes(a.R, 1)]' * b)
    a isa AbstractMatrix ? solve(sized(a), b) : Pass()
end

rule!(/) do _, (b, a)
    is_solve = a isa AbstractMatrix && b isa AbstractMatrix && (holds_symbolic(a) || holds_symbolic(b))
    is_solve ? permutedims(solve(permutedims(sized(a)), permutedims(sized(b)))) : Pass()
end

rule!(norm) do trace, arguments
    x = arguments[1]
    is_euclidean = x isa Union{AbstractArray,Tuple} && get(arguments, 2, 2) === 2 && holds_symbolic(x)
    is_euclidean ? call(trace, Prelude.euclidean_norm, Any[x]) : Pass()
end

rule!(normalize) do _, arguments
    x = arguments[1]
    length(arguments) == 1 && x isa AbstractArray && holds_symbolic(x) ? sized(x) / staged(norm, x) : Pass()
end
