"""Every method against a dense grid, on banks that are hard for grids."""

import numpy as np
import pytest
from scipy import stats

from sklirt import ItemBank, LatentDistribution, ThetaScorer
from tests import literal
from tests.banks import hard_rows, mixed_bank, with_gaps

METHODS = ("eap", "map", "mle", "wle")


def check_against_dense_grid(bank, X, prior, theta, methods=METHODS):
    """`theta` is an even grid that holds every posterior and every WLE."""
    X = X[(~np.isnan(X[:, bank.to_frame()["a"] != 0])).any(axis=1)]
    curves = literal.likelihood_and_information(bank, X, theta)
    for method in methods:
        scorer = ThetaScorer(bank, method=method, prior=prior)
        estimate, se = scorer.fit_transform(X).T
        grid, (low, high) = theta, scorer.bounds_
        if method == "mle":
            grid = np.linspace(low, high, len(theta))
            heights = literal.likelihood_and_information(bank, X, grid)[0]
        else:
            heights = literal.objective(method, prior, theta, *curves)
        if method == "eap":
            expected, expected_se = literal.posterior_moments(theta, heights)
        else:
            expected, top = literal.maximum(bank, X, method, prior, grid, heights)
            at = estimate[:, None]
            here = literal.objective(
                method, prior, at, *literal.likelihood_and_information(bank, X, at)
            )
            level = (here[:, 0] > top - 1e-9) & (np.abs(estimate - expected) > 1e-5 * prior.std())
            expected = np.where(level, estimate, expected)  # on a plateau, an equal height counts
            information = literal.likelihood_and_information(bank, X, expected[:, None])[1][:, 0]
            expected_se = (information + (method == "map") / prior.std() ** 2 + 1e-300) ** -0.5
            if method == "mle":
                expected_se = np.minimum(expected_se, high - low)
        allowed = 1e-4 * np.maximum(prior.std(), expected_se)
        assert np.max(np.abs(estimate - expected) / allowed) < 1, method
        assert np.max(np.abs(se - expected_se) / allowed) < 1, method


def logistic(rng, n, slopes=(0.5, 2.5), c=0.0, d=1.0, D=1.0):
    return ItemBank.logistic(rng.uniform(*slopes, n), rng.normal(size=n), c, d, D=D)


BANKS = {
    "one item": lambda rng: logistic(rng, 1),
    "one steep item": lambda rng: logistic(rng, 1, (15, 15), D=1.7),
    "two 3PL items": lambda rng: logistic(rng, 2, c=0.2),
    "2PL": lambda rng: logistic(rng, 40),
    "multimodal 3PL": lambda rng: logistic(rng, 8, (2, 6), c=0.25, D=1.7),
    "multimodal 4PL": lambda rng: logistic(rng, 12, (2, 6), c=0.2, d=0.9),
    "slopes from -5 to 15": lambda rng: mixed_bank(rng, 4, (-5, 15)),
    "steep with D": lambda rng: mixed_bank(rng, 2, (-5, 15), D=1.7),
    "mixed": lambda rng: mixed_bank(rng, 4),
    "flat beside steep": lambda rng: ItemBank.logistic([0.3, 0, 15, 12, -5], [0, 1, -1, 1.5, 0]),
    "300 mixed": lambda rng: mixed_bank(rng, 60),
}


@pytest.mark.parametrize("missing", [0, 0.5, 0.9])
@pytest.mark.parametrize("name", BANKS)
def test_hard_banks(name, missing):
    rng = np.random.default_rng(len(name))
    bank = BANKS[name](rng)
    X = with_gaps(hard_rows(bank, rng, 40 if len(bank) < 100 else 6), missing, rng)
    check_against_dense_grid(bank, X, stats.norm(), np.linspace(-16, 16, 8001))


def test_five_thousand_items():
    rng = np.random.default_rng(0)
    bank = logistic(rng, 5000, c=rng.choice([0, 0.2], 5000))
    X = hard_rows(bank, rng, 2)
    X[0] = with_gaps(X[0], 0.999, rng)
    check_against_dense_grid(bank, X, stats.norm(), np.linspace(-15, 15, 2001))


@pytest.mark.parametrize(("centre", "unit"), [(8, 1), (50, 10)])
def test_other_scales(centre, unit):
    rng = np.random.default_rng(1)
    bank = mixed_bank(rng, 5, centre=centre, unit=unit)
    X = with_gaps(hard_rows(bank, rng, 30, centre, unit), 0.2, rng)
    theta = centre + unit * np.linspace(-15, 15, 6001)
    check_against_dense_grid(bank, X, stats.norm(centre, unit), theta)
    with pytest.raises(ValueError, match=r"default prior.*stats\.norm\(.*LatentDistributionEst"):
        ThetaScorer(bank).fit(X)


