import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.exceptions import NotFittedError

from sklirt import ItemBank, ItemCalibrator, ThetaScorer
from sklirt.datasets import make_responses
from sklirt.diagnostics import item_fit, person_fit, reliability, residual_correlations
from tests import literal, shared

MADE = make_responses(2000, 30, as_frame=True, random_state=0)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl", "graded", "gpcm"])
def test_the_tests_reject_five_percent_of_what_fits(model, known):
    items, persons = [], []
    for seed in range(40):
        made = make_responses(1500, 30, model=model, random_state=seed)
        scorer = ThetaScorer(made.bank if known else ItemCalibrator(model)).fit(made.data)
        items.extend(item_fit(scorer, made.data)["p_value"] < 0.05)
        persons.extend(person_fit(scorer, made.data[:500])["p_value"] < 0.05)
    print(f"FIG {model}, known={known}: S-X2 {np.mean(items):.3f}, lz {np.mean(persons):.3f}")
    assert 0.03 <= np.mean(items) <= 0.07
    assert 0.03 <= np.mean(persons) <= 0.07


def test_a_planted_item_is_found():
    X = MADE.data.assign(
        item5=np.random.default_rng(1).random(2000) < 0.15 + 0.7 * (np.abs(MADE.theta) > 0.8)
    )
    table = item_fit(ThetaScorer().fit(X), X)
    assert table["p_value"].idxmin() == table["rmsd"].idxmax() == "item5"
    assert table.loc["item5", "p_value"] < 1e-6
    gaps = X.mask(np.random.default_rng(2).random(X.shape) < 0.3)
    table = item_fit(ThetaScorer(MADE.bank).fit(gaps), gaps)
    assert table[["s_x2", "df", "p_value"]].isna().all(axis=None)
    assert set(table[["infit", "outfit", "rmsd"]].idxmax()) == {"item5"}


def test_random_responders_are_found():
    X = MADE.data.set_axis(np.arange(2000) + 5).copy()
    X.iloc[:100] = np.random.default_rng(1).integers(0, 2, (100, 30))
    table = person_fit(ThetaScorer().fit(X), X)
    assert table.index.equals(X.index)
    assert (table["p_value"].iloc[:100] < 0.05).mean() > 0.8


def test_a_duplicated_item_is_found():
    X = MADE.data.assign(twin=MADE.data["item3"])
    q3 = residual_correlations(ThetaScorer().fit(X), X)
    assert q3.loc["twin", "item3"] > 0.9
    assert np.abs(q3.to_numpy()[:30, :30] - np.eye(30)).max() < 0.25


def test_residual_statistics_equal_their_formulas():
    made = make_responses(200, 6, model="graded", missing_rate=0.2, random_state=0)
    scorer = ThetaScorer(made.bank).fit(made.data)
    p = made.bank.probability(scorer.transform(made.data)[:, 0])
    mean = p @ np.arange(4)
    residual = pd.DataFrame(made.data - mean)
    variance = p @ np.arange(4) ** 2 - mean**2 + 0 * residual
    table = item_fit(scorer, made.data)
    assert_allclose(table["infit"], (residual**2).sum() / variance.sum())
    assert_allclose(table["outfit"], (residual**2 / variance).mean())
    assert_allclose(residual_correlations(scorer, made.data), residual.corr())
    theta = np.linspace(-8, 8, 401)
    mass = np.exp(literal.likelihood_and_information(made.bank, made.data, theta)[0] - theta**2 / 2)
    counts = (made.data[:, 0, None] == np.arange(4)).T @ (mass / mass.sum(axis=1, keepdims=True))
    squares = (counts / counts.sum(axis=0) - made.bank.probability(theta)[:, 0].T) ** 2
    rmsd = np.sqrt(np.average(squares.mean(axis=0), weights=counts.sum(axis=0)))
    assert table["rmsd"].iloc[0] == pytest.approx(rmsd, rel=1e-3)


