"""Derivatives, against formulas and differences."""

import dataclasses
import importlib.util
import itertools
import re
from collections import OrderedDict
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanework
from lanework import grad, hessian, jacobian, jvp, value_and_grad, vjp

POINTS = np.array([[1.0, 2.0, 3.0], [0.5, -1.0, 0.25]])


def scalar(p: Any) -> Any:
    return p[0] ** 2 * p[1] + np.sin(p[2])


def vector(p: Any) -> Any:
    return np.array([p[0] * p[1], np.exp(p[2])])


def mapped(function: Any, **options: Any) -> Any:
    return lanework.compile(function, shapes=[3], **options).map(POINTS)


@pytest.mark.parametrize("plan", ["thread", "waves", "pieces"])
def test_a_gradient_traces(plan: str) -> None:
    x, y, z = POINTS.T
    value, slopes = mapped(value_and_grad(scalar), plan=plan)
    assert_allclose(value, scalar(POINTS.T))
    assert_allclose(slopes, np.stack([2 * x * y, x * x, np.cos(z)], 1))


def test_matrices_have_the_axes_of_the_result_first() -> None:
    expected = [[[y, x, 0], [0, 0, np.exp(z)]] for x, y, z in POINTS]
    for transform in (jacobian, lanework.jacfwd, lanework.jacrev):
        assert_allclose(mapped(transform(vector)), expected)
    second = [
        [[2 * y, 2 * x, 0], [2 * x, 0, 0], [0, 0, -np.sin(z)]] for x, y, z in POINTS
    ]
    assert_allclose(mapped(hessian(scalar)), second)
    assert_allclose(mapped(jacobian(grad(scalar))), second)
    assert mapped(hessian(vector)).shape == (2, 2, 3, 3)
    assert_allclose(
        mapped(lambda p: jvp(vector, (p,), (p,))[1]),
        np.einsum("nij,nj->ni", expected, POINTS),
    )
    assert_allclose(
        mapped(lambda p: vjp(vector, p)[1](p[:2])[0]),
        np.einsum("nij,ni->nj", expected, POINTS[:, :2]),
    )


def test_a_sparse_jacobian_has_its_pattern() -> None:
    sparse = lanework.sparse_jacobian(vector)
    rows, columns = sparse.pattern(np.zeros(3))
    assert (rows.tolist(), columns.tolist()) == ([0, 0, 1], [0, 1, 2])
    assert_array_equal(mapped(sparse), mapped(jacobian(vector))[:, rows, columns])


@dataclasses.dataclass
class Spring:
    stiffness: float
    ends: Any


def test_containers_argnums_and_aux_with_plain_numbers() -> None:
    def energy(scale: Any, parts: Any, *, power: int) -> Any:
        spring = parts["spring"]
        stretch = spring.ends[0] - spring.ends[1] + parts["shifts"][0]
        return scale * spring.stiffness * stretch**power, {"stretch": stretch, "n": 7}

    parts = {"spring": Spring(3.0, np.array([5.0, 2.0])), "shifts": (1.0, None)}
    (value, aux), (by_scale, by_parts) = value_and_grad(energy, (0, -1), has_aux=True)(
        0.5, parts, power=2
    )
    assert (value, aux, by_scale) == (24, {"stretch": 4, "n": 7}, 48)
    assert by_parts["shifts"] == (12, None) and by_parts["spring"].stiffness == 8
    assert by_parts["spring"].ends.tolist() == [12, -12]
    value, pull = vjp(lambda a, b: {"sum": a + b, "product": a * b}, 2.0, 3.0)
    assert (value["sum"], pull({"product": 10.0, "sum": 1.0})) == (5, (31, 21))
    assert grad(grad(grad(lambda x: x**4)))(2.0) == 48
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0) == 1


def test_types_are_those_of_the_argument() -> None:
    slope = lanework.compile(grad(lambda x, scale: x * x * scale))
    assert slope.map(np.ones(2, np.float32), 2.5).dtype == np.float32
    assert lanework.compile(grad(lambda x: 0)).map([1.0]).tolist() == [0]
    assert grad(lambda p: p[0] * p[1], allow_int=True)([2.0, 3]) == [3, 0]


