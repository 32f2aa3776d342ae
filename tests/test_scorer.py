import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from sklirt import (
    ItemBank,
    ItemCalibrator,
    LatentDistribution,
    LatentDistributionEstimator,
    ThetaScorer,
)
from sklirt.datasets import load_colorado_items, make_responses
from tests import literal, shared

METHODS = ("eap", "map", "mle", "wle")
HEROES = ItemBank.logistic([1, 2], [0, 2])
MADE = make_responses(200, 12, missing_rate=0.1, as_frame=True, random_state=0)


def test_the_tutorials_two_items():
    scorer = ThetaScorer(HEROES, method="mle", bounds=None)
    thor, perfect, zero = scorer.fit_transform([[1, 0], [1, 1], [0, 0]])
    assert round(thor[0], 2) == 1.05
    assert perfect.tolist() == [np.inf, np.inf]
    assert zero.tolist() == [-np.inf, np.inf]


def test_colorado_equals_the_tutorial_and_r_mirt():
    X, reference = shared.responses("colorado_math"), shared.table("reference/colorado_math_scores")
    scores = {
        method: ThetaScorer(load_colorado_items(), method=method, bounds=None).fit_transform(X)
        for method in METHODS
    }
    finite = np.isfinite(scores["mle"][:, 0])
    mle, eap = scores["mle"][finite, 0], scores["eap"][finite, 0]
    figures = [mle.std(ddof=1), eap.std(ddof=1), np.corrcoef(mle, eap)[0, 1]]
    assert np.round(figures, 4).tolist() == [1.1605, 0.9166, 0.9875]
    for method in METHODS:
        assert_allclose(scores[method][:, 0], reference[method], atol=1e-4, rtol=0)
        if method != "wle":
            rows = finite if method == "mle" else slice(None)
            assert_allclose(scores[method][rows, 1], reference[f"{method}_se"][rows], atol=1e-3)


def test_icl():
    icl = json.loads(shared.path("reference/icl_mixed_format_scores.json").read_text())
    steps = [row[1:] for row in icl["steps"]]
    bank = ItemBank.concat(
        [
            ItemBank.logistic(icl["a"][:40], icl["b"], icl["c"], D=icl["D_3pl"]),
            ItemBank.partial_credit(icl["a"][40:], steps, D=icl["D_gpcm"]),
        ]
    )
    for method, precision in (("eap", 2e-5), ("mle", 3e-3)):
        theta = ThetaScorer(bank, method=method).fit_transform(icl["responses"])[:, 0]
        assert_allclose(theta, icl[method], atol=precision, rtol=0)


def test_metabench():
    bank = ItemBank.from_frame(shared.table("parameters/llm_arc_short_mirt"))
    theta, se = ThetaScorer(bank, method="map").fit_transform(shared.responses("llm_arc_short")).T
    reference = shared.table("reference/llm_arc_short_map")
    assert_allclose(theta, reference["F1"], atol=1e-4, rtol=0)
    assert (np.abs(se - reference["SE_F1"]) > 1e-4).sum() <= 3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prior", [stats.norm(1, 2), LatentDistribution([-1, 3], [1, 1])])
def test_a_row_without_information_gets_the_prior(method, prior):
    bank = ItemBank.logistic([1, 0], 0)
    X = [[np.nan, np.nan], [np.nan, 1]]
    report = ThetaScorer(bank, method=method, prior=prior).fit(X).report(X)
    assert report.to_numpy().tolist() == [[1, 2, 0, "no_responses"], [1, 2, 1, "no_responses"]]
    assert ThetaScorer(bank[1], method=method, prior=prior).fit_transform([[0]]).tolist() == [
        [1, 2]
    ]


def test_opposed_slopes_cancel():
    for method in METHODS:
        scorer = ThetaScorer(ItemBank.logistic([1, -1], 0), method=method)
        assert scorer.fit_transform([[1, 1]])[0, 0] == pytest.approx(0, abs=1e-5)


def test_report_and_bounds():
    X = pd.DataFrame([[1, 0], [1, 1], [0, np.nan]], index=["thor", "perfect", "zero"])
    scorer = ThetaScorer(HEROES, method="mle").fit(X)
    report, (low, high) = scorer.report(X), scorer.bounds_
    peak = HEROES.information(np.linspace(0, 4, 4001)).sum(axis=1).max()
    assert_allclose(HEROES.information([low, high]).sum(axis=1), 0.01 * peak, rtol=1e-3)
    assert report.index.equals(X.index)
    assert report["status"].tolist() == ["ok", "at_bound", "at_bound"]
    assert report["n_answered"].tolist() == [2, 2, 1]
    assert report["theta"].tolist()[1:] == [high, low]
    assert (report["theta_se"] <= high - low).all()
    narrow = ThetaScorer(HEROES, method="mle", bounds=(0, 1)).fit_transform(X)
    assert narrow.tolist() == [[1, 1], [1, 1], [0, 1]]
    half_open = ThetaScorer(HEROES, method="mle", bounds=(-2, np.inf)).fit_transform(X)
    assert half_open[1:, 0].tolist() == [np.inf, -2]


def test_a_long_tests_bounds_follow_the_prior():
    bank = ItemBank.logistic(1, np.zeros(500))
    bounds = ThetaScorer(bank, prior=stats.norm(0, 2)).fit(np.ones((1, 500))).bounds_
    assert_allclose(bank.information(bounds).sum(axis=1), 0.1 / 4)


