"""The array type, and the checks on numeric arguments that every layer shares."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def as_floats(values: Any, name: str) -> Array:
    """Copy `values` to a float array."""
    try:
        values = np.asanyarray(values)
        if values.dtype.kind == "c":
            raise TypeError("complex numbers are not supported")
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(float), np.nan)
        return np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def finite_vector(values: Any, name: str) -> Array:
    vector = np.atleast_1d(as_floats(values, name))
    if vector.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional; got shape {vector.shape}.")
    if not np.isfinite(vector).all():
        at = np.flatnonzero(~np.isfinite(vector))[0]
        raise ValueError(f"{name} must be finite; position {at} holds {vector[at]}.")
    return vector


def read_only(values: Array) -> Array:
    """A copy over immutable bytes, so that not even `setflags` can make it writeable."""
    return np.frombuffer(values.tobytes(), dtype=values.dtype).reshape(values.shape)


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def check_non_negative(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number of at least 0; got {value!r}.")
    return float(value)


def check_choice(value: Any, name: str, choices: tuple[str | None, ...]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def as_generator(random_state: Any) -> np.random.Generator:
    """Take None, a seed, a Generator or, as scikit-learn does, a RandomState."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    return np.random.default_rng(random_state)
