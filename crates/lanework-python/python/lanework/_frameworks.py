"""Functions of one point as operators of PyTorch and of JAX. Each is imported when it is asked for."""

from collections.abc import Callable
from typing import Any


def torch(function: Any, /, **options: Any) -> Callable[..., Any]:
    """A function of tensors that maps this one, under autograd and `torch.compile`.

    It takes a `Function`, or what `compile` takes. Tensors broadcast as in `map`, and are
    used in place. The gradient by one that points share is their sum.
    """
    from ._in_torch import wrap

    return wrap(function, options)


def jax(function: Any, /, **options: Any) -> Callable[..., Any]:
    """As `torch`, for JAX's arrays, under `jax.jit`, `vmap`, `grad` and `jvp`."""
    from ._in_jax import wrap

    return wrap(function, options)
