"""Numbers at any offset in a struct, out of the aligned words that a device can read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ._value import BOOL, Dtype, Value
from ._values import as_values


def unsigned(size: int) -> Dtype:
    return np.dtype(f"u{size}")


def part_of(dtype: Dtype) -> Dtype:
    """The type of each handle of a number."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def from_words(
    word_at: Callable[[int], Value], word: int, offset: int, dtype: Dtype
) -> Value:
    """`word_at` gives the unsigned integer of `word` bytes at a multiple of that."""
    part = part_of(dtype)
    handles: list[int] = []
    for start in range(offset, offset + dtype.itemsize, part.itemsize):
        bits: Any = 0
        for at in range(start - start % word, start + part.itemsize, word):
            piece, shift = (
                word_at(at).astype(unsigned(max(word, part.itemsize))),
                8 * (at - start),
            )
            bits = bits | (piece << shift if shift >= 0 else piece >> -shift)
        bits = bits.astype(unsigned(part.itemsize))
        handles += (
            (bits != 0).handles
            if part == BOOL
            else [bits.trace.recorder.bitcast(bits.handles[0], part)]
        )
    return Value(bits.trace, dtype, handles)


def to_words(number: Value, word: int) -> Iterator[Value]:
    """The number as unsigned integers of `word` bytes, which divides its size."""
    trace, whole = number.trace, unsigned(part_of(number.dtype).itemsize)
    for handle in number.handles:
        bits = Value(trace, whole, [trace.recorder.bitcast(handle, whole)])
        for shift in range(0, 8 * whole.itemsize, 8 * word):
            yield (bits >> shift).astype(unsigned(word))


def word_of(dtype: Dtype) -> Dtype:
    """What a struct is passed as; see `of_struct` in `dtype.rs`."""
    return unsigned(min(dtype.itemsize & -dtype.itemsize, 8))


class Struct:
    """An element of a structured array that came by value. Its fields are only read."""

    def __init__(self, words: Sequence[Value], dtype: Dtype, offset: int = 0) -> None:
        vars(self).update(_words=words, dtype=dtype, _offset=offset)

    _words: Sequence[Value]
    dtype: Dtype
    _offset: int

    def _at(self, offset: int, dtype: Dtype) -> Any:
        if dtype.names:
            return Struct(self._words, dtype, offset)
        if dtype.shape:
            starts = range(offset, offset + dtype.itemsize, dtype.base.itemsize)
            held = np.dtype(object) if dtype.base.names else dtype.base
            return as_values(
                [self._at(it, dtype.base) for it in starts], dtype.shape, held
            )
        word = self._words[0].dtype.itemsize
        return from_words(lambda at: self._words[at // word], word, offset, dtype)

    def __getitem__(self, name: str | int) -> Any:
        dtype, offset = field_of(self.dtype, name)
        return self._at(self._offset + offset, dtype)

    def __getattr__(self, name: str) -> Any:
        if name not in (vars(self).get("dtype", BOOL).names or ()):
            raise AttributeError(f"the struct has no field {name!r}")
        return self[name]

    def __setattr__(self, name: str, _: Any) -> None:
        raise TypeError("a struct that is passed by value cannot be changed")

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, self.dtype.names or ())


def field_of(dtype: Dtype, name: str | int) -> tuple[Dtype, int]:
    """The type and the offset of a field, by its name or its position."""
    names = dtype.names or ()
    fields: Any = dtype.fields or {}
    found = name if isinstance(name, str) else names[name]
    if found not in fields:
        raise ValueError(
            f"there is no field {name!r}, only {', '.join(names) or 'numbers'}"
        )
    return fields[found][0], fields[found][1]
