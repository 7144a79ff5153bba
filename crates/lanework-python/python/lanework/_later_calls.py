"""Tells a function whose later calls would compute something else than its first.

One that has changed what outlives it is traced again: as for its next call, and as for a
much later one. A counter or a log leaves the code as it is.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from . import _native
from ._errors import Error
from ._heap import Contents, Global, State, is_generator, write

# The later call comes after so many.
_MANY_CALLS = 1000


def refuse_memory(
    first: Any,
    before: State,
    changes: Sequence[Contents],
    trace: Callable[[State], Any],
) -> None:
    """`trace` gave `first` in the state `before`, and made these changes, which stay."""
    after, cause = before.later(), None

    def differs() -> bool:
        return bool(_code_of(trace(after.later())) != _code_of(first))

    try:
        if not differs():
            # What only the first call has changed is a cache.
            is_aged = [
                _age(after.held[id(it.item)], it) for it in list(after.changes())
            ]
            if not (any(is_aged) and _differs_or_reads_old_number(differs)):
                return
    except Exception as error:
        cause = error
    finally:
        for changed in list(after.changes()):
            write(after.held[id(changed.item)])
    if not changes or any(is_generator(it.item) for it in changes):
        raise TypeError(
            "a random number would be drawn once, while tracing, and not for each "
            "call; use `lanework.Philox`, or draw it outside the function"
        ) from cause
    names = dict.fromkeys(_name_of(before, it.item) for it in changes)
    raise TypeError(
        f"the function uses what it has kept from its last call, in {' or '.join(names)}, "
        "and compiled code keeps nothing; make that an argument, or one more equation"
    ) from cause


def _differs_or_reads_old_number(differs: Callable[[], bool]) -> bool:
    """Another exception may be the function's own limit on its calls."""
    with suppress(Exception):
        try:
            return differs()
        except (TypeError, ValueError, Error):
            return True
    return False


def _code_of(recorded: Any) -> Any:
    return recorded.save() if type(recorded) is _native.Kernel else recorded


def _age(then: Contents, now: Contents) -> bool:
    """Repeats one call's change of a history or a count, and says whether it was one."""
    item = now.item
    if isinstance(item, (list, deque)) and item and not now.has_form_of(then):
        item.extend([item[-1]] * _MANY_CALLS)
        return True
    values = tuple(
        new + (new - old) * _MANY_CALLS if type(old) is type(new) is int else new
        for old, new in zip(then.values, now.values)
    )
    aged = now._replace(values=values)
    return now.has_form_of(then) and not aged.equals(now) and write(aged)


def _name_of(state: State, item: Any) -> str:
    name = item.name if type(item) is Global else state.names.get(id(item))
    return f"`{name}`" if name else f"its `{type(item).__name__}`"
