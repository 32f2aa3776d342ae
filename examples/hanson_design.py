"""The design of Hanson's (1998) studies, for hanson_table.py and hanson_figures.py.

The paper doesn't give its ACT item parameters, so the banks here are stand-ins: random 3PL items
of the kind found in such tests. As in the paper, the administered items are a little easier than
the whole domain.
"""

import numpy as np
from scipy import stats

from sklirt import ItemBank, LatentDistribution, LatentDistributionEstimator

GRID = np.linspace(-3, 3, 20)
EVERY_SIXTH = slice(None, None, 6)
PRIOR_MEANS = {"Normal": stats.norm(), "Beta": stats.beta(3, 3, -3.2, 6.4)}


def stand_in_bank(n_items):
    rng = np.random.default_rng(1998)
    difficulty = np.sort(rng.normal(0.3, 1.0, n_items))  # items run from easy to hard
    slope, guessing = rng.lognormal(0, 0.25, n_items), rng.uniform(0.1, 0.25, n_items)
    return ItemBank.logistic(slope, difficulty, guessing, D=1.7)


def discrete(distribution, points=None):
    points = np.linspace(-3, 3, 50) if points is None else points
    return LatentDistribution(points, distribution.pdf(points))


def estimator(prior_mean, prior_sample_size):
    return LatentDistributionEstimator(
        grid=GRID, prior_mean=prior_mean, prior_sample_size=prior_sample_size
    )
