"""What the tests that stand for the patterns of a `match` call; see `_desugar.py`."""

from collections.abc import Sequence
from typing import Any

from ._identity import is_instance

# A pattern such as `float(x)` matches the whole subject.
_SELF_MATCHING = (bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)


def is_sequence(subject: Any, count: int, has_star: bool) -> bool:
    if not isinstance(subject, Sequence) or isinstance(
        subject, (str, bytes, bytearray)
    ):
        return False
    return len(subject) >= count if has_star else len(subject) == count


def starred(subject: Any, before: int, after: int) -> list[Any]:
    return list(subject)[before : len(subject) - after]


def _name_of(cls: type, field: int | str) -> str | None:
    """`None` for the subject itself."""
    if isinstance(field, str):
        return field
    names: Sequence[str | None] = getattr(
        cls, "__match_args__", [None] * issubclass(cls, _SELF_MATCHING)
    )
    if field >= len(names):
        raise TypeError(
            f"{cls.__name__}() accepts {len(names)} positional sub-patterns"
        )
    return names[field]


def has_fields(subject: Any, cls: type, fields: Sequence[int | str]) -> Any:
    names, test = (_name_of(cls, it) for it in fields), is_instance(subject, cls)
    return (
        test is not False and all(hasattr(subject, it) for it in names if it) and test
    )


def field_of(subject: Any, cls: type, field: int | str) -> Any:
    return subject if (name := _name_of(cls, field)) is None else getattr(subject, name)
