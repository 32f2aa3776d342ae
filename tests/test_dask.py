import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklirt import (
    GroupDistributionEstimator,
    ItemCalibrator,
    LatentDistributionEstimator,
    ThetaScorer,
)
from sklirt.core.calibration.cycles import Problem
from sklirt.datasets import make_responses

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

MADE = make_responses(3000, 8, model="graded", missing_rate=0.1, as_frame=True, random_state=0)
X = MADE.data
WEIGHTS = np.random.default_rng(0).integers(0, 3, 3000) * (np.arange(3000) >= 700)


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def as_dask(kind):
    if kind == "array":
        return X.to_numpy(), da.from_array(X.to_numpy(), chunks=((700, 0, 1300, 1000), (5, 3)))
    return X, dd.from_pandas(X, npartitions=10)


def same(first, second):
    assert_allclose(np.asarray(first, dtype=float), second, atol=1e-8, rtol=0)


def same_fit(far, near):
    same(
        far.items_.to_frame().select_dtypes("number"),
        near.items_.to_frame().select_dtypes("number"),
    )
    same(
        [far.distribution_.mean(), far.distribution_.std()],
        [near.distribution_.mean(), near.distribution_.std()],
    )


@pytest.mark.parametrize("kind", ["array", "frame"])
def test_scoring_is_lazy_and_equal(client, kind):
    local, remote = as_dask(kind)
    for method in ("eap", "wle"):
        far, near = (ThetaScorer(MADE.bank, method=method).fit(table) for table in (remote, local))
        assert isinstance(far.transform(remote), da.Array)
        same(far.transform(remote).compute(), near.transform(local))
    same(far.score_samples(remote).compute(), near.score_samples(local))
    same(far.expected_responses(remote).compute(), near.expected_responses(local))
    same(far.score(remote, sample_weight=WEIGHTS), near.score(local, sample_weight=WEIGHTS))
    pd.testing.assert_frame_equal(
        far.report(remote).compute(), near.report(local), check_dtype=False
    )


@pytest.mark.parametrize("kind", ["array", "frame"])
def test_fits_are_equal(client, kind):
    local, remote = as_dask(kind)
    weights = da.from_array(WEIGHTS, 999) if kind == "array" else dd.from_array(WEIGHTS, 500)
    far = ThetaScorer(prior=LatentDistributionEstimator()).fit(remote, sample_weight=weights)
    near = ThetaScorer(prior=LatentDistributionEstimator()).fit(local, sample_weight=WEIGHTS)
    same_fit(far, near)
    same(far.prior_.weights_, near.prior_.weights_)
    ml = LatentDistributionEstimator(MADE.bank, prior_sample_size=0)
    same(ml.fit(remote).weights_, ml.fit(local).weights_)


def test_a_worker_restarted_during_a_fit_changes_nothing(client, monkeypatch):
    near, expect, passes = ItemCalibrator().fit(X), Problem.expect, []

    def expect_then_restart(*arguments):
        passes.append(expect(*arguments))
        if len(passes) == 2:
            held = client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            client.restart_workers([busiest])
            assert held[busiest] and busiest not in client.has_what()
        return passes[-1]

    monkeypatch.setattr(Problem, "expect", expect_then_restart)
    far = ItemCalibrator().fit(as_dask("frame")[1])
    assert len(passes) > 2
    same_fit(far, near)
    same(far.log_likelihood_, near.log_likelihood_)


def test_errors_name_the_row_in_the_whole_table():
    bad = X.to_numpy(copy=True)
    bad[2500, 3] = 7
    with pytest.raises(ValueError, match="Column 3, row 2500: 7"):
        ThetaScorer(MADE.bank).fit(da.from_array(bad, chunks=1000))
    with pytest.raises(TypeError, match="in memory"):
        GroupDistributionEstimator(group_column=0).fit(as_dask("array")[1])
