"""All that rewritten code calls; see `_rewrite.py`."""

import sys
from typing import Any

import numpy as np

from ._branches import (
    branch,
    chain,
    conditional,
    contains,
    holds,
    logical_test,
    logical_value,
    negation,
)
from ._calls import callee
from ._comprehensions import Clause, Filter, reduced
from ._exits import Call, must_pass_on
from ._identity import identical
from ._indexing import Target, item, refuse_outside, refuse_unwatched
from ._locals import before_unseen_store, fresh
from ._loops import Loop
from ._patterns import field_of, has_fields, is_sequence, starred
from ._text import formatted
from ._trace import Trying, thread
from ._value import Value

__all__ = [
    "Call",
    "Clause",
    "Filter",
    "Loop",
    "Trying",
    "assigned",
    "branch",
    "callee",
    "chain",
    "computed",
    "conditional",
    "contains",
    "field_of",
    "formatted",
    "has_fields",
    "holds",
    "identical",
    "indices",
    "is_sequence",
    "item",
    "logical_test",
    "logical_value",
    "must_pass_on",
    "negation",
    "owner",
    "reduced",
    "starred",
    "target",
]

indices = np.s_


def assigned(variable: Any, value: Any) -> Any:
    """For `name := value`, wherever that has been moved. `variable` is `lambda: name`."""
    variable.__closure__[0].cell_contents = value
    return value


def target(container: Any) -> Any:
    """For `container[index] = value`."""
    if (trace := thread.trace) is None:
        return container
    if type(container) in (list, dict, np.ndarray):
        return Target(trace, container)
    if type(container) is Value:
        raise TypeError(
            "a number cannot be stored in; make it an array with `numpy.array`"
        )
    if type(container) is np.flatiter:
        before_unseen_store(trace, container.base)
    refuse_unwatched(trace, container)
    return container


def owner(holder: Any) -> Any:
    """For `holder.name = value`."""
    if (trace := thread.trace) is not None:
        refuse_outside(trace, holder)
        if type(holder) is np.ndarray and holder.dtype.kind == "c":
            if trace.may_take_parts:
                before_unseen_store(trace, holder)
        if not callable(holder):
            refuse_unwatched(trace, holder)
        trace.aliases.before_store(holder)
    return holder


def computed(result: Any) -> Any:
    """For the result of an operator, in a variable that is stored in."""
    return fresh(result, sys._getframe(1)) if type(result) is np.ndarray else result
