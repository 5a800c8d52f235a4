# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The stated limits, and argument checks whose errors say what was expected."""

import math
import numbers
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_ELEMENTS = 256
MAX_SNAPSHOTS = 4_194_304
MAX_SOURCES = 16
MAX_COUPLING_TAPS = 8
MAX_APERTURE = 1000.0  # wavelengths

_T = TypeVar("_T")

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


class WrongTypeError(TypeError, ValueError):
    """A check's refusal of a value's type. Whatever takes users' values catches ValueError, and so lets bugs pass."""


def warn(text: str, stacklevel: int = 1) -> None:
    """As `warnings.warn`, unless this thread is inside `warnings_to`. For code that blocks run."""
    if (listener := _listener.get()) is None:
        warnings.warn(text, stacklevel=stacklevel + 1)
    else:
        listener(text)


@contextmanager
def warnings_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Give what this thread says through `warn` to `listener`. Python's warning filters are left alone."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """Return `value` as an int, or raise if it is no whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise WrongTypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)


def finite_number(name: str, value: object) -> float:
    if not math.isfinite(number := _number(name, value)):
        raise ValueError(f"{name} must be finite, not {value}")
    return number


def positive_number(name: str, value: object) -> float:
    """Return `value` as a float, or raise if it is not finite and above zero."""
    if not 0 < (number := _number(name, value)) < math.inf:
        raise ValueError(f"{name} must be finite and above zero, not {value}")
    return number


def positive_or_none(name: str, value: object) -> float | None:
    return None if value is None else positive_number(name, value)


def number_within(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float, or raise if it is no number from `low` to `high`."""
    if not low <= (number := _number(name, value)) <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return number


def _number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise WrongTypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def instance(name: str, value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise WrongTypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def changeable(changes: Iterable[str], allowed: Sequence[str]) -> None:
    """Raises ValueError for the first of `changes` that is not an `allowed` setting."""
    if unknown := [name for name in changes if name not in allowed]:
        raise ValueError(f"{unknown[0]!r} is not one of the settings that can change: {', '.join(allowed)}")


def complex_samples(samples: ArrayLike, elements: int, *, batch: bool = False) -> NDArray[Any]:
    """Return `samples` as a complex array of (elements, snapshots), or (frames, ...) if `batch`."""
    values = np.asarray(samples)
    if values.dtype.kind != "c":
        raise WrongTypeError(f"samples must be complex (I/Q), not {values.dtype}")
    if values.ndim != 2 + batch or values.shape[-2] != elements:
        expected = f"({'frames, ' if batch else ''}{elements} elements, snapshots)"
        transposed = values.ndim == 2 + batch and values.shape[-1] == elements
        hint = "; they look transposed" if transposed else ""
        raise ValueError(f"samples must have shape {expected}, not {values.shape}{hint}")
    if not 1 <= values.shape[-1] <= MAX_SNAPSHOTS:
        raise ValueError(f"a frame must hold 1 to {MAX_SNAPSHOTS} snapshots, not {values.shape[-1]}")
    return values


def covariance(given: ArrayLike, elements: int) -> NDArray[Any]:
    """Return `given` as a finite Hermitian matrix of (elements, elements)."""
    matrix = np.asarray(given)
    if matrix.dtype.kind not in "fc":
        raise WrongTypeError(f"a covariance must be complex numbers, not {matrix.dtype}")
    if matrix.shape != (elements, elements):
        raise ValueError(f"a covariance must have shape ({elements}, {elements}), not {matrix.shape}")
    largest = matrix.diagonal().real.max()
    if not (
        np.isfinite(matrix).all() and abs(matrix).max() <= 2 * largest >= 1e3 * abs(matrix - matrix.T.conj()).max()
    ):
        raise ValueError("a covariance must be finite and Hermitian, with the channels' powers on its diagonal")
    return matrix
