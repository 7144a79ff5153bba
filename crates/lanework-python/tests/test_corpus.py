"""The benchmarks' corpus: the smallest function of each family, on the CPU device."""

import importlib

import numpy as np
import pytest

import lanework

NEEDS = {
    "eri_pppp": None,
    "jac_h2": "cantera",
    "kin_gri_units": "cantera",
    "mlp32": None,
    "rational_5k": None,
    "rows8": None,
}


@pytest.fixture
def corpus(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "crates/lanework-bench")
    importlib.import_module("corpus.cases")
    return importlib.import_module("corpus")


def check_on_the_cpu(corpus, function):
    sample = corpus.function.Sample(function)
    compiled = lanework.compile(
        lambda point: function.evaluate(np, point), shapes=[sample.points.shape[1]]
    )
    sample.check(compiled.map(sample.points))


@pytest.mark.parametrize("name", NEEDS)
def test_a_function_gives_numpys_values(corpus, tmp_path, name):
    if package := NEEDS[name]:
        pytest.importorskip(package, reason=f"needs {package}")
    prepared = corpus.prepared.Prepared(tmp_path)
    check_on_the_cpu(corpus, corpus.cases.CASES[name].build(prepared))


def test_a_pendulum_keeps_its_energy(corpus):
    pytest.importorskip("sympy", reason="needs SymPy")
    function = corpus.pendulum.accelerations(3, corpus.pendulum.derive(3))
    check_on_the_cpu(corpus, function)

    sample, step = corpus.function.Sample(function), 1e-20
    angles, speeds, masses, lengths = np.split(sample.points, 4, axis=1)
    # After an imaginary step in time, the imaginary part is the rate of change.
    angles, speeds = angles + 1j * step * speeds, speeds + 1j * step * sample.values
    x, y = lengths * np.sin(angles), -lengths * np.cos(angles)
    squares = np.cumsum(x * speeds, 1) ** 2 + np.cumsum(y * speeds, 1) ** 2
    energies = masses * (squares / 2 + corpus.pendulum.GRAVITY * np.cumsum(y, 1))
    assert np.abs(energies.sum(1).imag / step).max() < 1e-10


def test_the_source_terms_are_canteras(corpus):
    cantera = pytest.importorskip("cantera", reason="needs cantera")
    function = corpus.kinetics.source(corpus.mechanisms.read("gri"))
    sample, gas = corpus.function.Sample(function), cantera.Solution("gri30.yaml")

    def rates(point):
        gas.TD = point[0], 1
        gas.concentrations = point[1:]
        return gas.net_production_rates

    sample.check(np.array([rates(point) for point in sample.points]))


def test_the_jacobian_of_long_sums_takes_forward_mode(corpus):
    pytest.importorskip("cantera", reason="needs cantera")
    function = corpus.kinetics.source(corpus.mechanisms.read("gri"))
    points = function.points()

    def operations(derivative):
        slopes = derivative(lambda point: np.array(function.evaluate(np, point)))
        return lanework.compile(slopes, shapes=[54]).report(points).operations

    assert operations(lanework.jacobian) == operations(lanework.jacfwd)


@pytest.mark.parametrize("factor", [1 + 1e-6, np.nan])
def test_one_wrong_value_fails_the_check(corpus, factor):
    sample = corpus.function.Sample(corpus.vectors.normalised(1))
    found = sample.values.copy()
    found[-1] *= factor
    with pytest.raises(ValueError, match="differ from NumPy's"):
        sample.check(found)
