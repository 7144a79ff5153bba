"""`numpy.linalg` and `scipy.linalg` within a point, beside their own results."""

import numpy as np
import pytest
from numpy.linalg import cholesky

import lanework

# One size is unrolled, and one has loops with a ragged last block.
KINDS = [(3, "d"), (2, "F"), (13, "f"), (9, "D")]
POINTS = 24


def random(shape, dtype="d", seed=0):
    generator = np.random.default_rng(seed)
    parts = generator.standard_normal((2, POINTS, *shape))
    is_complex = np.dtype(dtype).kind == "c"
    return (parts[0] + 1j * parts[1] if is_complex else parts[0]).astype(dtype)


def awkward(rows, columns, dtype):
    """Ties, zeros, repeated values, lost rank, and scales whose squares overflow."""
    a = random((rows, columns), dtype)
    huge = np.finfo(dtype).max ** 0.75
    a[0], a[1], a[2] = 0, np.eye(rows, columns), 1
    a[3], a[4] = np.sign(a[3].real), np.eye(rows, columns)[::-1]
    a[5] *= huge
    a[6] /= huge
    a[7] *= np.logspace(0, -12, columns)
    a[8, :, -1] = a[8, :, 0]
    a[9] = np.round(a[9])
    return a


def adjoint(a):
    return a.mT.conj()


def run(function, *arrays, device="cpu", **options):
    shapes = [it.shape[1:] for it in arrays]
    compiled = lanework.compile(function, shapes=shapes, device=device, **options)
    return compiled.map(*arrays)


def assert_close(found, wanted, scale=None, slack=60):
    """For each point, relative to the largest entry of `scale`, or else of `wanted`."""
    assert found.shape == wanted.shape
    scale = wanted if scale is None else scale
    largest = lambda it: abs(it).reshape(len(it), -1).max(1, initial=0)  # noqa: E731
    bound = slack * np.finfo(found.dtype).eps * largest(scale)
    assert (largest(found - wanted) <= bound).all(), largest(found - wanted) / bound


def assert_orthonormal(q):
    identity = np.broadcast_to(np.eye(q.shape[-1]), (adjoint(q) @ q).shape)
    assert_close(adjoint(q) @ q, identity)


def assert_agree(function, *arrays, slack=3000, **options):
    found, wanted = run(function, *arrays, **options), list(map(function, *arrays))
    for mine, theirs in zip(found, map(np.array, zip(*wanted)), strict=True):
        assert mine.dtype == theirs.dtype
        if mine.dtype.kind in "fc":
            assert_close(mine, theirs, slack=slack)
        else:
            assert (mine == theirs).all()


@pytest.mark.parametrize(("n", "dtype"), KINDS)
def test_elimination(n, dtype, device):
    a, b = random((n, n), dtype), random((n, 2), dtype, seed=1)
    a[0], a[1] = np.eye(n)[::-1], np.tril(-np.ones((n, n)), -1) + np.eye(n)
    a[2] *= np.finfo(dtype).tiny / 4
    b[2] *= np.finfo(dtype).tiny / 4

    def function(a, b):
        return np.linalg.solve(a, b), np.linalg.det(a), *np.linalg.slogdet(a)

    x, det, sign, logarithm = run(function, a, b, device=device)
    assert x.dtype == det.dtype == sign.dtype == a.dtype
    a[2], b[2] = a[2] * 2.0**100, b[2] * 2.0**100
    logarithm[2] += 100 * n * np.log(2)
    assert_close(a @ x, b, abs(a) @ abs(x))
    assert det[2] == 0
    assert_close(det[3:], np.linalg.det(a[3:]), slack=3000)
    assert_close(sign, np.linalg.slogdet(a).sign, slack=3000)
    assert np.allclose(logarithm, np.linalg.slogdet(a).logabsdet, atol=1e-3)


def test_a_determinant_does_not_overflow_on_the_way():
    scales = np.array([[1e200, 1e200, 1e-250, -1e-150], [1e-200, 1e-200, 1e300, 1e100]])
    assert np.allclose(run(lambda it: np.linalg.det(np.diag(it)), scales), [-1, 1])


@pytest.mark.parametrize("plan", ["thread", "pieces", "waves"])
@pytest.mark.parametrize("n", [4, 14])
def test_every_plan_solves(plan, n, device):
    a, b = random((n, n)), random((n,), seed=1)

    def twice(a, b):
        return np.linalg.solve(a.T, np.linalg.solve(a, b))

    x = run(twice, a, b, device=device, plan=plan)
    assert_close(x, np.array(list(map(twice, a, b))), slack=1e5)


