"""Ignition delays of methane in air, over temperatures, pressures and mixtures.

Each path is a closed, rigid and insulated reactor. Its 54 equations are those of the
temperature and of the concentrations of GRI-Mech 3.0, whose 325 reactions are read from the
`cantera` package. It has ignited when it is 400 K hotter than at the start.

Usage: `python ignition.py [TEMPERATURES]`. It writes `ignition.svg`, with Matplotlib.
"""

import math
import sys
import time
from typing import Any

import cantera
import numpy as np

import lanework

MECHANISM, FUEL, AIR = "gri30.yaml", "CH4:1", "O2:1, N2:3.76"
GAS_CONSTANT, ATMOSPHERE = cantera.gas_constant, cantera.one_atm
RISE, LONGEST_WAIT = 400.0, 10.0

# A number or an array, plain or symbolic.
Numbers = Any


class Reaction:
    def __init__(self, given: Any, names: list[str]) -> None:
        def side(counts: dict[str, float]) -> list[int]:
            return [names.index(it) for it, n in counts.items() for _ in range(int(n))]

        def arrhenius(rate: Any) -> tuple[float, float, float]:
            temperature = rate.activation_energy / GAS_CONSTANT
            return rate.pre_exponential_factor, rate.temperature_exponent, temperature

        self.reactants, self.products = side(given.reactants), side(given.products)
        self.is_reversible, rate, third = given.reversible, given.rate, given.third_body
        falls_off = rate.type == "falloff"
        self.high = arrhenius(rate.high_rate if falls_off else rate)
        self.low = arrhenius(rate.low_rate) if falls_off else None
        self.troe = rate.falloff_coeffs.tolist() if falls_off else []
        # How well any molecule serves as a third body, and how much better some do.
        self.efficiency = third.default_efficiency if third else None
        efficiencies = third.efficiencies.items() if third else ()
        self.excesses = [
            (names.index(it), n - self.efficiency) for it, n in efficiencies
        ]

    def constant(self, T: Numbers, C: Numbers, total: Numbers) -> Numbers:
        """Of its forward rate, with the third body."""
        k = arrhenius(T, *self.high)
        if self.efficiency is None:
            return k
        third = self.efficiency * total + sum(n * C[it] for it, n in self.excesses)
        if self.low is None:
            return k * third
        reduced = arrhenius(T, *self.low) * third / k
        k = k * reduced / (1 + reduced)
        return k * broadening(T, reduced, *self.troe) if self.troe else k


def arrhenius(T: Numbers, factor: float, power: float, activation: float) -> Numbers:
    if not power and not activation:
        return factor
    return factor * np.exp(power * np.log(T) - activation * (1 / T))


def broadening(T: Numbers, reduced: Numbers, a: float, *temperatures: float) -> Numbers:
    """Troe's factor, at a reduced pressure."""
    t3, t1, *t2 = temperatures
    centre = (1 - a) * np.exp(T * (-1 / t3)) + a * np.exp(T * (-1 / t1))
    centre = np.log10(centre + sum(np.exp(-it * (1 / T)) for it in t2))
    shifted = np.log10(reduced) - 0.4 - 0.67 * centre
    ratio = shifted / (0.75 - 1.27 * centre - 0.14 * shifted)
    return np.exp(math.log(10) * centre / (1 + ratio * ratio))


