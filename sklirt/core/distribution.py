"""The immutable discrete distribution of θ."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklirt.arrays import Array, as_floats, as_generator, finite_vector, read_only
from sklirt.core.kernel import kernel_log_density, moments
from sklirt.headers import misread_hint
from sklirt.items.bank import ItemBank, check_bank
from sklirt.limits import check_grid_size, check_output_size


class LatentDistribution:
    """A discrete distribution of θ. Immutable and hashable.

    Parameters
    ----------
    points : array-like of shape (n_points,)
        Distinct values of θ. They are sorted.
    weights : array-like of shape (n_points,)
        Non-negative, and normalised to sum to 1.

    Examples
    --------
    >>> from sklirt import ItemBank, LatentDistribution
    >>> population = LatentDistribution([-1, 0, 1], [1, 2, 1])
    >>> population
    LatentDistribution(3 points, mean=0, sd=0.707)
    >>> round(population.domain_score(ItemBank.logistic(1, [-1, 0])), 3)
    0.605
    """

    __slots__ = ("points", "weights")
    points: Array
    weights: Array

    def __init__(self, points: ArrayLike, weights: ArrayLike) -> None:
        at, mass = finite_vector(points, "points"), finite_vector(weights, "weights")
        check_grid_size(len(at))
        if len(at) != len(mass):
            raise ValueError(f"There are {len(at)} points and {len(mass)} weights.")
        if (mass < 0).any():
            row = np.argmax(mass < 0)
            raise ValueError(f"weights can't be negative; row {row} holds {mass[row]}.")
        if not mass.any():
            raise ValueError("weights must not all be zero.")
        order = np.argsort(at)
        at, mass = at[order], mass[order]
        if not np.diff(at).all():
            raise ValueError(
                f"points must be distinct; {at[np.argmin(np.diff(at))]} is a duplicate."
            )
        # Normalising twice would change last digits, and a stored copy would no longer be equal.
        if abs(mass.sum() - 1) > 1e-12:
            mass = mass / mass.sum()
        object.__setattr__(self, "points", read_only(at + 0.0))
        object.__setattr__(self, "weights", read_only(mass + 0.0))

    def mean(self) -> float:
        """The mean."""
        return float(self.points @ self.weights)

    def std(self) -> float:
        """The standard deviation."""
        return float(moments(self.points, self.weights[None])[1][0])

    def cdf(self, theta: ArrayLike) -> Any:
        """The probability of a value at or below `theta`."""
        at = as_floats(theta, "theta")
        below = np.append(0.0, self._cumulative())[np.searchsorted(self.points, at, side="right")]
        return np.where(np.isnan(at), np.nan, below)[()]

    def ppf(self, q: ArrayLike) -> Any:
        """The lowest point with mass whose `cdf` is at least `q`."""
        share = as_floats(q, "q")
        if not ((share >= 0) & (share <= 1)).all():
            raise ValueError("q must lie in [0, 1].")
        share = np.maximum(share * (1 - 1e-14), 5e-324)  # sums of weights carry rounding
        return self.points[np.searchsorted(self._cumulative(), share)]

    def _cumulative(self) -> Array:
        running = self.weights.cumsum()
        return running / running[-1]

    def pdf(self, theta: ArrayLike) -> Any:
        """The weights smoothed by a normal kernel one grid step wide, keeping mean and sd."""
        at = as_floats(theta, "theta")
        log_density = kernel_log_density(self.points, self.weights[None], at.reshape(1, -1))
        return np.exp(log_density).reshape(at.shape)[()]

    def sample(self, size: int = 1, random_state: Any = None) -> Array:
        """Draw `size` of the points, each with its weight as its probability."""
        check_output_size("The sample", *np.atleast_1d(size).tolist())
        return as_generator(random_state).choice(self.points, size, p=self.weights)

    def item_means(self, items: ItemBank) -> Array:
        """Each item's expected score, counted from 0 (Hanson's Eq. 15)."""
        return self.weights @ check_bank(items).expected_score(self.points)

    def domain_score(self, items: ItemBank) -> float:
        """The mean of :meth:`item_means` (Hanson's Eq. 16)."""
        return float(self.item_means(items).mean())

    def to_frame(self) -> pd.DataFrame:
        """The stored form: the columns ``theta`` and ``weight``."""
        return pd.DataFrame({"theta": self.points, "weight": self.weights}, copy=True)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "LatentDistribution":
        """Read the columns ``theta`` and ``weight``."""
        headers = [str(header).strip().lower() for header in frame.columns]
        if headers.count("theta") != 1 or headers.count("weight") != 1:
            raise ValueError(
                f"The table needs one 'theta' and one 'weight' column; got {headers[:8]}."
                + misread_hint(headers)
            )
        table = frame.set_axis(headers, axis=1)[["theta", "weight"]].dropna(how="all")
        return cls(table["theta"], table["weight"])

    def _key(self) -> tuple[bytes, bytes]:
        return self.points.tobytes(), self.weights.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LatentDistribution) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A LatentDistribution is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return LatentDistribution, (self.points, self.weights)

    def __repr__(self) -> str:
        mean, sd = (round(value, 3) + 0.0 for value in (self.mean(), self.std()))
        return f"LatentDistribution({len(self.points)} points, mean={mean:g}, sd={sd:g})"
