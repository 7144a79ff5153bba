"""Chemical source terms, and their Jacobians."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .duals import Dual, DualMath
from .function import Function, Namespace, Number, Rows, Sampler
from .mechanisms import GAS_CONSTANT, Mechanism

ATMOSPHERE = 101325.0

Numbers = Sequence[Number]
Block = Callable[..., Number]


def unmarked(block: Block) -> Block:
    return block


def nasa(xp: Namespace, form: Block, T: Number, log_t: Number, fit: Numbers) -> Number:
    return xp.where(T <= fit[0], form(T, log_t, fit[8:]), form(T, log_t, fit[1:8]))


def heat_capacity(T: Number, log_t: Number, a: Numbers) -> Number:
    return a[0] + T * (a[1] + T * (a[2] + T * (a[3] + T * a[4])))


def enthalpy(T: Number, log_t: Number, a: Numbers) -> Number:
    series = T * (a[1] / 2 + T * (a[2] / 3 + T * (a[3] / 4 + T * (a[4] / 5))))
    return a[0] + series + a[5] * (1 / T)


def gibbs(T: Number, log_t: Number, a: Numbers) -> Number:
    series = T * (a[1] / 2 + T * (a[2] / 6 + T * (a[3] / 12 + T * (a[4] / 20))))
    return a[0] - a[6] - a[0] * log_t - series + a[5] * (1 / T)


def arrhenius(xp: Namespace, log_t: Number, inverse_t: Number, rate: Numbers) -> Number:
    factor, exponent, activation = rate
    return factor * xp.exp(exponent * log_t - activation * inverse_t)


def troe(xp: Namespace, T: Number, reduced: Number, parameters: Numbers) -> Number:
    """How far a rate falls below Lindemann's form, at this reduced pressure."""
    a, t3, t1, *optional = parameters
    centre = (1 - a) * xp.exp(T * (-1 / t3)) + a * xp.exp(T * (-1 / t1))
    for t2 in optional:
        centre = centre + xp.exp(-t2 / T)
    log_centre = xp.log(centre) * (1 / math.log(10))
    shifted = xp.log(reduced) * (1 / math.log(10)) - 0.4 - 0.67 * log_centre
    f = shifted / (0.75 - 1.27 * log_centre - 0.14 * shifted)
    return xp.exp(math.log(10) * log_centre / (1 + f * f))


def net_progress(
    xp: Namespace,
    k: Number,
    concentrations: Sequence[Numbers],
    energies: Sequence[Numbers],
    log_standard: Number,
) -> Number:
    """Of a reversible reaction. Each pair has the reactants' and then the products'."""
    reactants, products = concentrations
    change = sum(energies[1]) - sum(energies[0])
    exponent = change + (len(reactants) - len(products)) * log_standard
    return k * (math.prod(reactants) - xp.exp(exponent) * math.prod(products))


def at_pressure(
    xp: Namespace, log_p: Number, rate: Block, rows: Sequence[Numbers]
) -> Number:
    """Interpolates between the logarithms of rates that are given at some pressures."""
    pressures = sorted({row[0] for row in rows})
    logs = [xp.log(sum(rate(it[1:]) for it in rows if it[0] == p)) for p in pressures]
    result = logs[0]
    for i in range(len(logs) - 1):
        low, high = math.log(pressures[i]), math.log(pressures[i + 1])
        rise = (logs[i + 1] - logs[i]) * ((log_p - low) * (1 / (high - low)))
        between = logs[i] + rise
        result = xp.where(log_p > low, between, result)
    return xp.exp(xp.where(log_p > math.log(pressures[-1]), logs[-1], result))


