"""The corpus. A function that is added here joins the benchmark."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from . import held_out, integrals, kinetics, pendulum, rational, vectors
from .function import Function
from .prepared import Prepared

Build = Callable[[Prepared], Function]


class Case(NamedTuple):
    build: Build
    # In millions of points a second, on an H200.
    target: float | None = None
    # `matrices` is written with `@`, which JAX keeps whole. `units` is another case's
    # graph with `lanework.device` on its blocks. `row` is set beside a copy.
    kind: Literal["numbers", "matrices", "units", "row"] = "numbers"
    # Whether the cost model's fit leaves it out.
    is_held_out: bool = False


def source(mechanism: str) -> Build:
    return lambda kept: kinetics.source(kept.mechanism(mechanism))


def source_in_units(mechanism: str) -> Build:
    def mark(block: kinetics.Block) -> kinetics.Block:
        import lanework  # Preparing does not need it.

        return lanework.device(block)

    return lambda kept: kinetics.source(kept.mechanism(mechanism), mark)


def jacobian(mechanism: str, dense: bool = False) -> Build:
    return lambda kept: kinetics.jacobian(kept.mechanism(mechanism), dense)


def chain(links: int) -> Build:
    return lambda kept: pendulum.accelerations(links, kept.pendulum(links))


def unseen(build: Callable[[], Function]) -> Case:
    return Case(lambda _: build(), is_held_out=True)


def row(length: int) -> Case:
    return Case(lambda _: vectors.normalised(length), kind="row")


CASES = {
    "eri_pppp": Case(lambda _: integrals.quartet("pppp"), 2500),
    "eri_dddd": Case(lambda _: integrals.quartet("dddd"), 120),
    "eri_ffff": Case(lambda _: integrals.quartet("ffff"), 7),
    "jac_h2": Case(jacobian("h2"), 2000),
    "jac_gri": Case(jacobian("gri"), 40),
    "jac_gri_dense": Case(jacobian("gri", dense=True), 4),
    "kin_gri": Case(source("gri"), 300),
    "kin_gri_units": Case(source_in_units("gri"), 300, "units"),
    "kin_hexane": Case(source("hexane"), 11),
    "kin_hexane_units": Case(source_in_units("hexane"), 11, "units"),
    "pendulum16": Case(chain(16), 1400),
    "pendulum36": Case(chain(36), 85),
    "pendulum70": Case(chain(70), 11),
    "mlp32": Case(lambda _: vectors.network(32, 3), 2500, "matrices"),
    "mlp64": Case(lambda _: vectors.network(64, 5), 650, "matrices"),
    "mlp128": Case(lambda _: vectors.network(128, 6), 190, "matrices"),
    "residual64": Case(lambda _: vectors.residual(64, 3), kind="matrices"),
    "recurrent32": Case(lambda _: vectors.recurrent(32, 8), kind="matrices"),
    "rational_5k": Case(lambda _: rational.coefficients(700), 3300),
    "rational_30k": Case(lambda _: rational.coefficients(4400), 569),
    "rational_150k": Case(lambda _: rational.coefficients(22000), 108),
    "stiffness": unseen(held_out.stiffness),
    "kalman8": unseen(lambda: held_out.kalman(8, 4)),
    "kalman15": unseen(lambda: held_out.kalman(15, 6)),
    "convolution64": unseen(lambda: held_out.convolution(64)),
    "convolution256": unseen(lambda: held_out.convolution(256)),
    "cluster": unseen(lambda: held_out.forces(38)),
    "staples": unseen(held_out.staples),
    "option": unseen(lambda: held_out.american_put(128)),
    "circuit": unseen(lambda: held_out.circuit(7, 6)),
    **{f"rows{length}": row(length) for length in (4, 8, 16, 32, 64, 128, 256)},
}
