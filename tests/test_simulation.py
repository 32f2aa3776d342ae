import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV

from sklirt import ItemBank, LatentDistribution, LatentDistributionEstimator, ThetaScorer
from sklirt.simulation import domain_score_study

BANK = ItemBank.graded(1.5, [[-1, 0], [0, 1], [1, 2], [-2, -1]], first_category=1)


def test_the_observed_row_matches_theory():
    population = LatentDistribution([0.0], [1])
    row = domain_score_study(
        BANK, [0], population, 50, {}, n_replications=3000, random_state=0
    ).iloc[0]
    p, means = BANK.probability([0])[0, 0], BANK.expected_score([0])[0]
    assert row["bias"] == pytest.approx(abs(means[0] - means.mean()), abs=0.006)
    assert row["sd"] == pytest.approx(np.sqrt((p @ [0, 1, 4] - means[0] ** 2) / 50), rel=0.04)
    assert row["rmse"] == pytest.approx(np.hypot(row["bias"], row["sd"]))


def test_the_study_is_seeded_whatever_the_number_of_jobs():
    search = GridSearchCV(LatentDistributionEstimator(), {"prior_sample_size": [5]}, cv=2)
    design = BANK, slice(2), stats.norm(), 20, {"a": LatentDistributionEstimator(), "b": search}
    one, two = (
        domain_score_study(*design, n_replications=30, random_state=1, n_jobs=n) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two)
    assert one.index.tolist() == ["Observed", "a", "b"]
    with pytest.raises(TypeError, match="LatentDistributionEstimator"):
        domain_score_study(*design[:4], {"scorer": ThetaScorer()})


def test_the_findings_of_table_one(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    table = importlib.import_module("hanson_table").table_one(200)
    for n, papers_ratio in (("n = 25", 0.39), ("n = 100", 0.71)):
        centred, shifted = table.loc[n, "mean 0"], table.loc[n, "mean -0.5"]
        assert (centred["rmse"].iloc[2:] < centred["rmse"]["ML"]).all()
        assert (shifted["rmse"].iloc[2:] > shifted["rmse"]["ML"]).all()
        for half in (centred, shifted):
            assert (np.diff(half["sd"].to_numpy()[2:].reshape(2, 4)) < 0).all()
        ratio = centred["sd"]["Bayes Normal 25"] / centred["sd"]["ML"]
        assert ratio == pytest.approx(papers_ratio, rel=0.15)