def production(
    xp: Namespace,
    mechanism: Mechanism,
    T: Number,
    C: Numbers,
    mark: Callable[[Block], Block] = unmarked,
) -> list[Number]:
    """Each species' net rate, from the temperature and the concentrations."""
    fitted, activated = mark(nasa), mark(arrhenius)
    fall, net = mark(troe), mark(net_progress)
    log_t, inverse_t, total = xp.log(T), 1 / T, sum(C)
    log_standard = math.log(ATMOSPHERE / GAS_CONSTANT) - log_t
    log_p = xp.log(total * GAS_CONSTANT * T)
    energies = [fitted(xp, gibbs, T, log_t, fit) for fit in mechanism["fits"]]

    def rate(given: Numbers) -> Number:
        return activated(xp, log_t, inverse_t, given) if any(given[1:]) else given[0]

    rates: list[Number] = [0.0] * len(C)
    for reaction in mechanism["reactions"]:
        if "rate" in reaction:
            k = rate(reaction["rate"])
        else:
            k = at_pressure(xp, log_p, rate, reaction["rates_by_pressure"])
        if "efficiencies" in reaction:
            default = reaction["default_efficiency"]
            excess = ((it - default) * C[s] for s, it in reaction["efficiencies"])
            third = sum(excess, default * total if default else 0.0)
            if "low_pressure_rate" in reaction:
                reduced = rate(reaction["low_pressure_rate"]) * third / k
                k = k * reduced / (1 + reduced)
                if reaction["troe"]:
                    k = k * fall(xp, T, reduced, reaction["troe"])
            else:
                k = k * third
        sides = reactants, products = reaction["reactants"], reaction["products"]
        if reaction["reversible"]:
            pairs = ([[it[s] for s in side] for side in sides] for it in (C, energies))
            progress = net(xp, k, *pairs, log_standard)
        else:
            progress = k * math.prod(C[s] for s in reactants)
        for s in reactants:
            rates[s] = rates[s] - progress
        for s in products:
            rates[s] = rates[s] + progress
    return rates


def reactor(xp: Namespace, mechanism: Mechanism, T: Number, Y: Numbers) -> list[Number]:
    """How the temperature and the mass fractions change, at one atmosphere."""
    weights, fits = mechanism["weights"], mechanism["fits"]
    moles = [y * (1 / w) for y, w in zip(Y, weights)]
    density, log_t = ATMOSPHERE / (GAS_CONSTANT * T * sum(moles)), xp.log(T)
    rates = production(xp, mechanism, T, [density * n for n in moles])

    def mixed(form: Block, amounts: Numbers) -> Number:
        return sum(nasa(xp, form, T, log_t, fit) * n for fit, n in zip(fits, amounts))

    heat, capacity = mixed(enthalpy, rates), mixed(heat_capacity, moles)
    volume = 1 / density
    warming = -T * heat * volume / capacity
    return [warming] + [w * r * volume for w, r in zip(weights, rates)]


def states(mechanism: Mechanism, as_fractions: bool = False) -> Sampler:
    def draw(rng: np.random.Generator, count: int) -> Rows:
        T = rng.uniform(800, 2500, (count, 1))
        pressure = ATMOSPHERE * 10 ** rng.uniform(-0.5, 1.5, (count, 1))
        fractions = 10 ** rng.uniform(-4, 0, (count, len(mechanism["fits"])))
        fractions /= fractions.sum(1, keepdims=True)
        total = 1 if as_fractions else pressure / (GAS_CONSTANT * T)
        return np.hstack([T, fractions * total])

    return draw


def source(mechanism: Mechanism, mark: Callable[[Block], Block] = unmarked) -> Function:
    """`mark` is applied to each building block."""

    def evaluate(xp: Namespace, point: Any) -> list[Number]:
        T, *C = point
        return production(xp, mechanism, T, C, mark)

    return Function(evaluate, states(mechanism))


def jacobian(mechanism: Mechanism, dense: bool = False) -> Function:
    """The dense one is a reactor's, whose density couples all the species."""

    def evaluate(xp: Namespace, point: Any) -> list[Number]:
        T, *rest = [Dual(value, {i: 1.0}) for i, value in enumerate(point)]
        rows = (reactor if dense else production)(DualMath(xp), mechanism, T, rest)
        slopes = [row.slopes if isinstance(row, Dual) else {} for row in rows]
        return [row.get(i, 0.0) for row in slopes for i in range(len(point))]

    return Function(evaluate, states(mechanism, as_fractions=dense))