@pytest.mark.parametrize(
    ("prior", "low", "high"),
    [
        (stats.norm(3, 0.1), -5, 8),
        (stats.norm(-1, 5), -45, 45),
        (stats.t(6), -150, 150),
        (stats.laplace(0.3), -25, 25),
        (stats.uniform(-2, 5), -2, 3),
        (stats.beta(4, 2, -3.5, 6.55), -3.5, 3.05),
        (stats.skewnorm(6, -1, 1.5), -12, 12),
        (stats.gamma(2, -2), -2, 35),
        (stats.triang(0.3, -3, 6), -3, 3),
    ],
    ids=lambda value: value.dist.name if hasattr(value, "dist") else None,
)
def test_continuous_priors(prior, low, high):
    rng = np.random.default_rng(2)
    bank = mixed_bank(rng, 2)
    X = with_gaps(hard_rows(bank, rng, 10), 0.3, rng)
    check_against_dense_grid(bank, X, prior, np.linspace(low, high, 150_001), ("eap", "map"))


def test_a_prior_with_poles_gives_its_own_moments_under_a_nearly_flat_item():
    prior = stats.beta(0.5, 0.7, -2, 4)
    scores = ThetaScorer(ItemBank.logistic(1e-9, 0), prior=prior).fit_transform([[1]])
    np.testing.assert_allclose(scores[0], [prior.mean(), prior.std()], atol=1e-5)


@pytest.mark.parametrize("n_each", [3, 50])
@pytest.mark.parametrize("n_points", [12, 400])
def test_discrete_priors(n_each, n_points):
    rng = np.random.default_rng(3)
    bank = mixed_bank(rng, n_each)
    X = with_gaps(hard_rows(bank, rng, 8), 0.3, rng)
    points = np.linspace(-4, 4, n_points)
    weights = rng.random(n_points) * (rng.random(n_points) < 0.7)
    prior = LatentDistribution(points, weights)
    with np.errstate(divide="ignore"):
        log_mass = literal.likelihood_and_information(bank, X, points)[0] + np.log(weights)
    scorer = ThetaScorer(bank, prior=prior)
    np.testing.assert_allclose(
        scorer.fit_transform(X).T, literal.posterior_moments(points, log_mass), atol=1e-7
    )
    np.testing.assert_allclose(
        scorer.score_samples(X),
        literal.marginal_log_likelihood(bank, X, points, prior.weights),
        atol=1e-6,
    )
    check_against_dense_grid(bank, X, prior, np.linspace(-9, 9, 9001), ["map"])


def test_two_thousand_like_items():
    X = (np.arange(2000) < 1100)[None]
    scores = ThetaScorer(ItemBank.logistic(1, np.zeros(2000))).fit_transform(X)
    assert scores.round(4).tolist() == [[0.2004, 0.0449]]


def test_rasch_closed_forms():
    X = np.tril(np.ones((10, 10)))
    right, bank = X.sum(axis=1), ItemBank.logistic(1, np.zeros(10))
    wle = ThetaScorer(bank, method="wle").fit_transform(X)[:, 0]
    np.testing.assert_allclose(wle, np.log((right + 0.5) / (10.5 - right)), atol=2e-5)
    mle = ThetaScorer(bank, method="mle", bounds=None).fit_transform(X)[:-1, 0]
    np.testing.assert_allclose(mle, np.log(right[:-1] / (10 - right[:-1])), atol=2e-5)


def test_unbounded_mle_is_the_global_maximum_or_infinite():
    rng = np.random.default_rng(4)
    bank = logistic(rng, 6, (1, 4), c=0.25)
    X = (np.arange(64)[:, None] >> np.arange(6)) & 1
    theta, se = ThetaScorer(bank, method="mle", bounds=None).fit_transform(X).T
    grid = np.linspace(-60, 60, 24_001)
    best = literal.likelihood_and_information(bank, X, grid)[0].max(axis=1)
    reached = literal.likelihood_and_information(bank, X, np.clip(theta, -60, 60)[:, None])[0]
    assert (reached[:, 0] > best - 1e-9).all()
    assert 2 < np.isinf(theta).sum() < 60
    assert (np.isinf(se) == np.isinf(theta)).all()


def test_ties_take_the_lowest_theta():
    bank = ItemBank.logistic(2, [-3, 3])
    assert ThetaScorer(bank, method="wle").fit_transform([[1, 0]])[0, 0] < -2
    mirrored = ItemBank.logistic([3, -3], [1, -1], c=0.3)
    assert ThetaScorer(mirrored, method="map").fit_transform([[1, 1]])[0, 0] <= 1e-6
    assert ThetaScorer(mirrored, method="mle", bounds=None).fit_transform([[1, 1]])[0, 0] == -np.inf
