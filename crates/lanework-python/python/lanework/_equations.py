"""`solve_ivp`: ensembles of ordinary differential equations, with SciPy's conventions."""

from __future__ import annotations

import math
import operator
import reprlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native, _sympy
from ._alignment import require_agreement
from ._arrays import to_device
from ._ensembles import Ensemble, Operand
from ._forms import Form, constants_in, form_of
from ._function import point_shape
from ._inlining import inlined
from ._labels import refuse_masks
from ._libraries import Kind, is_array, kind_of, require_real
from ._paths import End, Event, Steps, System, with_samples
from ._ranks import Ranks
from ._results import Report
from ._solution import Solution
from ._trace import thread
from ._tracer import Shape, Tracer, is_table
from ._value import NUMBERS, SCALARS, Symbolic, Value
from ._values import Values, as_array, has_symbolic, leaves

# Inside a traced function, each path is code of its own.
_MOST_TRACED_PATHS = 1024
_SCIPYS_METHODS = {
    **dict.fromkeys(["RK23", "RK45", "DOP853"], "explicit"),
    **dict.fromkeys(["Radau", "BDF", "LSODA"], "stiff"),
}
_ADVICE = (
    "An array or a list in `args` has one number for each path. If the function takes "
    "it whole, give its shape for one path in `shapes`, or pass a tuple."
)


def solve_ivp(
    f: Callable[..., Any],
    t_span: Sequence[Any],
    y0: Any,
    args: Sequence[Any] | None = (),
    t_eval: Any = None,
    method: Literal["explicit", "stiff"] = "explicit",
    rtol: float = 1e-6,
    atol: float | Sequence[float] | NDArray[Any] = 1e-9,
    *,
    events: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
    shapes: Sequence[int | Sequence[int | None] | None] | None = None,
    fixed_step: float | None = None,
    first_step: float | None = None,
    max_step: float = math.inf,
    max_steps: int = _native.DEFAULT_MAX_STEPS,
    device: str | None = None,
    comm: Any = None,
    plan: Literal["thread", "waves", "pieces", "rounds"] | None = None,
) -> Solution:
    """Solves `dy/dt = f(t, y, *args)` for many paths at once. Ctrl-C stops it.

    The ends of `t_span`, the arrays in `args` and all axes of `y0` but the last broadcast
    over the paths. A path that fails does so alone: see `Solution.success`. Inside a
    function that is compiled or differentiated, the solve becomes part of that.

    Args:
        y0: The first state. The solve is in float32 if this is, and else in float64.
        t_eval: The times at which `y` is wanted; by default only each path's last.
        method: "explicit" is a Runge-Kutta pair of order 5, and "stiff" a Rosenbrock
            method of order 4.
        rtol: A step's error may be this share of each value,
        atol: and so much more: a number, or one for each equation.
        events: Functions like `f` that give one number. The first to pass through zero
            stops a path. An attribute `direction` of 1 or -1 picks rising or falling.
        shapes: The shape of each of `args` for one path, as for `compile`. By default
            each is a number.
        fixed_step: Takes steps of this length, whatever their error.
        max_step: The longest step, so that none can pass over a short pulse.
        max_steps: The most steps that a path may try.
        device: By default that of the arrays if they are on a GPU, and else the best.
        comm: A communicator of `mpi4py`, whose ranks share the paths. All must make the
            same call, and all get the whole result.
        plan: Overrules the automatic choice of plan.
    """
    if thread.trace is not None and (comm, device, plan) != (None, None, None):
        raise TypeError(
            "inside a traced function, a solve takes no `comm`, `device` or `plan`"
        )
    ranks = None if comm is None else Ranks(comm)
    with ranks.together() if ranks else nullcontext():
        if not callable(f):
            is_formula = _sympy.is_expression(f)
            raise TypeError(
                f"the right-hand side is a function, not {type(f).__name__}"
                + "; `sympy.lambdify((t, y, *args), f)` makes one" * is_formula
            )
        span, start, (form, given) = (
            _span(t_span),
            _start(y0),
            _parameters(args, shapes),
        )
        labelled = [*((it, ()) for it in t_span), (y0, start.shape), *given]
        require_agreement([it for it, _ in labelled], [it for _, it in labelled])
        parameters = [Operand(_as_array(it), shape) for it, shape in given]
        operands = [*span, start, *parameters]
        grid, times = _grid(operands), _times(t_eval, operands[:2])
        if fixed_step is not None and first_step is not None:
            raise ValueError("`fixed_step` leaves no choice of `first_step`")
        if method in _SCIPYS_METHODS:
            raise ValueError(
                f'for SciPy\'s "{method}", write `method="{_SCIPYS_METHODS[method]}"`'
            )
        first = first_step if fixed_step is None else fixed_step
        steps = Steps(
            str(method),
            _option("rtol", rtol),
            _tolerances(atol, math.prod(start.shape or ())),
            0.0 if first is None else _option("the length of a step", first),
            _option("max_step", max_step),
            fixed_step is not None,
            _most_steps(max_steps),
        )
        is_spread = shapes is None and any(_shape_of(it.item) for it in parameters)
        advice = _ADVICE if is_spread else ""
        system = System(f, _events(events), steps, form, (*constants_in(form),), advice)
        if thread.trace is not None:
            end, samples = _traced(system, operands, grid, times)
            return _solution(end, samples, None if t_eval is None else times, None)
        ensemble = Ensemble(operands, device, ranks)
        end, samples, report = ensemble.solve(system, grid, times, {"plan": plan})
        end, samples = (
            End(*map(ensemble.handed_over, end)),
            ensemble.handed_over(samples),
        )
        return _solution(end, samples, None if t_eval is None else times, report)