class Reactor:
    def __init__(self) -> None:
        gas = cantera.Solution(MECHANISM, transport_model=None)
        self.reactions = [Reaction(it, gas.species_names) for it in gas.reactions()]
        # NASA's: a temperature, seven coefficients above it, and seven below.
        self.fits = np.array([it.thermo.coeffs for it in gas.species()])
        gas.X = FUEL
        self.fuel = gas.X
        gas.set_equivalence_ratio(1, FUEL, AIR)
        self.air = gas.X / (gas.X @ self.fuel) - self.fuel

    def fitted(self, T: Numbers, terms: list[Numbers]) -> Numbers:
        """For each species, the sum of these terms times its coefficients."""
        below, above = (
            sum(column * term for column, term in zip(fit.T, terms))
            for fit in (self.fits[:, 8:], self.fits[:, 1:8])
        )
        return np.where(T <= self.fits[:, 0], below, above)

    def slope(self, t: Numbers, y: Numbers, start: Numbers) -> list[Numbers]:
        T, C = y[0], y[1:]
        powers = [T**n for n in range(1, 5)]
        # In units of R, of RT and of RT.
        capacities = self.fitted(T, [1, *powers]) - 1
        means = [it / n for n, it in enumerate(powers, 2)]
        energies = self.fitted(T, [1, *means, 1 / T]) - 1
        means = [it / -n for n, it in enumerate(means, 1)]
        gibbs = self.fitted(T, [1 - np.log(T), *means, 1 / T, -1])
        # A reaction is in equilibrium where its two sides have equal products of these.
        scales = ATMOSPHERE / (GAS_CONSTANT * T) * np.exp(-gibbs)
        activities, total, rates = C / scales, sum(C), [0.0] * len(C)
        for reaction in self.reactions:
            drive = math.prod(C[reaction.reactants])
            if reaction.is_reversible:
                back = [*scales[reaction.reactants], *activities[reaction.products]]
                drive = drive - math.prod(back)
            progress = reaction.constant(T, C, total) * drive
            for species in reaction.reactants:
                rates[species] = rates[species] - progress
            for species in reaction.products:
                rates[species] = rates[species] + progress
        return [-T * (energies @ np.array(rates)) / (capacities @ C), *rates]

    def states(self, T: Numbers, pressure: Numbers, richness: Numbers) -> Numbers:
        """At the start. `richness` is the equivalence ratio."""
        T, pressure, richness = (
            it[..., None] for it in np.broadcast_arrays(T, pressure, richness)
        )
        moles = richness * self.fuel + self.air
        total = pressure / (GAS_CONSTANT * T)
        return np.concatenate([T, total * moles / moles.sum(-1, keepdims=True)], -1)

    def ignite(self, states: Numbers, **options: Any) -> lanework.Solution:
        """The delays are its `t_end`."""
        return lanework.solve_ivp(
            self.slope,
            (0, LONGEST_WAIT),
            states,
            args=(states[..., 0],),
            method="stiff",
            events=excess_heat,
            **{"rtol": 1e-3, "atol": 1e-11, **options},
        )


def excess_heat(t: Numbers, y: Numbers, start: Numbers) -> Numbers:
    return y[0] - (start + RISE)


def canteras_delay(gas: Any, state: Numbers, rtol: float, atol: float) -> float:
    gas.TPX = state[0], state[1:].sum() * GAS_CONSTANT * state[0], state[1:]
    reactor = cantera.IdealGasReactor(gas, clone=False)
    network = cantera.ReactorNet([reactor])
    network.rtol, network.atol = rtol, atol
    now, hot = (0.0, state[0]), state[0] + RISE
    while now[1] < hot:
        before, now = now, (network.step(), reactor.T)
    return float(np.interp(hot, [before[1], now[1]], [before[0], now[0]]))


def plot(T: Numbers, pressures: Numbers, richnesses: Numbers, delays: Numbers) -> None:
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(1, len(richnesses), sharey=True, figsize=(11, 4))
    for panel, richness, curves in zip(panels, richnesses, delays):
        for pressure, curve in zip(pressures, curves):
            panel.semilogy(
                1000 / T, 1e3 * curve, label=f"{pressure / ATMOSPHERE:g} atm"
            )
        panel.set(title=f"equivalence ratio {richness:g}", xlabel="1000 K / T")
    panels[0].set_ylabel("ignition delay (ms)")
    panels[0].legend()
    figure.savefig("ignition.svg", bbox_inches="tight")


def main(temperatures: int = 16) -> None:
    T, richnesses = np.linspace(1100, 1900, temperatures), np.array([0.5, 1, 2])
    pressures, reactor = ATMOSPHERE * np.array([1, 4, 16, 64]), Reactor()
    states = reactor.states(T, pressures[:, None], richnesses[:, None, None])
    started = time.perf_counter()
    solution = reactor.ignite(states)
    print(
        f"{solution.message}, in {time.perf_counter() - started:.1f} s with compiling"
    )

    gas = cantera.Solution(MECHANISM, transport_model=None)
    corners = np.ix_(*[[0, -1]] * 3)
    some = states[corners].reshape(8, -1)
    theirs = [canteras_delay(gas, it, 1e-9, 1e-15) for it in some]
    difference = np.abs(solution.t_end[corners].ravel() / theirs - 1).max()
    print(f"at the grid's corners, the delays are Cantera's to {difference:.3%}")
    plot(T, pressures, richnesses, solution.t_end)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
