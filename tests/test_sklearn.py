import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklirt import ItemCalibrator, LatentDistributionEstimator, ThetaScorer
from sklirt.datasets import make_responses
from tests import shared

MADE = make_responses(300, 15, missing_rate=0.1, as_frame=True, random_state=0)
X, Y = MADE.data, MADE.theta > 0
WEIGHTS = np.random.default_rng(0).integers(0, 4, 300)
FRACTIONS = "check_sample_weight_equivalence_on_dense_data"
ESTIMATORS = [ItemCalibrator(), LatentDistributionEstimator(), ThetaScorer()]


@estimator_checks.parametrize_with_checks(
    ESTIMATORS, expected_failed_checks=lambda _: {FRACTIONS: "it feeds fractions, not codes"}
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_the_weight_check_passes_on_rounded_input(estimator):
    class Rounding(type(estimator)):
        def fit(self, X, y=None, sample_weight=None):
            return super().fit(np.round(X), y, sample_weight)

        def _read(self, X, sample_weight=None):
            return super()._read(np.round(X), sample_weight)

    getattr(estimator_checks, FRACTIONS)("Rounding", Rounding())


@pytest.mark.parametrize("items", [None, MADE.bank])
def test_a_search_over_the_nested_prior(items):
    scorer = ThetaScorer(items, prior=LatentDistributionEstimator())
    sizes = {"thetascorer__prior__prior_sample_size": [5, 100]}
    search = GridSearchCV(make_pipeline(scorer, LogisticRegression()), sizes, n_jobs=2, cv=3)
    assert search.fit(X, Y).best_score_ > 0.8
    assert search.best_estimator_[0].prior_.prior_sample_size == next(
        iter(search.best_params_.values())
    )


def test_a_search_prefers_a_prior_to_none_in_a_small_sample():
    # A long test leaves maximum likelihood a spike for each person, and nothing between them.
    made, sizes = make_responses(30, 150, random_state=0), {"prior_sample_size": [0, 25]}
    search = GridSearchCV(LatentDistributionEstimator(made.bank), sizes, n_jobs=2).fit(made.data)
    assert search.best_params_ == {"prior_sample_size": 25}


def test_a_search_as_the_prior_under_nested_cross_validation():
    search = GridSearchCV(LatentDistributionEstimator(), {"prior_sample_size": [1, 50]}, cv=3)
    scorer = ThetaScorer(MADE.bank, prior=search)
    assert cross_val_score(make_pipeline(scorer, LogisticRegression()), X, Y, cv=3).min() > 0.75
    assert np.isfinite(cross_val_score(scorer, X, cv=3)).all()
    assert scorer.fit(X).distribution_ == scorer.prior_.best_estimator_.distribution_
    frozen = ThetaScorer(prior=FrozenEstimator(scorer.prior_))
    assert_allclose(frozen.fit_transform(X[:5]), scorer.transform(X[:5]))


def test_column_transformer_with_pandas_output():
    table = X.assign(age=np.arange(300)).set_axis(np.arange(300) + 1000)
    columns = ColumnTransformer(
        [
            ("irt", ThetaScorer(MADE.bank), MADE.feature_names),
            ("posterior", LatentDistributionEstimator(MADE.bank, grid=3), MADE.feature_names),
        ],
        remainder="passthrough",
    )
    out = columns.set_output(transform="pandas").fit_transform(table)
    assert out.index.equals(table.index)
    assert out.columns[[0, 1, -1]].tolist() == ["irt__theta", "irt__theta_se", "remainder__age"]
    assert_allclose(out.iloc[:, :2], ThetaScorer(MADE.bank).fit_transform(X))
    alone = ThetaScorer(MADE.bank, return_se=False).set_output(transform="pandas").fit_transform(X)
    assert isinstance(alone, pd.DataFrame)
    assert alone.columns.tolist() == ["theta"]


def test_global_pandas_output_does_not_leak_into_other_methods():
    with config_context(transform_output="pandas"):
        scorer = ThetaScorer(prior=LatentDistributionEstimator()).fit(X)
        assert_allclose(scorer.report(X)["theta"], scorer.transform(X)["theta"])


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_search_inside_the_scorer(routing):
    search = GridSearchCV(LatentDistributionEstimator(), {"prior_sample_size": [7]}, cv=2)
    with config_context(enable_metadata_routing=routing):
        scorer = ThetaScorer(MADE.bank, prior=search).fit(X, sample_weight=WEIGHTS)
    direct = LatentDistributionEstimator(MADE.bank, prior_sample_size=7)
    assert scorer.distribution_ == direct.fit(X, sample_weight=WEIGHTS).distribution_


def test_metadata_routing_through_a_pipeline():
    expected = ThetaScorer().fit(X, sample_weight=WEIGHTS)
    with config_context(enable_metadata_routing=True):
        scorer = (
            ThetaScorer().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        )
        last = make_pipeline(clone(scorer)).fit(X, sample_weight=WEIGHTS)
        assert last.score(X, sample_weight=WEIGHTS) == expected.score(X, sample_weight=WEIGHTS)
        model = make_pipeline(scorer, LogisticRegression().set_fit_request(sample_weight=False))
        assert model.fit(X, Y, sample_weight=WEIGHTS)[0].items_ == expected.items_


def test_use_changes_neither_hash_nor_pickle():
    scorer = ThetaScorer(prior=LatentDistributionEstimator(), method="map").fit(X)
    before, size = joblib.hash(scorer), len(pickle.dumps(scorer))
    scores = scorer.transform(X)
    assert (joblib.hash(scorer), len(pickle.dumps(scorer))) == (before, size)
    assert (pickle.loads(pickle.dumps(scorer)).transform(X) == scores).all()


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_failed_fit_leaves_no_stale_model(estimator):
    fitted = clone(estimator).fit(X)
    with pytest.raises(ValueError):
        fitted.fit(X + 0.5)
    with pytest.raises(NotFittedError):
        fitted.score(X)


@pytest.mark.parametrize("prior", [None, LatentDistributionEstimator()], ids=repr)
@pytest.mark.parametrize(
    "name",
    [
        *("colorado_math", "act_form_x", "act_form_y", "verbal_aggression", "promis_depression"),
        *("timss_austria", "pisa_usa_reading", "llm_arc_short", "llm_arc_long"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*above the item's highest code")
def test_cross_validation_on_real_data(name, prior):
    responses = shared.responses(name)
    for train, test in KFold(5).split(responses):
        scorer = ThetaScorer(prior=prior).fit(responses.iloc[train])
        assert np.isfinite(scorer.transform(responses.iloc[test])).all()
        assert np.isfinite(scorer.score(responses.iloc[test]))
