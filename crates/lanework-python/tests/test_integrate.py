import math

import numpy as np
import pytest

import lanework

BOX = [(-1, 1), (-1, 1)]


def is_near(estimate, exact):
    return abs(estimate.value - exact) < 5 * estimate.error < 0.05 * exact


def test_a_gaussian_converges_with_the_same_bits_each_time(device):
    gauss = lanework.device(lambda x: np.exp(-x * x))
    f = lanework.compile(lambda v: gauss(v[0]) * gauss(v[1]), shapes=[2], device=device)
    first, again, other = (f.integrate([(-6, 6)] * 2, seed=seed) for seed in (0, 0, 1))
    assert first.converged and is_near(first, math.pi) and "±" in str(first)
    assert first.value == again.value != other.value
    assert first.report.device.startswith(device)


def test_cuts_histograms_and_several_integrands(device):
    radius = lanework.device(np.hypot)
    disc = lanework.compile(lambda x, y: (1, x * x), device=device).integrate(
        BOX,
        budget=1e5,
        cut=lambda x, y: radius(x, y) < 1,
        histograms=[(radius, (0, 1), 2)],
    )
    area, moment = disc.estimates
    assert is_near(area, math.pi) and is_near(moment, math.pi / 4)
    assert area.histograms[0].values == pytest.approx([0.785, 2.356], abs=0.02)
    assert disc.evaluations < disc.points <= 100_000


def test_an_exception_from_progress_stops_a_run_that_then_resumes(tmp_path):
    def stop(so_far):
        if so_far.iterations == 2:
            raise StopIteration

    f = lanework.compile(lambda x, y: np.cos(x * y), device="cpu")
    options = {"budget": 200_000, "iteration_points": 20_000}
    with pytest.raises(StopIteration):
        f.integrate(BOX, checkpoint=tmp_path / "run", progress=stop, **options)
    seen = []
    resumed = f.integrate(
        BOX, checkpoint=tmp_path / "run", progress=seen.append, **options
    )
    assert resumed.value == f.integrate(BOX, **options).value
    assert seen[-1].value == resumed.value


@pytest.mark.parametrize(
    "function, bounds, options, error, problem",
    [
        (abs, (0, 1), {}, ValueError, "a range is a pair"),
        (abs, [(0, np.inf)], {}, ValueError, "must be finite"),
        (abs, [(0, 1)], {"budget": -1}, ValueError, "`budget` is a whole number"),
        (abs, [(0, 1)], {"method": "miser"}, ValueError, "`method` is one of"),
        (np.log, [(-1, 1)], {}, (ValueError, lanework.Error), "NaN"),
        (lambda x: x * 1j, [(0, 1)], {}, TypeError, "z.real, z.imag"),
        (
            lambda x: 1 // x.astype(int),
            [(0, 2)],
            {},
            lanework.Fault,
            "test_integrate.py",
        ),
    ],
)
def test_wrong_integrals_are_refused(function, bounds, options, error, problem):
    with pytest.raises(error, match=problem):
        lanework.compile(function).integrate(bounds, **options)
