"""Makes one state of those that several ways end in."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import Enum
from itertools import combinations, repeat
from types import CellType, FunctionType
from typing import Any

import numpy as np

from ._aliases import SPOILT
from ._columns import Column, Unmergeable
from ._heap import UNBOUND, Contents, Global, State, is_record, write
from ._identity import note_stand_ins
from ._locals import Keeping, learn, make_symbolic
from ._memory import MemoryArray, Record
from ._native import Operation
from ._trace import Trace
from ._value import NUMBERS, SCALARS, Dtype, Value
from ._values import OBJECT, Values, objects_of

UNDER = "under a condition or in a loop that is decided at run time"
PLAIN_ARRAY = (
    "an array of plain numbers cannot hold what is known only at run time; make it "
    "inside the function, with `numpy.zeros`, `numpy.array` or `.copy()`, or pass it "
    "to a kernel as an argument"
)


def _described(item: Any) -> str:
    if isinstance(item, SCALARS):
        return "a number"
    if isinstance(item, np.ndarray):
        return f"an array of {item.dtype} with the shape {item.shape}"
    if isinstance(item, (list, tuple, dict)):
        return f"a {type(item).__name__} of {len(item)} items"
    if callable(item) and hasattr(item, "__name__"):
        return f"the function `{item.__name__}`"
    return (
        repr(item)
        if item is None or isinstance(item, (str, Enum))
        else f"a `{type(item).__name__}`"
    )


def _are_equal(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    # Zeros of two signs are equal, and a NaN is not even equal to itself.
    return isinstance(a, (*NUMBERS, str, bytes, range, np.dtype)) and repr(a) == repr(b)


class Merger:
    """`base` has the objects that were there before the ways parted."""

    def __init__(
        self, trace: Trace, base: State, ways: Sequence[State], is_carried: bool = False
    ) -> None:
        self._trace, self._base, self._ways, self._is_carried = (
            trace,
            base,
            ways,
            is_carried,
        )
        self.columns: list[Column] = []
        self._writes: list[Contents] = []
        self._done: dict[tuple[int, ...], Any] = {}
        # The objects that it has made, each with what it stands for on each way.
        self._made: list[tuple[Any, Sequence[Any]]] = []
        # All that it has merged, for a loop to tell whether its head stays as it is.
        self.outcomes: list[tuple[Sequence[Any], Any]] = []
        self.lost: dict[str, str] = {}
        self._name = "a number"

    def merge_objects(
        self, dead: Collection[str], forced: Collection[str] = ()
    ) -> None:
        """Merges what has changed. The `forced` variables get a column in any case."""
        for key, before in self._base.held.items():
            held = [way.held[key] for way in self._ways]
            if not forced and {*map(id, held)} == {id(before)}:
                continue
            name = self._base.names.get(key)
            own = name if key in self._base.own else None
            if (
                own in forced
                and own not in dead
                and isinstance(before.values[0], SCALARS)
            ):
                self._variable(before, [before.values[0]] * len(held), f"{name}", True)
            elif all(it is before or it.equals(before) for it in held):
                continue
            elif type(before.item) is Global or key in self._trace.outside.held:
                what = before.item.name if type(before.item) is Global else name
                what = f"`{what}`" if what else _described(before.item)
                self._trace.refuse(
                    f"{what} outlives the function, and cannot be changed {UNDER}"
                )
            elif type(before.item) is not CellType:
                self._container(held)
            elif own not in dead:
                self._variable(before, [it.values[0] for it in held], f"{name}")
            elif not self._is_carried:
                self._writes.append(before._replace(values=(UNBOUND,)))

    def _variable(
        self, before: Contents, items: list[Any], name: str, is_forced: bool = False
    ) -> None:
        self._name = f"`{name}`"
        kept = dict(self._done) if not isinstance(items[-1], SCALARS) else None
        lengths = len(self.columns), len(self._made), len(self.outcomes)
        try:
            value = self._number(items) if is_forced else self.merge(items)
        except Unmergeable as problem:
            # That is an error only if the variable is read.
            del (
                self.columns[lengths[0] :],
                self._made[lengths[1] :],
                self.outcomes[lengths[2] :],
            )
            self._done, value = self._done if kept is None else kept, UNBOUND
            self.outcomes.append((items, value))
            self.lost[name] = f"`{name}` {problem}"
        self._writes.append(before._replace(values=(value,)))

    def _container(self, held: list[Contents]) -> None:
        item, self._name = held[0].item, "an item"
        if issubclass(type(item), np.ndarray) and item.dtype != OBJECT:
            make_symbolic(self._trace, item, PLAIN_ARRAY)
        if not held[0].values or not all(it.has_form_of(held[0]) for it in held):
            if any(it.values for it in held) or not isinstance(item, (list, dict)):
                self._trace.refuse(
                    f"{_described(item)} cannot gain, lose or give out items {UNDER}"
                )
        try:
            columns = zip(*(it.values for it in held))
            before = self._base.held[id(item)]
            olds = before.values if before.has_form_of(held[0]) else repeat(UNBOUND)
            values = tuple(
                old if all(it is old for it in items) else self.merge(items)
                for old, items in zip(olds, columns)
            )
        except Unmergeable as problem:
            self._trace.refuse(f"an item of {_described(item)} {problem}")
        self._writes.append(held[0]._replace(values=values))

    def merge_result(self, items: Sequence[Any], name: str) -> Any:
        self._name = name
        return self.merge(items)

    def merge(self, items: Sequence[Any]) -> Any:
        """One object for those of each way, which may be `UNBOUND` on some."""
        key = tuple(map(id, items))
        if key not in self._done:
            self._done[key] = merged = self._merged(items, key)
            # It also keeps the items alive, whose identities are in the key.
            self.outcomes.append((items, merged))
        return self._done[key]

    def _merged(self, items: Sequence[Any], key: tuple[int, ...]) -> Any:
        if not self._is_carried and {*map(type, items)} == {Value}:
            return self._number(items)
        if any(isinstance(it, SCALARS) for it in items):
            # Beside a number, an array with no axis stands for its own.
            items = [
                way.held[id(it)].values[0] if type(it) is Values and not it.ndim else it
                for it, way in zip(items, self._ways)
            ]
        present = [it for it in items if it is not UNBOUND]
        if not present or any(it is SPOILT for it in present):
            return SPOILT if present else UNBOUND
        first, is_whole = present[0], len(present) == len(items)
        is_same = all(_are_equal(it, first) for it in present)
        if all(isinstance(it, SCALARS) or it is None for it in present):
            # A number that two ways have was computed before they parted, but maybe
            # inside the region. Only on a loop's first way is it surely from outside.
            is_outside = type(first) is not Value or self._is_carried
            if is_same and (first is None or (is_whole and is_outside)):
                return first
            return self._number(items)
        if is_same and (id(first) in self._base.seen or self._is_constant(items)):
            return first
        merged = self._structure(items, present, key)
        self._made.append((merged, items))
        return merged

    def _is_constant(self, items: Sequence[Any]) -> bool:
        """Whether an object that is new, and the same on all ways, can stay as it is."""
        ways = [(it, way) for it, way in zip(items, self._ways) if it is not UNBOUND]
        item = ways[0][0]
        parts = [item]
        if type(item) is FunctionType:
            parts = list(item.__closure__ or ())
        elif isinstance(item, (list, dict, tuple, Values, Record)) or is_record(
            type(item)
        ):
            return False
        held = [
            [way.held[id(it)] for _, way in ways]
            for it in parts
            if id(it) in ways[0][1].held and id(it) not in self._base.held
        ]
        is_symbolic = type(item) is np.ndarray and item.dtype == OBJECT
        return not is_symbolic and all(
            it.equals(each[0]) for each in held for it in each
        )

    def _number(self, items: Sequence[Any]) -> Value:
        self.columns.append(Column(self._trace, items, self._name, self._is_carried))
        return self.columns[-1].value

    def _parts(
        self, items: Sequence[Any], of: Callable[[Any, State], Sequence[Any]]
    ) -> list[Any]:
        rows = [
            None if it is UNBOUND else of(it, way) for it, way in zip(items, self._ways)
        ]
        width = next(len(row) for row in rows if row is not None)
        return list(
            map(
                self.merge,
                zip(*([UNBOUND] * width if row is None else row for row in rows)),
            )
        )

    def _structure(
        self, items: Sequence[Any], present: list[Any], key: tuple[int, ...]
    ) -> Any:
        first, cls = present[0], type(present[0])

        def require(is_alike: Callable[[Any], bool]) -> None:
            if others := [it for it in present if not is_alike(it)]:
                a, b = _described(first), _described(others[0])
                raise Unmergeable(
                    f"is {a} on one way, and {'another' if a == b else b} on another"
                )

        if cls is Record:
            require(lambda it: type(it) is Record and it._view.is_like(first._view))
            return Record(
                first._view.with_parts(
                    self._parts(items, lambda it, _: it._view.parts())
                )
            )
        if cls is MemoryArray and all(
            type(it) is cls and it.is_like(first) for it in present
        ):
            return first.with_parts(self._parts(items, lambda it, _: it.parts()))
        if issubclass(cls, (Values, np.ndarray)):
            require(lambda it: issubclass(type(it), Values) or type(it) is np.ndarray)
            return self._array(items, present)
        if issubclass(cls, tuple):
            require(lambda it: type(it) is cls and len(it) == len(first))
            return tuple.__new__(cls, self._parts(items, lambda it, _: it))
        require(lambda it: type(it) is cls)
        if not (cls in (list, dict) or is_record(cls)):
            require(lambda it: it is first)
            raise Unmergeable(f"is {_described(first)} that has changed on one way")
        held = [
            way.held[id(it)] for it, way in zip(items, self._ways) if it is not UNBOUND
        ]
        forms = {id(it.item): it for it in held}
        require(lambda it: forms[id(it)].has_form_of(held[0]))
        if not all(it.has_form_of(held[0]) for it in held):
            raise Unmergeable(f"is {_described(first)} that has changed on one way")
        # It may hold itself.
        merged = self._done[key] = (
            cls.__new__(cls)  # type: ignore[call-overload]
            if cls.__module__ in ("builtins", "types")
            else object.__new__(cls)
        )
        values = self._parts(items, lambda it, way: way.held[id(it)].values)
        write(Contents(merged, held[0].form, tuple(values)))
        return merged

    def _array(self, items: Sequence[Any], present: list[Any]) -> Values:
        for view in present:
            if type(view) is MemoryArray and view.site is not None:
                learn(self._trace, view.site, Keeping.NEVER_MEMORY)
            if type(view) not in (Values, np.ndarray):
                self._expect_read(view, present)
        shapes = sorted({it.shape for it in present})
        if len(shapes) > 1:
            raise Unmergeable(
                f"has the shape {shapes[0]} on one way, and {shapes[1]} on another"
            )
        dtypes = [
            it.held if issubclass(type(it), Values) else it.dtype for it in present
        ]
        if any(it.kind not in "biufcO" for it in dtypes):
            raise Unmergeable(f"is another array of {dtypes[0]} on each way")
        held = np.result_type(*dtypes)

        def numbers(array: Any, way: State) -> Sequence[Any]:
            if id(array) in way.views:
                return tuple(way.views[id(array)].items.flat)
            then = way.held[id(array)]
            if array.dtype == OBJECT or type(array) is Values:
                return then.values
            is_watched = len(then.form[1]) == array.nbytes
            plain = np.frombuffer(then.form[1], array.dtype) if is_watched else array
            return tuple(
                objects_of(plain.astype(held) if held != OBJECT else plain).flat
            )

        parts = self._parts(items, numbers)
        # A number that is the same on all ways may still have one of the narrower types.
        if held != OBJECT and any(
            it is not SPOILT and it.dtype != held for it in parts
        ):
            raise Unmergeable(
                f"is an array of {dtypes[0]} on one way, and of {held} on another"
            )
        return Values(np.fromiter(parts, object, len(parts)).reshape(shapes[0]), held)

    def _expect_read(self, view: Any, present: list[Any]) -> None:
        """A view that meets another array stands for its numbers as its way ends."""
        is_whole = [type(it) is MemoryArray and it.is_whole for it in present]
        if all(is_whole) or not view.is_small(may_fix=True):
            raise Unmergeable("is another array in memory on each way")
        if not self._trace.lessons.reads_views:
            self._trace.expect_no_trial()
            self._trace.lessons.reads_views = True
            self._trace.again()

    def handles(self, way: int) -> list[int]:
        return [handle for column in self.columns for handle in column.handles(way)]

    @property
    def dtypes(self) -> list[Dtype]:
        return [dtype for column in self.columns for dtype in column.dtypes]

    def is_made(self, item: Any) -> bool:
        return any(item is made for made, _ in self._made)

    def install(self, handles: Iterable[int]) -> None:
        """Gives the numbers their handles, and the objects their merged contents."""
        trace, rest = self._trace, iter(handles)
        for column in self.columns:
            column.fill(rest)
        trace.reasons.update(self.lost)
        for wanted in self._writes:
            trace.aliases.write(wanted)
        if not self._made:
            return
        note_stand_ins(trace, (it for it, _ in self._made))
        mutable = [
            it
            for it in self._made
            if not isinstance(it[0], (tuple, MemoryArray, Record))
        ]
        for merged, items in mutable:
            # Nothing else can have a plain array that one way has just made.
            is_new = [
                type(it) is np.ndarray
                and it.base is None
                and id(it) not in self._base.seen
                for it in items
            ]
            sources = {
                id(it): it
                for it, new in zip(items, is_new)
                if it is not UNBOUND and not new
            }
            trace.aliases.link(merged, sources.values(), self)
        for (a, of_a), (b, of_b) in combinations(mutable, 2):
            if any(x is y and x is not UNBOUND for x, y in zip(of_a, of_b)):
                trace.aliases.link(a, [b], self)
                trace.aliases.link(b, [a], self)


def cast_all(
    trace: Trace, handles: Iterable[int], dtypes: Iterable[Dtype]
) -> list[int]:
    return list(map(trace.recorder.cast, handles, dtypes))


def one_of(
    trace: Trace, options: Sequence[Any], choose: Callable[[list[int]], int]
) -> Any:
    """The option that `choose` picks, given a handle of each. No code runs between them."""
    from ._exits import snapshot

    is_numbers = all(isinstance(it, SCALARS) for it in options)
    state = State() if is_numbers else snapshot(trace, State(options))
    merger = Merger(trace, state, [state] * len(options))
    try:
        merged = merger.merge(options)
    except Unmergeable as problem:
        trace.refuse(f"what is chosen at run time {problem}")
    rows = [
        cast_all(trace, merger.handles(way), merger.dtypes)
        for way in range(len(options))
    ]
    merger.install([choose(list(handles)) for handles in zip(*rows)])
    return merged


def _select(condition: Value, then: Any, otherwise: Any) -> Any:
    """`then if condition else otherwise`, of objects that have been computed."""
    apply = condition.trace.recorder.apply
    return one_of(
        condition.trace,
        [then, otherwise],
        lambda arms: apply("select", [*condition.handles, *arms]),
    )


select = Operation(_select, "choice")


def is_steady(earlier: Merger, later: Merger) -> bool:
    """Whether a loop's head that `earlier` made, and that is the second way of
    `later`, serves for the next round too. If so, `later` gets its order of columns."""
    columns = {id(it.value): it for it in later.columns}
    positions = {id(it.value): position for position, it in enumerate(earlier.columns)}
    ordered, taken = {}, set()
    for items, merged in later.outcomes:
        head = items[1]
        if merged is head:
            continue
        if id(head) in taken:
            return False
        taken.add(id(head))
        if id(merged) in columns and id(head) in positions:
            ordered[positions[id(head)]] = columns[id(merged)]
        elif not (earlier.is_made(head) and later.is_made(merged)):
            return False
    if len(ordered) < len(earlier.columns):
        return False
    sorts = map(operator.attrgetter("sort"), [ordered[it] for it in sorted(ordered)])
    if list(sorts) != [it.sort for it in earlier.columns]:
        return False
    later.columns = [ordered[it] for it in sorted(ordered)]
    return True