def _solution(end: End, samples: Any, times: Any, report: Report | None) -> Solution:
    if times is None:
        last = as_array(end.t_end) if type(end.t_end) is Value else end.t_end
        times, samples = last[..., None], end.y_end[..., None]
    return Solution(t=times, y=samples, report=report, **end._asdict())


def _traced(
    system: System, operands: Sequence[Operand], grid: Shape, times: NDArray[Any]
) -> tuple[End, Any]:
    if not 0 < math.prod(grid) <= _MOST_TRACED_PATHS:
        raise ValueError(
            f"a traced function solves 1 to {_MOST_TRACED_PATHS} paths, not "
            f"{math.prod(grid)}; solve one in it, and `map` it over the paths"
        )
    items, shapes = zip(*operands)
    path = Tracer(partial(with_samples, system, times.tolist()), shapes)
    *end, samples = inlined(path, items)
    return End(*end), samples


def _is_numeric(item: Any) -> bool:
    """Whether it may differ from path to path, or from call to call with no compile."""
    if type(item) is range:
        return True
    if type(item) is list:
        return bool(item) and all(
            isinstance(it, NUMBERS) or _is_numeric(it) for it in leaves(item)
        )
    if isinstance(item, NUMBERS):
        return isinstance(item, (float, complex, np.inexact))
    if isinstance(item, (Symbolic, np.void)):
        return True
    return not callable(item) and (kind_of(type(item)) != Kind.OTHER or is_array(item))


def _as_array(item: Any) -> Any:
    """A list as an array. Any other keeps its library."""
    if isinstance(item, (*SCALARS, np.void, Values)):
        return item
    if has_symbolic(item):
        return as_array(item)
    is_known = kind_of(type(item)) != Kind.OTHER
    return item if is_known else np.asarray(to_device(item, None))


def _shape_of(item: Any) -> Shape:
    if isinstance(item, (*SCALARS, np.void)):
        return ()
    shape = item.shape if hasattr(item, "shape") else to_device(item, None).shape
    return tuple(map(operator.index, shape))


def _start(y0: Any) -> Operand:
    if isinstance(y0, (list, tuple)) and len({np.iterable(it) for it in y0}) > 1:
        raise ValueError(
            "`y0` mixes numbers and arrays, but has the equations along its last axis: "
            "write `np.stack(np.broadcast_arrays(*y0), -1)`"
        )
    start = _as_array([y0] if isinstance(y0, SCALARS) else y0)
    start = start if _shape_of(start) else start[None]
    if not (count := _shape_of(start)[-1]):
        raise ValueError("`y0` has no equation along its last axis")
    return Operand(start, (count,))


def _span(t_span: Any) -> list[Operand]:
    if not hasattr(t_span, "__len__") or len(t_span) != 2:
        raise ValueError(
            f"`t_span` is a pair, `(start, end)`, not {reprlib.repr(t_span)}; the "
            "times between go in `t_eval`"
        )
    ends = list(map(_as_array, t_span))
    for at, end in enumerate(ends):
        if not has_symbolic(end) and not _shape_of(end):
            require_real(np.asarray(end) if isinstance(end, NUMBERS) else end)
            ends[at] = float(end)
    return [Operand(it, ()) for it in ends]


