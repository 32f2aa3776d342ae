"""Identities that hold for any bank and any responses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sklirt import ItemBank, ItemCalibrator, LatentDistributionEstimator, ThetaScorer
from tests.banks import hard_rows, mixed_bank, named, with_gaps

pytestmark = pytest.mark.parametrize("seed", range(8))
each_method = pytest.mark.parametrize("method", ["eap", "map", "mle", "wle"])


def case(seed, slopes=(-1, 3)):
    rng = np.random.default_rng(seed)
    bank = named(mixed_bank(rng, rng.integers(1, 4), slopes))
    X = with_gaps(hard_rows(bank, rng, 30), rng.choice([0, 0.05, 0.6]), rng)
    return rng, bank, pd.DataFrame(X, columns=bank.names)


@each_method
def test_order_and_batch_change_no_score(seed, method):
    rng, bank, X = case(seed)
    scorer = ThetaScorer(bank, method=method).fit(X)
    scores, rows = scorer.transform(X), rng.permutation(len(X))
    one_by_one = np.vstack([scorer.transform(X[row : row + 1]) for row in range(len(X))])
    assert_allclose(one_by_one, scores, rtol=1e-8, atol=1e-8)
    shuffled = X.iloc[rows, rng.permutation(len(bank))]
    assert_allclose(scorer.fit_transform(shuffled), scores[rows], rtol=1e-8, atol=1e-8)


@each_method
def test_an_unanswered_item_changes_no_score(seed, method):
    _, bank, X = case(seed)
    prior = LatentDistributionEstimator(grid=np.linspace(-4, 4, 21), prior_mean=stats.norm())
    scorer = ThetaScorer(bank, method=method, prior=prior, bounds=(-5, 5))
    scores = scorer.fit_transform(X)
    scorer.set_params(items=ItemBank.concat([bank, ItemBank.logistic(9, 1, names=["new"])]))
    tolerance = 1e-8 if method == "eap" else 1e-4  # a steep item refines the search for maxima
    assert_allclose(scorer.fit_transform(X.assign(new=np.nan)), scores, tolerance, tolerance)


@pytest.mark.parametrize("known", [True, False])
def test_a_weight_of_two_is_a_repeated_row(seed, known):
    rng, bank, X = case(seed, slopes=(0.8, 2))
    weights = rng.integers(0, 3, len(X))
    items = bank if known else ItemCalibrator(categories=range(6))
    scorer = ThetaScorer(items, prior=LatentDistributionEstimator())
    weighted = scorer.fit_transform(X, sample_weight=weights)
    assert_allclose(scorer.fit(X.loc[X.index.repeat(weights)]).transform(X), weighted, atol=1e-7)


@each_method
def test_a_linear_change_of_scale_carries_through(seed, method):
    rng, bank, X = case(seed)
    origin, unit, table = rng.normal(0, 300), 10 ** rng.uniform(-2, 2), bank.to_frame()
    places = table.filter(regex=r"^b\d*$")
    moved = ItemBank.from_frame(table.assign(a=table.a / unit, **origin + unit * places))
    learned = LatentDistributionEstimator()
    for prior, moved_prior in [(stats.norm(), stats.norm(origin, unit)), (learned, learned)]:
        scores = ThetaScorer(bank, method=method, prior=prior).fit_transform(X)
        there = ThetaScorer(moved, method=method, prior=moved_prior).fit_transform(X)
        assert_allclose((there - [origin, 0]) / unit, scores, rtol=1e-5, atol=1e-5)


@each_method
def test_no_valid_input_gives_nan(seed, method):
    rng = np.random.default_rng(seed)
    for slopes in [(-1e-3, 1e-3), (-60, 60), (0.01, 30)]:
        bank = mixed_bank(rng, 2, slopes)[rng.permutation(10)[: rng.integers(1, 10)]]
        X = with_gaps(hard_rows(bank, rng, 5), rng.choice([0, 0.5]), rng)
        for prior in (
            stats.norm(),
            stats.uniform(-1, 3),
            LatentDistributionEstimator(prior_sample_size=0),
        ):
            scorer = ThetaScorer(bank, method=method, prior=prior).fit(X)
            assert np.isfinite(scorer.transform(X)).all()
            assert np.isfinite(scorer.score_samples(X)).all()
            assert not np.isnan(scorer.set_params(bounds=None).fit_transform(X)).any()