def test_thirty_two_unknowns(device):
    a, b = random((32, 32)), random((32,), seed=1)
    x = run(np.linalg.solve, a, b, device=device)[..., None]
    assert_close(a @ x, b[..., None], abs(a) @ abs(x))


@pytest.mark.parametrize("n", [2, 13])
def test_a_singular_matrix_is_a_fault_where_it_is_used(n, device):
    a = random((n, n))
    a[5, :, 1] = 0
    a[7, 0, 0] = np.nan
    with pytest.raises(lanework.Fault, match="singular") as fault:
        run(lambda a: np.linalg.inv(a), a, device=device)
    assert fault.value.point == 5 and fault.value.frames[-1].name == "<lambda>"

    def careful(a):
        twice = np.linalg.solve(a, np.linalg.solve(a, np.ones(n)))
        return np.where(np.linalg.det(a) != 0, twice, -1)

    x = run(careful, a, device=device)
    assert (x[5] == -1).all() and np.isnan(x[7]).all()
    assert np.allclose(a[0] @ a[0] @ x[0], 1)


@pytest.mark.parametrize(("n", "dtype"), [(3, "D"), (17, "f")])
def test_cholesky(n, dtype, device):
    a = random((n, n), dtype)
    a = a @ adjoint(a) + np.eye(n, dtype=dtype)
    assert_close(run(cholesky, np.tril(a), device=device), cholesky(a))
    a[3, -1, -1] = 0
    with pytest.raises(lanework.Fault, match="not positive definite") as fault:
        run(cholesky, a, device=device)
    assert fault.value.point == 3


@pytest.mark.parametrize("shape", [(3, 2, "d"), (2, 3, "F"), (11, 7, "f"), (5, 9, "D")])
def test_qr_and_singular_values(shape, device):
    a = awkward(*shape)

    def function(a):
        return *np.linalg.qr(a), *np.linalg.svd(a), np.linalg.matrix_rank(a)

    q, r, u, values, v, rank = run(function, a, device=device)
    for factor in (q, u, v):
        assert_orthonormal(factor)
    count = values.shape[1]
    assert_close(q @ r, a)
    assert_close(r[10:], np.linalg.qr(a[10:], "r"), slack=600)
    assert_close(values, np.linalg.svdvals(a))
    assert_close(u[..., :count] * values[:, None] @ v[:, :count], a)
    assert (rank == np.linalg.matrix_rank(a)).all()


@pytest.mark.parametrize("shape", [(4, 2, "d"), (2, 3, "D"), (12, 6, "f")])
def test_least_squares(shape, device):
    a, b = awkward(*shape), random(shape[:1], shape[2], seed=1)
    a[7] = a[10]

    def function(a, b):
        x, _, rank, values = np.linalg.lstsq(a, b)
        return x, rank, values, np.linalg.pinv(a, 1e-5)

    assert_agree(function, a, b, device=device)


