"""Posterior draws, plausible values, expected responses and sum-score tables."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln, softmax

from sklirt import ItemBank, LatentDistribution, LatentDistributionEstimator, ThetaScorer
from sklirt.datasets import make_responses
from tests import literal, shared

THETA = np.linspace(-9, 9, 1801)
LIKERT = ItemBank.concat(
    [
        ItemBank.graded([2, -1], [[-1, 0, 1], [1, 0]], first_category=1),
        ItemBank.partial_credit(1, [[0.5, 0]]),
        ItemBank.logistic(1.5, 0, 0.2),
    ]
)


@pytest.mark.parametrize("size", [0.6, 6])
@pytest.mark.parametrize("n_draws", [40_000, 1500])
def test_posterior_draws_match_enumeration(size, n_draws):
    bank, grid = ItemBank.logistic([1, 2], [0, 0.5]), [-1.0, 0.0, 1.5]
    X, beta = (
        np.array([[1, 1], [1, 1], [0, 1], [0, 0], [1, np.nan]]),
        size * np.array([0.2, 0.5, 0.3]),
    )
    log_likelihood = literal.likelihood_and_information(bank, X, grid)[0]
    # The posterior is a mixture of Dirichlets, one for each way to put the persons on the points.
    ways = np.array(list(itertools.product(range(3), repeat=5)))
    counts = beta + (ways[:, :, None] == np.arange(3)).sum(axis=1)
    share = softmax(log_likelihood[np.arange(5), ways].sum(axis=1) + gammaln(counts).sum(axis=1))
    total = size + 5
    fitted = LatentDistributionEstimator(
        bank, prior_sample_size=size, prior_mean=beta, grid=grid
    ).fit(X)
    draws = fitted.sample_posterior(X, n_draws, random_state=0)
    allowed = 4 * draws.std(axis=0).max() / np.sqrt(min(n_draws, 10_000))
    assert draws.shape == (n_draws, 3)
    assert_allclose(draws.sum(axis=1), 1)
    assert_allclose(draws.mean(axis=0), share @ counts / total, atol=allowed)
    assert_allclose(
        (draws**2).mean(axis=0),
        share @ (counts * (counts + 1)) / (total * (total + 1)),
        atol=allowed,
    )


def test_posterior_draws_of_a_large_sample_have_the_sampling_error():
    made = make_responses(5000, 20, random_state=0)
    fitted = LatentDistributionEstimator(made.bank).fit(made.data)
    draws = fitted.sample_posterior(made.data, 300, random_state=0)
    scores = draws @ made.bank.expected_score(fitted.grid_).mean(axis=1)
    assert scores.std() == pytest.approx(made.data.mean(axis=1).std() / 5000**0.5, rel=0.15)
    assert scores.mean() == pytest.approx(fitted.domain_score(), abs=0.001)
    assert (draws[:2] == fitted.sample_posterior(made.data, 2, random_state=0)).all()
    with pytest.raises(ValueError, match="needs a prior"):
        fitted.set_params(prior_sample_size=0).fit(made.data).sample_posterior(made.data, 1)


@pytest.mark.parametrize("prior", [None, stats.t(30), LatentDistributionEstimator()])
def test_plausible_values_keep_the_variance_that_eap_loses(prior):
    made = make_responses(20_000, 8, random_state=0)
    scorer = ThetaScorer(made.bank, prior=prior).fit(made.data)
    draws, eap = scorer.plausible_values(made.data, random_state=0), scorer.transform(made.data)
    print(f"FIG variance of plausible values {draws.var():.3f}, of EAP {eap[:, 0].var():.3f}")
    assert draws.shape == (20_000, 5)
    assert draws.var() == pytest.approx(1, abs=0.05)
    assert eap[:, 0].var() < 0.75
    assert (draws[:9] == scorer.plausible_values(made.data[:9], random_state=0)).all()


def test_plausible_values_follow_one_persons_posterior():
    row = [[4, 1, 2, 1]]
    draws = ThetaScorer(LIKERT).fit(row).plausible_values(row, 20_000, random_state=0)[0]
    mass = softmax(literal.likelihood_and_information(LIKERT, row, THETA)[0][0] - THETA**2 / 2)
    assert stats.kstest(draws, lambda x: np.interp(x, THETA + 0.005, mass.cumsum())).pvalue > 0.01
    discrete = ThetaScorer(LIKERT, prior=LatentDistribution([0, 1, 2], [1, 0, 1])).fit(row)
    assert set(discrete.plausible_values(row, 500, random_state=0)[0]) == {0, 2}


def test_expected_responses_average_over_the_posterior_in_the_items_codes():
    X = [[4, np.nan, 2, 1], [np.nan] * 4]
    mass = softmax(literal.likelihood_and_information(LIKERT, X, THETA)[0] - THETA**2 / 2, axis=1)
    expected = mass @ LIKERT.expected_score(THETA) + [1, 1, 0, 0]
    assert_allclose(ThetaScorer(LIKERT).fit(X).expected_responses(X), expected, atol=1e-6)


def test_the_sum_score_table_equals_enumeration():
    X = np.array(list(itertools.product(range(1, 5), range(1, 4), range(3), range(2))))
    likelihood = np.exp(literal.likelihood_and_information(LIKERT, X, THETA)[0])
    by_sum = np.array([likelihood[X.sum(axis=1) == total].sum(axis=0) for total in range(2, 11)])
    table = ThetaScorer(LIKERT, method="mle").fit(X).sum_score_table()
    assert table.index.tolist() == list(range(2, 11))
    assert_allclose(
        table.T, literal.posterior_moments(THETA, np.log(by_sum) - THETA**2 / 2), atol=1e-5
    )


def test_a_long_tests_sum_scores_do_not_underflow():
    bank, X = ItemBank.logistic(1, np.zeros(1000), 0.6), np.tril(np.ones((1001, 1000)), -1)
    scorer = ThetaScorer(bank).fit(X)
    assert_allclose(scorer.sum_score_table(), scorer.transform(X), atol=1e-4)


@pytest.mark.parametrize("form", ["depression_4a", "depression_8a"])
def test_the_published_promis_tables(form):
    published = (
        shared.table("reference/promis_sum_score_tables").query("form == @form").set_index("raw")
    )
    bank = ItemBank.from_frame(shared.table("parameters/promis_depression"), D=1, first_category=1)
    short = bank[published["items"].iloc[0].split()]
    table = ThetaScorer(short).fit(np.ones((1, len(short)))).sum_score_table()
    kept = (published.index != 20) | (form != "depression_4a")  # one misprint
    errors = (
        50 + 10 * table["theta"] - published["t_score"],
        (10 * table["theta_se"] - published["se"])[kept],
    )
    print(
        f"FIG {form}: T within {errors[0].abs().max():.3f}, SE within {errors[1].abs().max():.3f}"
    )
    assert np.abs(np.concatenate(errors)).max() <= 0.15