def test_complex_numbers_follow_jax() -> None:
    z = 1 + 2j
    assert_allclose(grad(lambda z: abs(z) ** 2)(z), 2 - 4j)
    assert_allclose(
        grad(lambda z: z**3 / np.exp(z), holomorphic=True)(z),
        (3 * z**2 - z**3) / np.exp(z),
    )
    assert_allclose(jacobian(lambda x: np.exp(1j * x))(2.0), 1j * np.exp(2j))
    assert_allclose(hessian(np.sin, holomorphic=True)(z), -np.sin(z))
    assert_allclose(vjp(lambda z: z * z, z)[1](3j), [6j * z])
    assert_allclose(jvp(np.conj, (z,), (3 + 1j,))[1], 3 - 1j)
    power = grad(lambda z, w: z**w, (0, 1), holomorphic=True)
    assert_allclose(power(z, 2 + 0j), [2 * z, z * z * np.log(z)])
    assert grad(lambda z: sum(z**k for k in range(4)), holomorphic=True)(0j) == 1


def test_every_ufunc_is_right_where_its_code_has_a_special_case() -> None:
    ufuncs = {
        it
        for it in vars(np).values()
        if isinstance(it, np.ufunc) and it.signature is None
    }
    compared = 0
    for ufunc in sorted(ufuncs, key=str):
        if "d" * ufunc.nin + "->d" not in ufunc.types or ufunc in (
            np.nextafter,
            np.spacing,
        ):
            continue
        points = np.array(list(itertools.product([-1, 0, 0.5, 1, 2], repeat=ufunc.nin)))
        found = lanework.compile(
            grad(lambda p, f=ufunc: f(*p)), shapes=[ufunc.nin]
        ).map(points)
        for by, step in enumerate(1e-6 * np.eye(ufunc.nin)):
            with np.errstate(all="ignore"):
                left, middle, right = (
                    ufunc(*(points + it * step).T) for it in (-1, 0, 1)
                )
                is_smooth = abs(left - 2 * middle + right) < 1e-10
                is_smooth &= abs(right - left) < 1e-4
            expected = (right[is_smooth] - left[is_smooth]) / 2e-6
            assert_allclose(
                found[is_smooth, by], expected, atol=1e-5, err_msg=str(ufunc)
            )
            compared += is_smooth.sum()
    assert compared > 500


def test_what_is_not_taken_adds_nothing() -> None:
    def entropy(p: Any) -> Any:
        return np.where(p > 0, -p * np.log(p), 0).sum()

    assert_array_equal(grad(entropy)(np.array([0.0, -1.0, 1.0])), [0, 0, -1])
    assert grad(lambda x: np.sqrt(np.maximum(x, 0)))(-1.0) == 0
    assert grad(lambda x: np.maximum(x, 0) + np.minimum(x, 0))(0.0) == 1
    assert lanework.hessian(lambda x: np.logaddexp(0, x))(0.0) == 0.25


def test_loops_branches_and_arrays() -> None:
    def decay(rate: Any, steps: Any) -> Any:
        history, y = np.zeros(40), 1.0
        for step in range(steps):
            y = y * (1 - rate) if step % 2 else y / (1 + rate)
            history[step % 40] = y
            if y < 1e-3:
                break
        return history[(steps - 1) % 40]

    steps, rate = np.array([2, 40, 1000]), 1e-3
    expected = -steps * ((1 - rate) / (1 + rate)) ** (steps / 2) / (1 - rate**2)
    for transform in (lanework.jacfwd, lanework.jacrev):
        assert_allclose(lanework.compile(transform(decay)).map(rate, steps), expected)


def test_a_branch_may_give_what_was_captured() -> None:
    def outer(x: Any, y: Any) -> Any:
        return grad(lambda t: t * (t if t > 0 else y))(x)

    assert lanework.compile(outer).map([2.0, -2.0], [5.0, 7.0]).tolist() == [4, 7]


def test_checks_keep_firing() -> None:
    slope = lanework.compile(grad(lambda x, i: x * lanework.lookup([2.0, 3.0], i)))
    assert slope.map(1.0, [1, 0]).tolist() == [3, 2]
    with pytest.raises(lanework.Fault):
        slope.map(1.0, [2])


def test_rules_and_stopped_gradients() -> None:
    @lanework.custom_jvp
    def softplus(x: Any) -> Any:
        return np.log(1 + np.exp(x))

    @softplus.defjvp
    def _(primals: Any, tangents: Any) -> Any:
        return softplus(*primals), tangents[0] * -np.expm1(-softplus(*primals))

    @lanework.custom_vjp
    def clipped(limit: Any, x: Any) -> Any:
        return x

    clipped.defvjp(
        lambda limit, x: (x, limit), lambda limit, g: (None, np.clip(g, -limit, limit))
    )

    assert softplus(0.0) == np.log(2) and grad(softplus)(1000.0) == 1
    assert_allclose(
        [lanework.jacrev(softplus)(0.0), hessian(softplus)(0.0)], [0.5, 0.25]
    )
    assert vjp(lambda x: clipped(2.0, x) ** 2, 5.0)[1](1.0) == (2,)
    assert grad(lambda x: clipped(2.0, x) ** 2)(5.0) == 2
    assert value_and_grad(lambda x: x * lanework.stop_gradient([x * x])[0])(3.0) == (
        27,
        9,
    )


