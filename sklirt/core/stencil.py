"""The polynomial through nine evenly spaced values, with its peak and a gauge of its error."""

from math import comb
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder

from sklirt.arrays import Array

REACH = 4
OFFSETS = np.arange(-REACH, REACH + 1)

_COEFFICIENTS = np.linalg.inv(np.vander(OFFSETS.astype(float), increasing=True))
_EIGHTH = np.array([(-1.0) ** k * comb(8, k) for k in range(9)])
_SEVENTH = _EIGHTH * OFFSETS / 8
# Nine-point interpolation errs by under 1/630 of the ninth difference, in value and in slope.
# The seventh and eighth differences, which are larger, stand in for it.
_ERROR = np.array([_EIGHTH, _SEVENTH]) / 630
_FOR_VALUES = np.vstack([_COEFFICIENTS, _ERROR])
_FOR_PEAKS = np.vstack([_FOR_VALUES, polyder(_COEFFICIENTS), polyder(_COEFFICIENTS, 2)])

# Differences below this are rounding noise.
FLAT = 1e-11


class Peak(NamedTuple):
    """`powers` are those of the peak's offset; `error` bounds its height's, `doubt` its own."""

    powers: Array
    height: Array
    error: Array
    doubt: Array


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("kn,kn->n", first, second[: len(first)])


def _raise(powers: Array) -> None:
    powers[1].clip(-1.0, 1.0, out=powers[1])
    np.multiply(powers[1], powers[1], out=powers[2])
    np.multiply(powers[1:3], powers[2], out=powers[3:5])
    np.multiply(powers[1:5], powers[4], out=powers[5:9])


def peak(values: Array) -> Peak:
    """For each column of `values`: the quartic's peak, roughly, then one Newton step."""
    values = values - values[REACH]
    rows = _FOR_PEAKS @ values
    curved = rows[2] < -FLAT
    ratios = rows[1:5] / np.minimum(rows[2], -FLAT)
    vertex = (-0.5 * ratios[0]).clip(-1.0, 1.0)
    powers = np.empty_like(values)
    powers[0] = 1.0
    powers[1] = vertex / np.maximum(1 + vertex * (1.5 * ratios[2] + 2 * vertex * ratios[3]), 0.5)
    _raise(powers)
    curvature = np.minimum(_dot(rows[19:], powers), -FLAT)
    step = _dot(rows[11:19], powers) / curvature
    powers[1] -= step
    powers[1] *= curved
    _raise(powers)
    error = np.abs(rows[9]) + np.abs(rows[10])
    doubt = (step * step - error / curvature) * curved
    return Peak(powers, _dot(rows[:9], powers), error, doubt)


def coefficients(values: Array) -> Array:
    """Each column's nine coefficients, over a last row that bounds the polynomial's error."""
    rows = _FOR_VALUES @ (values - values[REACH])
    rows[0] += values[REACH]
    rows[9] = np.abs(rows[9:]).sum(axis=0)
    return rows[:10]


def evaluate(rows: Array, powers: Array) -> tuple[Array, Array]:
    """The value and its error bound, from `coefficients`."""
    return _dot(rows[:9], powers), rows[9]
