import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import get_ident

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sklirt import ItemCalibrator, LatentDistributionEstimator, ThetaScorer
from sklirt.core.threads import map_in_order
from sklirt.datasets import make_responses

MADE = make_responses(30_000, 20, missing_rate=0.05, random_state=0)


def blas_limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.mark.parametrize("limit", [1, 2])
@pytest.mark.parametrize("method", ["eap", "map"])
def test_eight_threads_share_a_scorer(method, limit):
    parts = [MADE.data[start:] for start in range(0, 16_000, 1000)]
    expected = [ThetaScorer(MADE.bank, method=method).fit_transform(part) for part in parts]
    scorer = ThetaScorer(MADE.bank, method=method).fit(MADE.data)
    with threadpool_limits(limit), ThreadPoolExecutor(8) as pool:
        before = blas_limits()
        for scores, wanted in zip(pool.map(scorer.transform, parts), expected, strict=True):
            np.testing.assert_allclose(scores, wanted, atol=1e-12)
        assert blas_limits() == before


def test_an_error_leaves_the_limit_as_it_was():
    before, bad = blas_limits(), MADE.data.copy()
    bad[20_000, 0] = 0.5
    for estimator in (
        ThetaScorer(MADE.bank),
        LatentDistributionEstimator(MADE.bank),
        ItemCalibrator(),
    ):
        with pytest.raises(ValueError, match="row 20000") as caught:
            estimator.fit(bad)
        assert caught.traceback and blas_limits() == before


def test_a_limit_of_one_starts_no_threads():
    with threadpool_limits(1):
        assert set(map_in_order(lambda _: get_ident(), range(20))) == {get_ident()}


def test_the_number_of_threads_changes_no_digit():
    with threadpool_limits(1):
        alone = LatentDistributionEstimator().fit(MADE.data)
    assert LatentDistributionEstimator().fit(MADE.data).distribution_ == alone.distribution_


@pytest.mark.parametrize("method", ["eap", "mle"])
def test_scoring_a_memory_map_takes_a_fixed_working_set(method, tmp_path):
    scorer, peaks = ThetaScorer(MADE.bank, method=method).fit(MADE.data), []
    for n_rows in (100_000, 1_000_000):
        X = np.memmap(tmp_path / str(n_rows), np.int8, "w+", shape=(n_rows, 20))
        X[:, ::2] = 1
        with threadpool_limits(1):
            tracemalloc.start()
            output = scorer.transform(X).nbytes
            peaks.append(tracemalloc.get_traced_memory()[1] - output)
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] < 50e6