def _parameters(args: Any, shapes: Any) -> tuple[Form, list[Any]]:
    """The form of the arguments, and each number or array that fills it, with its shape."""
    args = () if args is None else args
    if not isinstance(args, (tuple, list)):
        raise TypeError(
            f"`args` is a tuple, not {type(args).__name__}; for one, write `args=(x,)`"
        )
    if shapes is not None and len(shapes) != len(args):
        raise ValueError(f"`shapes` has {len(shapes)} entries for {len(args)} `args`")
    forms, found = [], []
    for at, argument in enumerate(args):
        parts: list[Any] = []
        forms.append(form_of(argument, parts, _is_numeric))
        shape: Any = () if shapes is None else point_shape(shapes[at])
        shape = None if is_table(shape) else shape
        # Beside an array in a tuple or a dict, a number stays one.
        is_nested = forms[-1].kind != "number"
        found += [
            (it, () if is_nested and isinstance(it, SCALARS) else shape) for it in parts
        ]
    return Form("sequence", tuple, tuple(forms)), found


def _grid(operands: Sequence[Operand]) -> Shape:
    """The axes of the paths."""
    outer = []
    for item, shape in operands:
        if shape is not None:
            whole = _shape_of(item)
            outer.append(whole[: len(whole) - len(shape)])
            if (*outer[-1], *shape) != whole:
                raise ValueError(
                    f"in `args`, the shape {whole} does not end in that of a path, {shape}"
                )
    try:
        return np.broadcast_shapes(*outer)
    except ValueError:
        raise ValueError(
            f"the paths do not broadcast: `y0` has {outer[2]} before its equations, "
            f"`args` have {outer[3:]}, and the ends of `t_span` {outer[:2]}"
        ) from None


def _times(t_eval: Any, span: Sequence[Operand]) -> NDArray[Any]:
    if has_symbolic(t_eval):
        raise TypeError("`t_eval` must be known while the function is traced")
    times = np.asarray(to_device([] if t_eval is None else t_eval, None))
    if times.ndim != 1 or times.dtype.kind not in "iuf":
        raise ValueError(
            "`t_eval` is a list or an array of real numbers, with one axis"
        )
    ends = [it.item if type(it.item) is float else None for it in span]
    if times.dtype == np.float32:
        ends = [it and float(np.float32(it)) for it in ends]
    _native.validate_times(times.tolist(), ends)
    if None in ends and len(times) and (direction := _direction(span)):
        extremes = [float(times.min()), float(times.max())]
        _native.validate_times(times.tolist(), extremes[::direction])
    return times.astype(float)


def _direction(span: Sequence[Operand]) -> int:
    """1 or -1 if all paths are known to run that way, and else 0."""
    start, end = (it.item for it in span)
    if not all(isinstance(it, (float, np.ndarray)) for it in (start, end)):
        return 0
    return int(np.all(end >= start)) - int(np.all(end <= start))


def _option(name: str, number: Any) -> float:
    if number is None or has_symbolic(number) or np.ndim(number):
        raise TypeError(f"`{name}` is one plain number, which all paths share")
    require_real(number)
    return float(number)


def _tolerances(atol: Any, equations: int) -> tuple[float, ...]:
    refuse_masks(atol)
    if has_symbolic(atol) or np.shape(atol) not in ((), (equations,)):
        raise ValueError(
            f"`atol` is a plain number, or {equations}: one for each equation"
        )
    return tuple(np.broadcast_to(np.asarray(atol, float), equations).tolist())


def _most_steps(number: Any) -> int:
    if not 0 < _option("max_steps", number) < 2**31 or number != int(number):
        raise ValueError(
            f"`max_steps` is a whole number from 1 to 2**31 - 1, not {number!r}"
        )
    return int(number)


def _events(given: Any) -> tuple[Event, ...]:
    events = []
    for function in given if np.iterable(given) else [given] * (given is not None):
        if not callable(function):
            raise TypeError(f"an event is a function, not {type(function).__name__}")
        if getattr(function, "terminal", True) != 1:
            raise ValueError(
                "an event stops a path at its first root, so it is `terminal`"
            )
        direction = _option("direction", getattr(function, "direction", 0))
        events.append(Event(function, (direction >= 0, direction <= 0)))
    return tuple(events)
