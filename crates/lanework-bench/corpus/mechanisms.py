"""Reads reaction mechanisms from the `cantera` package, as plain numbers."""

from typing import Any, TypedDict

GAS_CONSTANT = 8314.46261815324  # J / (kmol K)

FILES = {
    "h2": "h2o2.yaml",
    "gri": "gri30.yaml",
    "hexane": "example_data/n-hexane-NUIG-2015.yaml",
}


class Reaction(TypedDict, total=False):
    """A rate is the factor, the exponent and the activation temperature."""

    # Species, each as often as it takes part.
    reactants: list[int]
    products: list[int]
    reversible: bool
    # One of these two. In the second, each rate has its pressure in front.
    rate: list[float]
    rates_by_pressure: list[list[float]]
    # If there is a third body.
    default_efficiency: float
    efficiencies: list[tuple[int, float]]
    # If the rate falls off. Lindemann's form has no Troe parameters.
    low_pressure_rate: list[float]
    troe: list[float]


class Mechanism(TypedDict):
    weights: list[float]
    # NASA's: a temperature, seven coefficients above it, and seven below.
    fits: list[list[float]]
    reactions: list[Reaction]


def read(name: str) -> Mechanism:
    import cantera

    cantera.suppress_thermo_warnings()  # Two of hexane's fits have a small step.
    gas = cantera.Solution(FILES[name], transport_model=None)
    index = {species: i for i, species in enumerate(gas.species_names)}
    return {
        "weights": gas.molecular_weights.tolist(),
        "fits": [species.thermo.coeffs.tolist() for species in gas.species()],
        "reactions": [_reaction(it, index) for it in gas.reactions()],
    }


def _reaction(given: Any, index: dict[str, int]) -> Reaction:
    def side(counts: dict[str, float]) -> list[int]:
        return [index[name] for name, n in counts.items() for _ in range(int(n))]

    reaction: Reaction = {
        "reactants": side(given.reactants),
        "products": side(given.products),
        "reversible": given.reversible,
    }
    rate = given.rate
    if rate.type == "Arrhenius":
        reaction["rate"] = _arrhenius(rate)
    elif rate.type == "falloff":
        reaction["rate"] = _arrhenius(rate.high_rate)
        reaction["low_pressure_rate"] = _arrhenius(rate.low_rate)
        reaction["troe"] = rate.falloff_coeffs.tolist()
    elif rate.type == "pressure-dependent-Arrhenius":
        reaction["rates_by_pressure"] = [[p, *_arrhenius(it)] for p, it in rate.rates]
    else:
        raise ValueError(f"{given.equation} has a rate of the unknown kind {rate.type}")
    if third := given.third_body:
        reaction["default_efficiency"] = third.default_efficiency
        reaction["efficiencies"] = [
            (index[name], value) for name, value in third.efficiencies.items()
        ]
    return reaction


def _arrhenius(rate: Any) -> list[float]:
    temperature = rate.activation_energy / GAS_CONSTANT
    return [rate.pre_exponential_factor, rate.temperature_exponent, temperature]