def test_a_rule_may_take_integers_and_call_its_function_with_others() -> None:
    @lanework.custom_jvp
    def power(n: Any, x: Any) -> Any:
        return x**n

    power.defjvps(None, lambda dx, _, n, x: n * power(n - 1, x) * dx)
    assert grad(power, 1)(3, 2.0) == 12
    assert lanework.compile(grad(power, 1)).map([3, 4], 2.0).tolist() == [12, 32]


def test_a_squared_norm_is_smooth_at_zero() -> None:
    def squares(p: Any) -> Any:
        return np.linalg.norm(p) ** 2 + abs(p[0] + 2j * p[1]) ** 2 + np.hypot(*p) ** 4

    assert_array_equal(hessian(squares)(np.zeros(2)), [[4, 0], [0, 10]])
    assert_allclose(grad(squares)(np.array([3.0, 4.0])), [312, 440])
    assert np.isnan(grad(lambda x: np.sqrt(x) ** 2)(-1.0))


def test_sums_and_integrals_by_their_parameters() -> None:
    def residual(x: Any, line: Any) -> Any:
        return (line[0] * x + line[1] - x * x) ** 2

    x, line = np.linspace(0, 1, 1001), np.array([2.0, -1.0])
    cost, slopes = lanework.compile(value_and_grad(residual, 1), shapes=[(), 2]).sum(
        x, line
    )
    errors = 2 * x - 1 - x * x
    assert_allclose(
        [cost, *slopes], [errors @ errors, 2 * errors @ x, 2 * errors.sum()]
    )

    growth = lanework.compile(lambda x, a, b: b * np.exp(a * x))
    integral = growth.integrate(
        [(0, 1)], parameters=[1.0, 2.0], gradient=True, tolerance=1e-2
    )
    for estimate, expected in zip(
        integral.estimates, [2 * np.e - 2, 2, np.e - 1], strict=True
    ):
        assert abs(estimate.value - expected) < 5 * estimate.error


def test_an_integral_refuses_an_edge_that_moves() -> None:
    def slope(integrand):
        found = lanework.compile(integrand).integrate(
            [(-1, 1)], parameters=[0.5], gradient=True, tolerance=1e-3
        )
        return found.estimates[1].value

    assert slope(lambda x, a: x - a if x > a else 0) == pytest.approx(-0.5, rel=1e-2)
    assert slope(lambda x, a: a if x > 0 else 0) == pytest.approx(1, rel=1e-2)
    with pytest.raises(lanework.Fault, match="edge that a parameter moves"):
        slope(lambda x, a: 1.0 if x > a else 0.0)


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max"])
def test_a_reduction_is_differentiated_inside_a_function(name) -> None:
    f = lanework.compile(lambda x, v, a: a * a * x + v[1], shapes=[(), 2, ()])
    x, v = np.linspace(1, 2, 300)[:, None], np.arange(6.0).reshape(3, 2)
    found = lanework.value_and_grad(lambda a: getattr(f, name)(x, v, a=a))(3.0)
    slopes = getattr(np, name)(np.broadcast_to(6 * x, (300, 3)))
    assert found == pytest.approx((getattr(f, name)(x, v, 3.0), slopes))
    assert lanework.grad(lambda a: f.map(x[0], v, a).sum())(3.0) == 18


def test_a_sum_over_many_points_is_added_as_it_is_made() -> None:
    def cost(x: Any, y: Any, line: Any, weights: Any) -> Any:
        return (np.exp(line[0]) * x[1] + line[1] - y) ** 2 * weights[1]

    x = np.random.default_rng(0).random((2**20 + 77, 2))
    arguments = x, x[:, 0].astype(np.float32), np.array([0.5, 2.0]), np.arange(3.0)
    terms = lanework.compile(value_and_grad(cost, 2), shapes=[2, (), 2, None])
    for total, mean, each in zip(
        terms.sum(*arguments), terms.mean(*arguments), terms.map(*arguments)
    ):
        assert_allclose(total, each.sum(0), rtol=1e-11)
        assert_allclose(mean, each.mean(0), rtol=1e-11)

    def in_parameters(y: Any, a: Any, b: Any) -> Any:
        return np.exp(a) * y, np.array([b, y / b], np.float32)

    first, second = lanework.compile(in_parameters).sum(x.ravel(), 0.0, 2.0)
    assert_allclose([first, *second], [x.sum(), 2 * x.size, x.sum() / 2])