def test_lz_is_snijders_statistic():
    X, a = MADE.data[:50].to_numpy(), MADE.bank.to_frame()["a"].to_numpy()
    scorer = ThetaScorer(MADE.bank, method="map").fit(X)
    theta = scorer.transform(X)[:, 0]
    p = MADE.bank.expected_score(theta)
    w, variance = np.log(p / (1 - p)), p * (1 - p)
    c = (a * variance * w).sum(axis=1) / (a**2 * variance).sum(axis=1)
    lz = (((X - p) * w).sum(axis=1) - c * theta) / np.sqrt(
        ((w - np.outer(c, a)) ** 2 * variance).sum(axis=1)
    )
    assert_allclose(person_fit(scorer, X), np.column_stack([lz, stats.norm.cdf(lz)]), atol=1e-4)


@pytest.mark.parametrize("method", ["eap", "map", "mle", "wle"])
def test_reliability_is_the_squared_correlation_with_theta(method):
    scorer = ThetaScorer(MADE.bank, method=method).fit(MADE.data)
    truth = np.corrcoef(scorer.transform(MADE.data)[:, 0], MADE.theta)[0, 1] ** 2
    assert reliability(scorer, MADE.data) == pytest.approx(truth, abs=0.025)
    assert reliability(scorer) == pytest.approx(truth, abs=0.025)


def test_colorado_agrees_with_r_mirt():
    """Figures from R mirt's itemfit, empirical_rxx, marginal_rxx and residuals(type = "Q3")."""
    X = shared.responses("colorado_math")
    scorer = ThetaScorer(ItemCalibrator(item_prior=None)).fit(X)
    statistics = """30.584 29.925 17.548 21.722 15.066 14.900 34.259 32.392 17.813 21.128 43.851
        20.412 33.861 41.260 34.294 20.895 24.344 27.910 23.059 32.736 28.332 11.323 42.286 21.848
        23.608 26.518 38.886 29.543 20.185 29.408 36.021"""
    df = """23 24 22 22 23 23 24 23 19 22 22 19 22 23 20 17 22 23 20 21 22 22 25 23 23 20 22 24 21
        23 24"""
    table = item_fit(scorer, X)
    print(
        "FIG S-X2 within",
        np.abs(table["s_x2"] - np.array(statistics.split(), float)).max(),
        reliability(scorer, X),
        reliability(scorer),
    )
    assert_allclose(table["s_x2"], np.array(statistics.split(), float), atol=0.02)
    assert table["df"].tolist() == list(map(int, df.split()))
    assert_allclose(table["infit"][:4], [0.968, 0.984, 0.932, 0.951], atol=1e-3)
    assert_allclose(table["outfit"][:4], [0.921, 0.942, 0.859, 0.930], atol=1e-3)
    assert_allclose([reliability(scorer, X), reliability(scorer)], [0.851988, 0.849566], atol=1e-4)
    q3 = residual_correlations(scorer, X).to_numpy()[np.triu_indices(4, 1)]
    assert_allclose(q3, [0.062668, 0.071535, -0.060370, -0.016363, -0.071936, -0.045249], atol=1e-4)


@pytest.mark.parametrize("X", [[[1, 1], [0, 0], [1, 0], [0, 1]], [[1, np.nan], [np.nan, np.nan]]])
def test_too_little_data_gives_nan_and_no_error(X):
    scorer = ThetaScorer(ItemBank.logistic(1, [0, 0]), method="mle", bounds=None).fit(X)
    assert item_fit(scorer, X)["p_value"].isna().all() == (len(X) == 2)
    assert person_fit(scorer, X)["lz"].isna().all()
    assert residual_correlations(scorer, X).isna().all(axis=None)


def test_only_a_fitted_scorer_will_do():
    with pytest.raises(NotFittedError):
        reliability(ThetaScorer())
    with pytest.raises(TypeError, match="ThetaScorer"):
        item_fit(ItemCalibrator().fit(MADE.data), MADE.data)