@pytest.mark.parametrize(("n", "dtype"), [(1, "d"), *KINDS])
def test_eigenvalues(n, dtype, device):
    a = awkward(n, n, dtype)
    turn = np.linalg.qr(a[11]).Q
    a[10] = turn * (np.arange(n) // 2) @ adjoint(turn)
    a[-1, -1, 0], a[-2, 0, 0] = np.nan, np.inf
    values, vectors = run(np.linalg.eigh, a, device=device)
    assert np.isnan(values[-2:]).all() and np.isnan(vectors[-2:]).all()
    a, values, vectors = a[:-2], values[:-2], vectors[:-2]
    assert_close(values, np.linalg.eigvalsh(a))
    assert_orthonormal(vectors)
    whole = vectors * values[:, None] @ adjoint(vectors)
    assert_close(np.tril(whole, -1), np.tril(a, -1), values)


@pytest.mark.parametrize(("n", "dtype"), [(2, "d"), (2, "F"), (6, "f"), (5, "D")])
def test_the_exponential(n, dtype, device):
    expm = pytest.importorskip("scipy.linalg", reason="needs SciPy").expm
    a = random((n, n), dtype) * np.logspace(-6, 0.7, POINTS, dtype="f")[:, None, None]
    a[0], a[1], a[2] = 0, np.diag(np.arange(n) - 1.0), 30 * (a[-1] - adjoint(a[-1]))
    a[1, 0, -1] = 1e5
    a[3, 0, 0], a[4, -1, 0] = np.nan, np.inf
    found = run(lambda a: expm(a), a, device=device)
    assert (found[0] == np.eye(n)).all() and not np.isfinite(found[3:5]).all(
        (1, 2)
    ).any()
    finite = np.isfinite(a).all((1, 2))
    assert_close(found[finite], expm(a[finite].astype("D")), slack=2000)


def test_numpys_conventions():
    constant = random((14, 14))[0]

    def function(a, b):
        stack, linalg = np.stack([a, a @ a.T]), np.linalg
        return (
            linalg.solve(stack, b),
            linalg.solve(a, np.stack([a.T, a * a])),
            linalg.solve(constant, np.resize(b, 14)),
            linalg.inv([[b[0], 1], [2, 3]]),
            linalg.det((10 * a).astype(int)),
            linalg.slogdet(stack).logabsdet,
            linalg.cholesky(stack[1], upper=True),
            linalg.eigvalsh(a, "U"),
            linalg.qr(a[:, :2], "complete").Q,
            linalg.lstsq(a[:, :2], b)[1],
            linalg.matrix_power(a, -2),
            [linalg.norm(a, it) for it in (2, -1, np.inf, "nuc", "fro")],
            [linalg.cond(a), linalg.cond(a, 1)],
        )

    assert_agree(function, random((3, 3)), random((3,), seed=1), slack=1e5)


def test_scipys_functions():
    scipy = pytest.importorskip("scipy", reason="needs SciPy")
    from scipy.linalg import cho_factor, cho_solve

    def function(a, b):
        definite, linalg = a @ a.conj().T + np.eye(3), scipy.linalg
        values, vectors = linalg.eigh(a + a.conj().T, definite, subset_by_index=[1, 2])
        return (
            cho_solve(cho_factor(definite), b),
            linalg.lu_solve(linalg.lu_factor(a), b),
            *linalg.lu_factor(a),
            linalg.solve_triangular(a, b),
            linalg.solve_triangular(a, b, "C", lower=True, unit_diagonal=True),
            linalg.solve(np.triu(definite), b, assume_a="pos"),
            linalg.solve(a.real, b, transposed=True, check_finite=False),
            values,
            abs(vectors),
        )

    assert_agree(function, random((3, 3), "D"), random((3,), seed=1), slack=1e4)
    assert type(scipy.linalg) is type(scipy)


@pytest.mark.parametrize(
    ("function", "shape", "error", "message"),
    [
        (np.linalg.inv, (2, 3), np.linalg.LinAlgError, r"square.*\(2, 3\)"),
        (np.linalg.det, (3,), np.linalg.LinAlgError, "two axes"),
        (lambda a: np.linalg.solve(a, a[0, :2]), (3, 3), ValueError, r"3\).*\(2,\)"),
        (np.linalg.eigvalsh, (65, 65), lanework.Error, "65 × 65.*limit is 4096"),
        (np.linalg.eig, (2, 2), TypeError, "cannot be compiled"),
    ],
)
def test_mistakes(function, shape, error, message):
    with pytest.raises(error, match=message):
        run(function, np.ones((1, *shape)))


def _definite(a):
    return a @ a.conj().T + np.eye(len(a))


def _projector(q):
    return np.outer(q[:, 0], q[:, 0].conj()) + np.outer(q[:, -1], q[:, -1].conj()) * 2


def _factored(a):
    u, values, v = np.linalg.svd(a)
    return [np.outer(u[:, 0], v[0]).sum(), values[1], _projector(u).sum()]


DIFFERENTIATED = {
    "solve": lambda a: np.linalg.solve(a, a[0] ** 2),
    "inv": np.linalg.inv,
    "det": lambda a: [np.linalg.det(a), *np.linalg.slogdet(a)],
    "cholesky": lambda a: cholesky(_definite(a) + np.triu(a, 1)),
    "eigh": lambda a: _projector(np.linalg.eigh(a).eigenvectors),
    "eigvalsh": np.linalg.eigvalsh,
    "qr": lambda a: abs(np.linalg.qr(a[:, :2]).R + 9 * np.eye(2, k=-1))[0, 0]
    * _projector(np.linalg.qr(a[:, :2], "complete").Q),
    "svd": lambda a: _factored(a[:, :2]),
    "lstsq": lambda a: np.linalg.lstsq(a[:, :2], a[:, 2] + 1)[0],
    "pinv": lambda a: np.linalg.pinv(a[:2]),
}


@pytest.mark.parametrize("name", DIFFERENTIATED)
@pytest.mark.parametrize("is_complex", [False, True])
def test_derivatives(name, is_complex):
    """A diagonal matrix is among the points, where no iteration has anything to do."""

    def function(parts):
        a = parts[0] + 1j * parts[1] if is_complex else parts[0]
        results = np.ravel(DIFFERENTIATED[name](a))
        return np.sum((results * np.exp(1j * np.arange(results.size))).real)

    def both(parts, step):
        gradient = lanework.grad(function)(parts)
        return lanework.jvp(function, (parts,), (step,))[1], np.sum(gradient * step)

    points, steps = random((2, 3, 3))[:6], random((2, 3, 3), seed=1)[:6]
    points[0] = [np.diag([3.0, 1, 2]), np.zeros((3, 3))]
    slope = lambda x, h: (function(x + 1e-6 * h) - function(x - 1e-6 * h)) / 2e-6  # noqa: E731
    for found in run(both, points, steps):
        assert np.allclose(found, list(map(slope, points, steps)), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("n", [3, 12])
def test_the_derivative_of_a_determinant_that_is_zero(n):
    a = random((n, n))[:4]
    a[:, :, 1] = 0
    wanted = np.zeros_like(a)
    for row in range(n):
        changed = a.copy()
        changed[:, row, 1] = 1
        wanted[:, row, 1] = np.linalg.det(changed)
    assert_close(run(lanework.grad(np.linalg.det), a), wanted, slack=1e4)


def test_systems_in_other_forms():
    linalg = pytest.importorskip("scipy.linalg")

    def function(a, b):
        return (
            np.linalg.tensorsolve(a.reshape(2, 4, 2), b, axes=(0, 2)),
            np.linalg.tensorinv(a.reshape(2, 2, 4)),
            np.polyfit(np.arange(4) + b / 8, a, 2, w=2 + b * b),
            linalg.solve_banded((2, 1), a, b),
            linalg.eigh_tridiagonal(b, a[0, 1:])[0],
        )

    assert_agree(function, random((4, 4)), random((4,), seed=1))


@pytest.mark.parametrize("rank", [5, 4, 3, 2])
def test_the_second_derivative_of_a_determinant_at_any_rank(rank):
    left, right, changes = random((5, 5))[0], random((5, 5))[1], random((5, 5))[2:4]
    a = left[:, :rank] @ right[:rank]

    def exact(a):
        """It is linear in each row, so each pair of rows gives a term."""
        found, rows = np.zeros((2, 2)), np.arange(5)[:, None]
        for i, j, k, m in np.ndindex(2, 2, 5, 5):
            changed = np.where(
                rows == k, changes[i], np.where(rows == m, changes[j], a)
            )
            found[i, j] += np.linalg.det(changed) * (k != m)
        return found

    def hessian(a, p):
        changed = lambda p: np.linalg.det(a + p[0] * changes[0] + p[1] * changes[1])  # noqa: E731
        return lanework.hessian(changed)(p)

    matrices = np.stack([a, np.diag(np.arange(5) < rank) * 1.0])
    found = run(hessian, matrices, np.zeros((2, 2)))
    assert np.allclose(found, list(map(exact, matrices)), rtol=1e-10, atol=1e-10)


def test_the_third_derivative_of_a_determinant_is_right_or_not_finite():
    change = random((5, 5))[0]

    def third(a):
        slope = lanework.grad(lambda p: np.linalg.det(a + p * change))
        return lanework.grad(lanework.grad(slope))(0.0)

    matrices = np.stack([np.diag(np.arange(5) < rank) * 1.0 for rank in (4, 3, 2)])
    found, steps = run(third, matrices), np.linspace(-1, 1, 6)
    values = [np.linalg.det(matrices[0] + it * change) for it in steps]
    assert found[0] == pytest.approx(6 * np.polyfit(steps, values, 5)[2])
    assert not np.isfinite(found[1:]).any()


def test_a_gpu_gives_a_large_system_a_thread_for_each_row(device):
    def step(a, b):
        return np.linalg.solve(a + 8 * np.eye(13, dtype="f"), np.sin(b)) * 2

    a, b = random((13, 13), "f"), random((13,), "f", seed=1)
    compiled = lanework.compile(step, shapes=[(13, 13), (13,)], device=device)
    assert_close(compiled.map(a, b), np.array(list(map(step, a, b))), slack=3000)
    assert compiled.report().kernels == (1 if device == "cpu" else 3)
    a[17, :, 5] = -8 * np.eye(13)[5]
    with pytest.raises(lanework.Fault, match="(?s)singular matrix.*point 17"):
        compiled.map(a, b)
