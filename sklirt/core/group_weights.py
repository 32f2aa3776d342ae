"""Eq. 14 for thousands of groups at once."""

import numpy as np

from sklirt.arrays import Array
from sklirt.core.blocks import DenseBlock
from sklirt.core.mixture import block_likelihoods, optimality_gap, solve_newton
from sklirt.core.posterior import Posterior
from sklirt.core.rows import LocalRows
from sklirt.core.threads import map_in_order

_BATCH_ROWS = 8192
# EM slows as a group outgrows the prior, while Newton's method costs the same for each group.
_LARGE_GROUP = 1000
_GAP = 1e-7
_MAX_CYCLES = 300


def fit_group_weights(
    codes: Array,
    weights: Array,
    groups: Array,
    likelihood: Posterior,
    pooled: Array,
    prior_sample_size: float,
) -> Array:
    """Weights by group and point. `codes` is by person and item."""
    alpha, layout = prior_sample_size * pooled, likelihood.table.layout
    sizes = np.bincount(groups)
    members, starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
    totals = np.bincount(groups, weights)
    result = np.tile(pooled, (len(sizes), 1))

    def block_of(rows: Array) -> DenseBlock:
        some = codes[rows]
        block = DenseBlock(some.T, layout, complete=some.min() >= 0)
        block.weights = weights[rows]
        return block

    def solve_batch(batch: Array) -> None:
        # Smaller groups are padded with weightless copies of their first row.
        place = np.arange(sizes[batch].max())
        real = place < sizes[batch, None]
        values, row_weights, _ = block_likelihoods(
            likelihood, block_of(members[(starts[batch, None] + place * real).ravel()])
        )
        values = np.ascontiguousarray(values.reshape(-1, *real.shape).swapaxes(0, 1))
        result[batch] = _squared_em(values, row_weights.reshape(real.shape) * real, alpha, pooled)

    small = np.flatnonzero((totals > 0) & (sizes <= _LARGE_GROUP))
    small = small[np.argsort(sizes[small], kind="stable")]
    size_class = (2 * np.log2(sizes[small])).astype(int)
    batches = [
        batch
        for alike in np.split(small, np.flatnonzero(np.diff(size_class)) + 1)
        if len(alike)
        for batch in np.array_split(alike, 1 + sizes[alike].sum() // _BATCH_ROWS)
    ]
    list(map_in_order(solve_batch, batches))

    for group in np.flatnonzero((totals > 0) & (sizes > _LARGE_GROUP)):
        own = members[starts[group] : starts[group] + sizes[group]]
        rows = LocalRows([block_of(part) for part in np.array_split(own, 1 + len(own) // 2048)])
        kept = rows.derive(lambda block: block_likelihoods(likelihood, block), 8 * len(pooled))
        result[group] = solve_newton(kept, alpha, pooled, _GAP, 200).weights
    return result


def _squared_em(values: Array, weights: Array, alpha: Array, start: Array) -> Array:
    """EM with Varadhan and Roland's extrapolation. `values` is by group, point and person."""
    result = np.tile(start, (len(values), 1))
    pi, left = result.copy(), np.arange(len(values))
    sizes = weights.sum(axis=1, keepdims=True)

    def evaluate(at: Array) -> tuple[Array, Array]:
        marginal = (at[:, None, :] @ values)[:, 0]
        return marginal, (values @ (weights / marginal)[:, :, None])[:, :, 0]

    def step(at: Array, gradient: Array) -> Array:
        return (at * gradient + alpha) / (sizes + alpha.sum())

    going = np.ones(len(left), dtype=bool)
    for _ in range(_MAX_CYCLES):
        marginal, gradient = evaluate(pi)
        result[left[going]] = pi[going]
        going &= optimality_gap(pi, gradient, alpha) > _GAP * sizes[:, 0]
        if not going.any():
            break
        if going.mean() < 0.6:
            values, weights, sizes, left = values[going], weights[going], sizes[going], left[going]
            pi, marginal, gradient, going = (
                pi[going],
                marginal[going],
                gradient[going],
                going[going],
            )
        once = step(pi, gradient)
        twice = step(once, evaluate(once)[1])
        first, second = once - pi, twice - 2 * once + pi
        squares = (first**2).sum(axis=1) / ((second**2).sum(axis=1) + 1e-300)
        length = np.clip(np.sqrt(squares), 1, 100)[:, None]
        leap = np.maximum(pi + 2 * length * first + length**2 * second, twice / 10 + 1e-200)
        leap /= leap.sum(axis=1, keepdims=True)
        new_marginal, new_gradient = evaluate(leap)
        gain = (weights * np.log(new_marginal / marginal)).sum(axis=1)
        gain += np.log(leap / np.maximum(pi, 1e-200)) @ alpha
        pi = np.where(gain[:, None] >= 0, step(leap, new_gradient), twice)
    return result
