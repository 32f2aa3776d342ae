"""Anderson acceleration of an EM map, falling back on the plain step when it doesn't climb."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array

_MEMORY = 15
# A loss of log-likelihood this small means nothing, and plain cycles can have one too.
_SLACK = 1.0


class Cycle(NamedTuple):
    """The objective where a cycle began, in parts, and where the cycle ended."""

    log_likelihood: float
    log_prior: float
    result: Array


class FixedPoint(NamedTuple):
    vector: Array
    n_cycles: int
    converged: bool


def _falls(new: Cycle, old: Cycle) -> bool:
    # Restandardising trades prior for likelihood, so a change in the prior excuses as much loss.
    prior_gain = new.log_prior - old.log_prior
    gain = new.log_likelihood - old.log_likelihood + prior_gain
    return not gain > -abs(prior_gain) - _SLACK


def find_fixed_point(
    cycle: Callable[[Array], Cycle],
    repair: Callable[[Array, Array], Array],
    start: Array,
    scale: Callable[[Array], Array],
    tol: float,
    max_iter: int,
) -> FixedPoint:
    """Iterate until the step and the distance that seems left are both under `tol` × `scale`."""
    vector, last = start, None
    residual = np.zeros_like(start)
    moves, turns = np.empty((2, _MEMORY, len(start)))
    n_stored, reach, extrapolated = 0, 1.0, False
    for n_cycles in range(1, max_iter + 1):
        new = cycle(vector)
        if last is not None and extrapolated and _falls(new, last):
            vector, extrapolated, n_stored = last.result, False, 0
            reach = max(reach / 4, 1e-3)
            continue
        units = scale(new.result)
        change = new.result - vector
        if last is not None:
            moves[n_stored % _MEMORY] = new.result - last.result
            turns[n_stored % _MEMORY] = change - residual
            n_stored += 1
        last, residual = new, change
        step = np.abs(change / units).max()

        known = turns[: min(n_stored, _MEMORY)] / units
        gram = known @ known.T
        gram[np.diag_indices_from(gram)] *= 1 + 1e-6
        gram[np.diag_indices_from(gram)] += 1e-300
        leap = -np.linalg.solve(gram, known @ (change / units)) @ moves[: len(known)]
        distance = np.abs(leap / units).max()
        # EM's own step understates the distance left, often a hundredfold.
        if step < tol / 1000 or (n_stored > 2 and step + distance < tol):
            return FixedPoint(new.result, n_cycles, True)
        if ((change + leap) / units) @ (change / units) < 0:
            n_stored = 0  # the leap runs back to a saddle that EM is leaving
        # Far from the answer the map isn't linear, and plain steps do better.
        extrapolated = n_stored > 0 and step < 0.1
        reach = min(1.0, reach * 1.5)
        vector = new.result
        if extrapolated:
            vector = repair(vector + leap / max(1.0, distance / reach), vector)
    assert last is not None
    return FixedPoint(last.result, max_iter, False)
