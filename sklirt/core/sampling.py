"""Random draws from posteriors: of each person's θ, and of the weights π."""

import numpy as np

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.posterior import Posterior
from sklirt.core.rows import Rows

_THINNING = 5
_ROWS_ACROSS_CHAINS = 10_000


def _accumulate(mass: Array) -> Array:
    """cumsum along the first axis, in place; NumPy's own is several times slower there."""
    for point in range(1, len(mass)):
        mass[point] += mass[point - 1]
    return mass


def draw_theta(posterior: Posterior, block: Block, uniforms: Array, continuous: bool) -> Array:
    """Invert each person's posterior cdf at `uniforms`, which are by draw and person."""
    below = np.vstack([np.zeros(block.n_rows), _accumulate(posterior.scaled(block)[0])])
    levels, person = (1 - uniforms) * below[-1], np.arange(block.n_rows)
    cell = np.array([np.count_nonzero(below[1:] < level, axis=0) for level in levels])
    points = posterior.points
    if not continuous:
        return points[cell]
    edges = np.concatenate([points[:1], (points[1:] + points[:-1]) / 2, points[-1:]])
    start, end = below[cell, person], below[cell + 1, person]
    return edges[cell] + np.diff(edges)[cell] * (levels - start) / (end - start)


def draw_weights(
    rows: Rows,
    likelihood: Posterior,
    beta: Array,
    start: Array,
    n_rows: int,
    n_draws: int,
    rng: np.random.Generator,
) -> Array:
    """Gibbs sampling: each person's point given π, then π from Dirichlet(β + counts).

    Small samples run many chains side by side.
    """
    kept = rows.derive(lambda block: (likelihood.scaled(block)[0], block.start), 8 * len(beta))
    n_chains = min(n_draws, max(1, _ROWS_ACROSS_CHAINS // n_rows))
    # A sweep moves π by about the prior's share of its posterior variance.
    burn_in = int(min(100 + 4 * n_rows / beta.sum(), 500))

    def sweep(pi: Array) -> Array:
        seed = int(rng.integers(2**63))

        def counts_above(block: tuple[Array, int]) -> tuple[Array]:
            below = _accumulate(block[0][:, None, :] * pi.T[:, :, None])
            uniforms = np.random.default_rng([seed, block[1]]).random(below.shape[1:])
            return ((below < (1 - uniforms) * below[-1]).sum(axis=2, dtype=np.int32),)

        counts = -np.diff(kept.total(counts_above)[0].T, prepend=n_rows)
        gammas = rng.standard_gamma(beta + counts)
        return gammas / gammas.sum(axis=1, keepdims=True)

    pi, draws = np.tile(np.maximum(start, 1e-100), (n_chains, 1)), []
    for step in range(burn_in + _THINNING * ((n_draws - 1) // n_chains) + 1):
        pi = sweep(pi)
        if step >= burn_in and (step - burn_in) % _THINNING == 0:
            draws.append(pi)
    return np.concatenate(draws)[:n_draws]
