"""Functions and kernels in pickles. They hold the recipe, and compile again where they load."""

import io
import linecache
import pickle
from collections.abc import Callable
from importlib import import_module
from types import CodeType
from typing import Any

# Pickles name `load` and `code_in`, and hold this number. Every earlier one must go on loading.
VERSION = 1


def reduced(
    maker: str, source: Any, options: dict[str, Any]
) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """For `__reduce__`, of what `lanework.<maker>(source, **options)` gave."""
    # It takes what cannot be imported, such as a lambda or a notebook's function, by value.
    from cloudpickle import Pickler

    # Staging needs the source text of those, which another process may not find.
    texts: dict[str, list[str]] = {}

    class Keeping(Pickler):  # type: ignore[misc]
        def reducer_override(self, given: Any) -> Any:
            if type(given) is not CodeType:
                return super().reducer_override(given)
            texts[given.co_filename] = linecache.getlines(given.co_filename)
            return code_in, (given.co_filename, *self.dispatch_table[CodeType](given))

    Keeping(recipe := io.BytesIO()).dump((source, options))
    return load, (VERSION, maker, recipe.getvalue(), texts)


def code_in(file: str, make: Callable[..., CodeType], parts: Any) -> CodeType:
    """cloudpickle forgets the file that code is from."""
    return make(*parts).replace(co_filename=file)


def load(version: int, *parts: Any) -> Any:
    if version != VERSION:
        raise pickle.UnpicklingError(
            f"this was pickled in version {version} of the form, and this Lanework reads version {VERSION}"
        )
    maker, recipe, texts = parts
    for file, lines in texts.items():
        if lines and not linecache.getlines(file):
            linecache.cache[file] = sum(map(len, lines)), None, lines, file
    source, options = pickle.loads(recipe)
    return getattr(import_module(__package__), maker)(source, **options)
