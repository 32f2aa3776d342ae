import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from sklirt import (
    GroupDistributionEstimator,
    LatentDistribution,
    LatentDistributionEstimator,
    ThetaScorer,
)
from sklirt.datasets import make_responses
from tests import schools, shared

RNG = np.random.default_rng(0)
BANK = make_responses(1, 10, model="graded", random_state=0).bank
SIZES = {"e": 1, "d": 5, "c": 6, "b": 40, "a": 1200}
LABELS = RNG.permutation(np.repeat(list(SIZES), list(SIZES.values())))
THETA = RNG.normal(pd.Series(LABELS).map({"a": 0, "b": 1, "c": -1, "d": 0.5, "e": 2}))
RESPONSES = pd.DataFrame(BANK.simulate(THETA, RNG), columns=BANK.names).mask(
    RNG.random((1252, 10)) < 0.1
)
X = RESPONSES.assign(school=LABELS)


def estimator(items=BANK, **settings):
    return GroupDistributionEstimator(items, **{"group_column": "school"} | settings)


@pytest.mark.parametrize("size", ["auto", 0, 3, 500])
def test_each_group_is_equation_14_toward_the_pooled_distribution(size):
    fitted = estimator(prior_sample_size=size).fit(X)
    assert fitted.distribution_ == LatentDistributionEstimator(BANK).fit(RESPONSES).distribution_
    assert fitted.groups_.tolist() == list("abcde")
    table = fitted.domain_scores()
    for label, weights in zip(fitted.groups_, fitted.weights_, strict=True):
        alone = LatentDistributionEstimator(
            BANK,
            prior_sample_size=fitted.prior_sample_size_,
            prior_mean=fitted.distribution_,
            grid=fitted.grid_,
        ).fit(RESPONSES[label == LABELS])
        expected = [
            SIZES[label],
            alone.domain_score(),
            alone.distribution_.mean(),
            alone.distribution_.std(),
        ]
        assert_allclose(
            table.loc[label, ["n", "domain_score", "theta_mean", "theta_sd"]], expected, atol=1e-3
        )
        assert not size or np.abs(weights - alone.weights_).max() < 1e-3
    assert table.index.name == "school"
    assert (table["lower"] < table["domain_score"]).all() and (table["se"] > 0).all()


@pytest.mark.parametrize("method", ["eap", "map"])
def test_as_a_prior_each_row_gets_its_groups_distribution(method):
    scorer = ThetaScorer(BANK, prior=estimator(None), method=method).fit(X)
    new = X[:60].assign(school=np.resize(["b", "e", "unseen"], 60))
    new.iloc[:3, :10] = np.nan
    scores, fitted = scorer.transform(new), scorer.prior_
    for start, weights in enumerate([*fitted.weights_[[1, 4]], fitted.distribution_.weights]):
        own = ThetaScorer(BANK, prior=LatentDistribution(fitted.grid_, weights), method=method)
        part = new[start::3].drop(columns="school")
        assert_allclose(scores[start::3], own.fit_transform(part), atol=2e-5)
        assert_allclose(fitted.score_samples(new)[start::3], own.score_samples(part), atol=1e-10)
    frozen = ThetaScorer(prior=FrozenEstimator(fitted), method=method)
    assert_allclose(frozen.fit_transform(new), scores)
    assert scorer.expected_responses(new).shape == (60, 10)


@pytest.mark.parametrize("items", [None, BANK])
def test_weights_are_repeated_rows(items):
    weights = np.where(LABELS == "d", 0, np.random.default_rng(1).integers(0, 3, len(X)))
    weighted = estimator(items).fit(X, sample_weight=weights).domain_scores()
    repeated = estimator(items).fit(X.loc[X.index.repeat(weights)]).domain_scores()
    pd.testing.assert_frame_equal(weighted, repeated, atol=1e-4, check_dtype=False)


def test_labels_of_any_type_in_any_place():
    expected = estimator().fit(X).domain_scores().to_numpy()
    numbers = pd.Series(LABELS).map(dict(zip("abcde", [-1, 9, 10, 11.5, 999], strict=True)))
    spaced = [f" {label}" if row % 2 else label for row, label in enumerate(LABELS)]
    for table, column in [
        (np.column_stack([numbers, RESPONSES.fillna(9)]), 0),
        (X.to_numpy().tolist(), -1),
        (X.astype({"school": "category"}), 10),
        (X.assign(school=spaced), "school"),
    ]:
        fitted = estimator(group_column=column, missing_values=9).fit(table)
        assert_allclose(fitted.domain_scores(), expected)


def test_refusals():
    with pytest.raises(ValueError, match="'school', row 3: the label is missing"):
        estimator().fit(X.assign(school=X["school"].mask(X.index == 3)))
    with pytest.raises(ValueError, match="group_column='school'"):
        estimator().fit(RESPONSES)
    with pytest.raises(ValueError, match="sparse"):
        estimator(group_column=0, missing_values="unstored").fit(sparse.csr_array(np.ones((3, 11))))
    with pytest.raises(ValueError, match="prior_sample_size"):
        estimator(prior_sample_size="best").fit(X)


@pytest.mark.parametrize("labels", [np.zeros(50), np.arange(50), np.arange(50) % 2])
def test_degenerate_groupings_are_finite(labels):
    for responses in (RESPONSES[:50], RESPONSES[:50] * 0, RESPONSES[:50] * np.nan):
        assert np.isfinite(estimator().fit(responses.assign(school=labels)).domain_scores()).all(
            axis=None
        )


def test_a_search_over_the_group_prior():
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(estimator(None), {"prior_sample_size": [10, 1e6]}, cv=folds)
    scorer = ThetaScorer(BANK, prior=search).fit(X)
    assert scorer.prior_.best_params_ == {"prior_sample_size": 10}
    assert scorer.transform(X).shape == (len(X), 2)


@pytest.mark.parametrize("size", [10, 25, 100, "unequal"])
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_empirical_bayes_is_near_the_oracle(share, size):
    result = schools.cell(share, size, n_replications=12, rivals=40)
    assert result["empirical Bayes"] < min(result["ML"], 1.05 * result["oracle"])
    assert 0.92 <= result["coverage"] <= 0.98
    if size in (10, 25):
        assert result["empirical Bayes"] <= 0.6 * result["fixed prior"]


@pytest.mark.parametrize(
    ("name", "column"), [("timss_austria", "IDSCHOOL"), ("pisa_usa_reading", "schoolid")]
)
@pytest.mark.filterwarnings("ignore:.*above the item's highest code")
def test_real_schools_predict_their_pupils(name, column):
    responses, folds = shared.responses(name), KFold(5, shuffle=True, random_state=0)
    with_labels = pd.concat([responses, shared.table("responses/" + name)[column]], axis=1)
    pooled = cross_val_score(LatentDistributionEstimator(), responses, cv=folds)
    grouped = cross_val_score(
        GroupDistributionEstimator(group_column=column), with_labels, cv=folds
    )
    print(f"FIG {name}: {grouped.mean():.4f} with schools, {pooled.mean():.4f} without")
    assert (grouped > pooled).all()
