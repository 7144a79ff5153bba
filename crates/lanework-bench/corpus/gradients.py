"""Derivatives, each beside its rivals. A race compiles, and gives what loads its sides."""

import importlib
import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy as cp
import numpy as np

import lanework

from . import kinetics
from .cases import CASES
from .function import Function, Namespace, Number, Rows
from .prepared import Prepared
from .sides import Side, Sides

Race = Callable[[], dict[str, Side]]

# The functions of up to 35,000 operations, but for rows, and for other forms of the same.
DIFFERENTIATED = [
    *(
        "eri_pppp",
        "eri_dddd",
        "jac_h2",
        "jac_gri",
        "kin_gri",
        "pendulum16",
        "pendulum36",
    ),
    *("mlp32", "mlp64", "rational_5k", "rational_30k"),
]
EVENTS = 10**7
LOW, HIGH = 100.0, 160.0


def compiled(name: str, function: Function, expected: Rows | None = None) -> Sides:
    sides = Sides(name, function, expected)
    sides.compile(None, lambda: None)
    return sides


def slopes_of_sum(function: Function) -> Rows:
    """At the sample's points, by the complex step."""
    points = function.points().T
    sizes = 1e-30 * np.maximum(np.abs(points), 1e-3)

    def column(by: int) -> Any:
        moved = points.astype(complex)
        moved[by] += 1j * sizes[by]
        return sum(function.evaluate(np, moved)).imag / sizes[by]

    return np.stack([column(by) for by in range(len(points))], axis=1)


def gradient(name: str, prepared: Prepared) -> Race:
    function = CASES[name].build(prepared)

    def evaluate(xp: Namespace, point: Any) -> Any:
        return lanework.grad(lambda x: np.sum(function.evaluate(xp, x)))(point)

    ours = compiled(
        f"grad({name})", function._replace(evaluate=evaluate), slopes_of_sum(function)
    )
    value = compiled(name, function)
    return lambda: {"ours": ours.ours(), "the value": value.ours()}


def jacobian(prepared: Prepared) -> Race:
    mechanism = prepared.mechanism("gri")
    rates, by_hand = (
        kinetics.source(mechanism),
        compiled("duals", kinetics.jacobian(mechanism)),
    )

    def evaluate(xp: Namespace, point: Any) -> Any:
        return lanework.jacobian(lambda x: np.array(rates.evaluate(xp, x)))(
            point
        ).ravel()

    ours = compiled(
        "jacobian", rates._replace(evaluate=evaluate), by_hand.sample.values
    )
    return lambda: {"ours": ours.ours(), "dual numbers, by hand": by_hand.ours()}


def surprise(xp: Namespace, erf: Any, mass: Number, parameters: Any) -> Number:
    """That of the example `fit`, for one mass or for an array of them."""
    share, centre, width, fall = parameters
    scale = 1 / (width * math.sqrt(2))
    area = (
        width
        * math.sqrt(math.pi / 2)
        * (erf((HIGH - centre) * scale) - erf((LOW - centre) * scale))
    )
    peak = share / area * xp.exp(-(((mass - centre) * scale) ** 2))
    background = (
        (share - 1)
        / (fall * xp.expm1((LOW - HIGH) / fall))
        * xp.exp((LOW - mass) * (1 / fall))
    )
    return -xp.log(peak + background)


def fit(_: Prepared) -> Race:
    """Each side starts from parameters on the host, and ends with the sums there."""
    os.environ.update(JAX_PLATFORMS="cuda", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    jax, torch, special = map(
        importlib.import_module, ("jax", "torch", "scipy.special")
    )
    jax.config.update("jax_enable_x64", True)
    masses = LOW + (HIGH - LOW) * cp.random.default_rng(0).random(EVENTS)
    at = np.array([0.05, 125.0, 2.0, 30.0])

    def terms(mass: Number, *parameters: Number) -> Any:
        value, slopes = lanework.value_and_grad(
            partial(surprise, np, special.erf, mass)
        )(parameters)
        return [value, *slopes]

    ours, in_jax, in_torch = (
        lanework.compile(terms),
        jax.numpy.asarray(masses.get()),
        torch.as_tensor(masses),
    )
    cost = jax.value_and_grad(lambda p, m: surprise(jax.numpy, jax.lax.erf, m, p).sum())
    jitted = jax.jit(lambda p, m: jax.numpy.hstack(cost(p, m)))
    fused = torch.compile(lambda p, m: surprise(torch, torch.erf, m, p.unbind()).sum())

    def by_torch() -> Any:
        parameters = torch.tensor(at, device="cuda", requires_grad=True)
        value = fused(parameters, in_torch)
        return (
            torch.cat([value.detach()[None], *torch.autograd.grad(value, parameters)])
            .cpu()
            .numpy()
        )

    ways: dict[str, Callable[[], Any]] = {
        "ours": lambda: ours.sum(masses, *at.tolist()),
        "`jax.jit`": lambda: np.asarray(jitted(at, in_jax)),
        "`torch.compile`": by_torch,
    }
    for way in ways.values():
        np.testing.assert_allclose(way(), ways["ours"](), rtol=1e-9)
    return lambda: {name: Side(EVENTS, way) for name, way in ways.items()}


RACES: dict[str, Callable[[Prepared], Race]] = {
    **{name: partial(gradient, name) for name in DIFFERENTIATED},
    "jacobian": jacobian,
    "fit": fit,
}