def test_score_is_the_marginal_log_likelihood():
    theta = np.linspace(-10, 10, 2001)
    expected = literal.marginal_log_likelihood(
        MADE.bank, MADE.data, theta, stats.norm.pdf(theta) / 100
    )
    scorer, weights = ThetaScorer(MADE.bank, method="mle").fit(MADE.data), np.arange(200.0)
    assert_allclose(scorer.score_samples(MADE.data), expected, atol=1e-6)
    assert scorer.score(MADE.data) == pytest.approx(expected.mean())
    weighted = np.average(expected, weights=weights)
    assert scorer.score(MADE.data, sample_weight=weights) == pytest.approx(weighted)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prior", [None, stats.t(8), LatentDistributionEstimator()])
@pytest.mark.parametrize("items", [None, MADE.bank])
def test_fitted_values_make_the_same_scorer(items, prior, method):
    fitted = ThetaScorer(items, prior=prior, method=method).fit(MADE.data)
    again = ThetaScorer(fitted.items_, prior=fitted.distribution_, method=method)
    assert_allclose(again.fit_transform(MADE.data), fitted.transform(MADE.data), atol=1e-12)


def test_columns_match_by_name_in_any_order_or_subset():
    scorer, X = ThetaScorer(MADE.bank), MADE.data
    part = X.iloc[:, [7, 2, 4]]
    assert_allclose(
        scorer.fit_transform(part), ThetaScorer(MADE.bank[[7, 2, 4]]).fit_transform(part.to_numpy())
    )
    assert scorer.items_ == MADE.bank
    with pytest.raises(ValueError, match="same order"):
        scorer.transform(part.iloc[:, ::-1])
    with pytest.raises(ValueError, match="'age' is not in the bank"):
        scorer.fit(X.assign(age=1))
    with pytest.raises(ValueError, match="3 columns and the bank has 12"):
        scorer.fit(part.to_numpy())


def test_numbers_as_column_names():
    bank = ItemBank.logistic(1, [-1, 0, 1], names=[30, 10, 20])
    X = pd.DataFrame({10: [1], 20: [np.nan], 30: [0]})
    scorer = ThetaScorer(bank).fit(X)
    assert_allclose(scorer.transform(X), ThetaScorer(bank).fit_transform([[0, 1, np.nan]]))
    with pytest.raises(ValueError, match="same order"):
        scorer.transform(X[[30, 10, 20]])


def test_the_prior_is_cloned_and_gets_the_scorers_settings():
    prior = LatentDistributionEstimator()
    scorer = ThetaScorer(MADE.bank, prior=prior, missing_values=9).fit(MADE.data.fillna(9))
    assert (
        scorer.distribution_ == LatentDistributionEstimator(MADE.bank).fit(MADE.data).distribution_
    )
    assert prior.items is None
    assert not hasattr(prior, "distribution_")
    inner = LatentDistributionEstimator(MADE.bank, missing_values=9)
    assert ThetaScorer(prior=inner).fit(MADE.data.fillna(9)).distribution_ == scorer.distribution_


def test_a_frozen_prior_serves_a_part_of_its_bank():
    frozen = FrozenEstimator(LatentDistributionEstimator(MADE.bank).fit(MADE.data))
    part = MADE.data.iloc[:, :3]
    expected = ThetaScorer(MADE.bank[:3], prior=frozen.distribution_).fit_transform(part)
    for items in (None, MADE.bank, MADE.bank[:3]):
        assert_allclose(ThetaScorer(items, prior=frozen).fit_transform(part), expected)
    for items in (ItemCalibrator(), make_responses(1, 12, random_state=1).bank):
        with pytest.raises(ValueError, match="conflict"):
            ThetaScorer(items, prior=frozen).fit(MADE.data)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "EAP"}, "method must be one of"),
        ({"return_se": "no"}, "True or False"),
        ({"bounds": (2, 1)}, "bounds"),
        ({"prior": 0.3}, "list the candidates"),
        ({"prior": stats.norm}, "freeze"),
        ({"prior": stats.poisson(2)}, "continuous"),
        ({"prior": stats.cauchy()}, "finite"),
        ({"prior": stats.norm(0, -1)}, "valid"),
        ({"prior": ItemCalibrator()}, "must be a LatentDistributionEstimator"),
        ({"prior": LatentDistributionEstimator(MADE.bank[::-1])}, "conflict"),
        ({"prior": LatentDistributionEstimator(missing_values=8), "missing_values": 9}, "conflict"),
        ({"missing_values": 0}, "missing_values lists 0"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        ThetaScorer(MADE.bank, **settings).fit(MADE.data)


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy's new distributions")
def test_new_scipy_distributions_are_refused():
    with pytest.raises(ValueError, match=r"stats\.norm"):
        ThetaScorer(MADE.bank, prior=stats.Normal(mu=0, sigma=2)).fit(MADE.data)


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("items", [None, MADE.bank])
def test_chaining_the_estimators_says_to_write_prior(items, output):
    chain = make_pipeline(LatentDistributionEstimator(items), ThetaScorer(items))
    with pytest.raises(ValueError, match="prior="):
        chain.set_output(transform=output).fit(MADE.data)
