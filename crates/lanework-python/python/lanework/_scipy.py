"""Lets SciPy's functions and interpolators see symbolic numbers, for which it has no protocol."""

import sys
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

from . import _scipy_linalg, _splines
from ._routines import unless_plain
from ._value import FUNCTIONS, Rule
from ._values import has_symbolic

_RULES = {"scipy.linalg": _scipy_linalg.RULES, "scipy.interpolate": _splines.FUNCTIONS}


def modules(is_named: Callable[[str], bool]) -> list[ModuleType]:
    """Those that are imported, or that the user's code may reach lazily."""
    return [
        import_module(name)
        for name in (_RULES if "scipy" in sys.modules else ())
        if name in sys.modules or is_named(name.partition(".")[2])
    ]


def functions_of(module: ModuleType) -> list[Rule]:
    """Those that have a rule, which it registers."""
    rules = {vars(module)[name]: it for name, it in _RULES[module.__name__].items()}
    FUNCTIONS.update({it: unless_plain(it, rule) for it, rule in rules.items()})
    return list(rules)


def adapt_classes(module: ModuleType) -> list[Callable[[], object]]:
    """Makes the interpolators of a module take symbolic numbers, and gives the way back."""
    undo: list[Callable[[], object]] = []
    for name, rule in _splines.CALLS.items():
        if (cls := vars(module).get(name)) is None:
            continue
        own = vars(cls).get("__call__")
        restore: Any = (
            (setattr, cls, "__call__", own) if own else (delattr, cls, "__call__")
        )
        undo.append(partial(*restore))
        cls.__call__ = _adapted(cls.__call__, rule)
    return undo


def _adapted(plain: Rule, rule: Rule) -> Rule:
    symbolic = unless_plain(plain, rule)

    @wraps(plain)
    def call(*arguments: Any, **options: Any) -> Any:
        is_ours = has_symbolic([*arguments, *options.values()])
        return (symbolic if is_ours else plain)(*arguments, **options)

    return call