def test_inside_a_kernel_and_of_a_kernel() -> None:
    @lanework.kernel
    def forces(positions: Any, out: Any) -> None:
        i = lanework.grid.index()

        def energy(own: Any) -> Any:
            total = 0.0
            for j in range(len(positions)):
                if j != i:
                    total += 1 / np.linalg.norm(own - positions[j])
            return total

        out[i] = -grad(energy)(positions[i])

    out = np.zeros((2, 3))
    forces.launch(2, POINTS, out)
    apart = POINTS[0] - POINTS[1]
    assert_allclose(out, np.outer([1, -1], apart) / np.linalg.norm(apart) ** 3)

    @lanework.kernel
    def squares(source: Any, scale: Any, x: Any, y: Any) -> None:
        i = lanework.grid.index()
        y[i] = scale * (x[source[i]] @ x[source[i]])

    arguments = np.array([1, 1]), 0.5, POINTS.copy(), np.full(2, 7.0)
    dx, dy = np.zeros((2, 3)), np.array([1.0, 10.0])
    squares.reverse(x=dx, y=dy).launch(2, *arguments)
    assert_array_equal([dx[0], dx[1]], [0 * POINTS[0], 11 * POINTS[1]])
    assert (dy.tolist(), arguments[3].tolist()) == ([0, 0], [7, 7])
    with pytest.raises(lanework.Fault, match="cotangents of `x` must"):
        squares.reverse(x=np.zeros((1, 3)), y=dy).launch(2, *arguments)


def test_a_buffer_without_cotangents_cannot_carry_a_derivative() -> None:
    @lanework.kernel
    def staged(x: Any, between: Any, y: Any) -> None:
        between[0] += x[0] ** 2
        y[0] = 3 * between[0]

    arguments = np.array([2.0]), np.zeros(1), np.zeros(1)
    with pytest.raises(TypeError, match="passes through `between`"):
        staged.reverse(x=np.zeros(1), y=np.ones(1)).launch(1, *arguments)
    dx = np.zeros(1)
    staged.reverse(x=dx, between=np.zeros(1), y=np.ones(1)).launch(1, *arguments)
    assert dx[0] == 12

    @lanework.kernel
    def logged(x: Any, log: Any, y: Any) -> None:
        log[0] += x[0]
        y[0] = x[0] ** 2

    logged.reverse(x=dx, y=np.ones(1)).launch(1, *arguments)
    assert dx[0] == 16


def test_a_pattern_does_not_depend_on_the_numbers() -> None:
    sparse = lanework.sparse_jacobian(lambda p, weights: p["x"] * weights)
    point = OrderedDict(x=np.ones(2)), np.array([0.0, 3.0])
    assert_array_equal(sparse.pattern(*point), [[0, 1], [0, 1]])
    assert sparse(*point).tolist() == [0, 3]


def test_tables_and_structs() -> None:
    slopes = lanework.compile(
        grad(lambda i, table: table[i] ** 2, 1), shapes=[(), None]
    )
    assert slopes.sum([2, 0, 2], np.array([1.0, 2.0, 3.0])).tolist() == [2, 0, 12]
    bodies = np.array([(2.0, [3.0, 4.0])], [("mass", float), ("speed", float, 2)])
    by_field = lanework.compile(grad(lambda it: it["mass"] * (it.speed @ it.speed) / 2))
    assert [it.tolist() for it in by_field.map(bodies)] == [[12.5], [[6, 8]]]


def test_the_manual_runs(root: Any) -> None:
    names: dict[str, Any] = {}
    page = (root / "docs/derivatives.md").read_text()
    for block in re.findall(r"```python\n(.*?)```", page, re.S):
        if "torch" not in block or importlib.util.find_spec("torch"):
            exec(block, names)
    assert "slopes" in names


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: grad(vector)(POINTS[0]), "gives one number"),
        (lambda: grad(np.sin)(1), "taken by int64"),
        (lambda: grad(np.sin, 1)(1.0), "argnums"),
        (lambda: grad(np.sin)(1j), "holomorphic"),
        (lambda: grad(np.sin, has_aux=True)(1.0), "a pair"),
        (lambda: grad(sum)((1.0, SimpleNamespace(a=1.0))), "by a `SimpleNamespace`"),
        (lambda: grad(3), "takes a function"),
        (lambda: jvp(np.sin, (1.0,), (1.0, 2.0)), "nested as"),
        (lambda: jvp(np.sin, (POINTS,), (1.0,)), "the shape"),
    ],
)
def test_mistakes_are_named(mistake: Any, words: str) -> None:
    with pytest.raises((TypeError, ValueError), match=words):
        mistake()
