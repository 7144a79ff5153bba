"""The squared amplitude of e + nγ → e + γ at tree level, in plain Python.

It is the Rust example `compton`, with the same conventions: the Dirac representation,
m = e = 1, and the metric (+, -, -, -). A point has a four-momentum for the incoming
electron, each absorbed photon, the outgoing electron and the emitted photon.
"""

import sys
from functools import cache, reduce
from typing import Any

import numpy as np

import lanework

# Four-momenta, vectors, two-component and Dirac spinors are sequences of numbers.
Numbers = Any


def sigma(v: Numbers, chi: Numbers) -> Numbers:
    """(σ·v) χ."""
    (x, y, z), (a, b) = v, chi
    transverse = x + 1j * y
    return a * z + transverse.conjugate() * b, transverse * a - b * z


@lanework.device
def spinors(p: Numbers) -> Numbers:
    """The spinors u(p) of an electron with spin up and down."""
    root = np.sqrt(p[0] + 1)
    return [
        (*(part * root for part in chi), *(it * (1 / root) for it in sigma(p[1:], chi)))
        for chi in [(1 + 0j, 0j), (0j, 1 + 0j)]
    ]


@lanework.device
def polarisations(k: Numbers) -> Numbers:
    """The directions in which the θ and the φ of a photon grow."""
    energy, x, y, z = k
    transverse = np.sqrt(x * x + y * y)
    cos_theta, sin_theta = z / energy, transverse / energy
    # Along the z axis, any φ will do.
    is_off_axis = sin_theta > sys.float_info.epsilon
    cos_phi = np.where(is_off_axis, x / transverse, 1.0)
    sin_phi = np.where(is_off_axis, y / transverse, 0.0)
    theta = (cos_theta * cos_phi, cos_theta * sin_phi, -sin_theta)
    # A plain 0 would make a second kind of every unit that gets it.
    return theta, (-sin_phi, cos_phi, np.float64(0))


@lanework.device
def propagator(p: Numbers) -> Numbers:
    """(p̸ + 1) / (p² - 1), which is `[[upper, -σ·space], [σ·space, lower]]`."""
    energy, x, y, z = p
    scale = 1 / (energy * energy - (x * x + y * y + z * z) - 1)
    return (1 + energy) * scale, (1 - energy) * scale, (x * scale, y * scale, z * scale)


@lanework.device
def propagate(line: Numbers, psi: Numbers) -> Numbers:
    upper, lower, space = line
    (a, b), (c, d) = sigma(space, psi[2:]), sigma(space, psi[:2])
    return (
        psi[0] * upper - a,
        psi[1] * upper - b,
        psi[2] * lower + c,
        psi[3] * lower + d,
    )


@lanework.device
def vertex(polarisation: Numbers, psi: Numbers) -> Numbers:
    """ε̸ ψ, for a polarisation with no time component."""
    a, b = sigma(polarisation, psi[2:])
    return -a, -b, *sigma(polarisation, psi[:2])


@lanework.device
def overlap(u: Numbers, psi: Numbers) -> Any:
    """|ū ψ|²."""
    a, b, c, d = (left.conjugate() * right for left, right in zip(u, psi))
    product = (a + b) - (c + d)
    return product.real * product.real + product.imag * product.imag


def add(a: Numbers, b: Numbers) -> Numbers:
    return tuple(left + right for left, right in zip(a, b))


def squared_amplitude(point: Numbers) -> Any:
    """|M|², summed over all spins and polarisations, by recursion over currents."""
    electron_in, *absorbed, electron_out, emitted = point
    inflows = [*absorbed, -emitted]
    vectors = [polarisations(k) for k in [*absorbed, emitted]]
    incoming, outgoing = spinors(electron_in), spinors(electron_out)

    # A set of photons, and their polarisations, have a bit for each.
    def members(photons: int) -> list[int]:
        return [i for i in range(len(inflows)) if photons >> i & 1]

    @cache
    def line(photons: int) -> Numbers:
        return propagator(sum((inflows[i] for i in members(photons)), electron_in))

    @cache
    def current(spin: int, photons: int, choice: int) -> Numbers:
        if not photons:
            return incoming[spin]
        return propagate(line(photons), vertices(spin, photons, choice))

    def vertices(spin: int, photons: int, choice: int) -> Numbers:
        def ending_in(last: int) -> Numbers:
            before = current(spin, photons & ~(1 << last), choice & ~(1 << last))
            return vertex(vectors[last][choice >> last & 1], before)

        return reduce(add, map(ending_in, members(photons)))

    everyone = (1 << len(inflows)) - 1
    states = ((spin, choice) for spin in range(2) for choice in range(everyone + 1))
    ends = (vertices(spin, everyone, choice) for spin, choice in states)
    return sum(overlap(u, psi) for psi in ends for u in outgoing)


def random_points(photons: int, count: int) -> Any:
    """Collisions with an electron at rest."""
    random = np.random.default_rng(1)
    space = random.normal(size=(count, photons + 1, 3))
    rays = np.concatenate([np.linalg.norm(space, axis=2, keepdims=True), space], axis=2)
    rest = np.broadcast_to([1.0, 0, 0, 0], (count, 1, 4))
    absorbed, direction, metric = rays[:, 1:], rays[:, :1], [[1], [-1], [-1], [-1]]
    total = rest + absorbed.sum(axis=1, keepdims=True)
    emitted = direction * (total**2 @ metric - 1) / (2 * total * direction @ metric)
    return np.concatenate([rest, absorbed, total - emitted, emitted], axis=1)


def main(photons: int = 4) -> None:
    points = random_points(photons, 10_000)
    function = lanework.compile(squared_amplitude, shapes=[(photons + 3, 4)])
    print(
        function.map(points)[0], "compiled;", squared_amplitude(points[0]), "in NumPy"
    )
    print(function.report())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
