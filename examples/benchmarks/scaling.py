"""How every method's time grows with the rows, and the other figures that need no peer."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklirt import (
    GroupDistributionEstimator,
    ItemCalibrator,
    LatentDistributionEstimator,
    ThetaScorer,
    diagnostics,
)
from sklirt.datasets import make_responses

MADE = make_responses(1_000_000, 40, random_state=11)
BANK = MADE.bank


def seconds(run):
    times = []
    while len(times) < 5 and sum(times) < 2:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return min(times)


def methods(X):
    scorers = {m: ThetaScorer(BANK, method=m).fit(X) for m in ("eap", "map", "mle", "wle")}
    scorer, population = scorers["eap"], LatentDistributionEstimator(BANK).fit(X)
    calibrator, grouped = ItemCalibrator().fit(X), in_groups(X)
    few = X[: len(X) // 10]
    return {
        **{f"transform, {m}": lambda one=one: one.transform(X) for m, one in scorers.items()},
        "report": lambda: scorer.report(X),
        "score": lambda: scorer.score(X),
        "plausible_values": lambda: scorer.plausible_values(X),
        "expected_responses": lambda: scorer.expected_responses(X),
        "distribution: fit": lambda: LatentDistributionEstimator(BANK).fit(X),
        "distribution: transform": lambda: population.transform(X),
        "sample_posterior (a tenth of the rows)": lambda: population.sample_posterior(few, 10),
        "calibrator: fit": lambda: ItemCalibrator().fit(X),
        "summary": lambda: calibrator.summary(X),
        "items and distribution: fit": lambda: LatentDistributionEstimator().fit(X),
        "groups of 20: fit": lambda: GroupDistributionEstimator(BANK, group_column=0).fit(grouped),
        **{
            name: lambda name=name: getattr(diagnostics, name)(scorer, X)
            for name in diagnostics.__all__
        },
    }


def in_groups(X):
    """Groups of 20 that differ in ability, in no order."""
    noisy = MADE.theta[: len(X)] + np.random.default_rng(0).normal(0, 2, len(X))
    return np.column_stack([noisy.argsort().argsort() // 20, X])


def ten_times_the_rows():
    small, large = methods(MADE.data[:100_000]), methods(MADE.data)
    print("| method, 40 items | 100,000 rows, s | 1,000,000 rows, s | ratio |\n|---|---|---|---|")
    for name in small:
        first, second = seconds(small[name]), seconds(large[name])
        print(f"| {name} | {first:.2g} | {second:.2g} | {second / first:.1f} |", flush=True)


def groups_against_pooled():
    X, grouped = MADE.data[:200_000], in_groups(MADE.data[:200_000])
    pooled = seconds(lambda: LatentDistributionEstimator(BANK).fit(X))
    groups = seconds(lambda: GroupDistributionEstimator(BANK, group_column=0).fit(grouped))
    print(f"10,000 groups of 20: {groups:.2f} s, {groups / pooled:.1f} times one pooled fit")


def sparse_logs():
    rng = np.random.default_rng(0)
    for n_persons, n_items, n_each in ((5000, 2000, 50), (50_000, 2000, 50), (20_000, 8000, 12)):
        items = (rng.integers(n_items, size=(n_persons, 1)) + 37 * np.arange(n_each)) % n_items
        logits = rng.normal(size=(n_persons, 1)) - rng.normal(size=n_items)[items]
        right = rng.logistic(size=items.shape) < logits
        parts = right.ravel(), items.ravel(), n_each * np.arange(n_persons + 1)
        X = sparse.csr_array(parts, (n_persons, n_items))
        taken = seconds(lambda X=X: ThetaScorer(missing_values="unstored").fit_transform(X))
        print(f"Sparse, {n_persons:,} by {n_items:,} with {X.nnz:,} answers: {taken:.2f} s")


def ten_million_rows():
    with tempfile.TemporaryDirectory() as folder:
        X = np.memmap(Path(folder) / "X", np.int8, "w+", shape=(10_000_000, 40))
        X.reshape(10, -1, 40)[:] = MADE.data.astype(np.int8)
        for method in ("eap", "wle"):
            tracemalloc.start()
            output = ThetaScorer(BANK, method=method).fit_transform(X).nbytes
            extra = (tracemalloc.get_traced_memory()[1] - output) / 1e6
            tracemalloc.stop()
            print(f"10,000,000 by 40 from a memory map, {method}: {extra:.0f} MB beyond the output")


def parallel_search():
    model = make_pipeline(ThetaScorer(prior=LatentDistributionEstimator()), LogisticRegression())
    sizes = {"thetascorer__prior__prior_sample_size": [1, 5, 25, 100, 500, 2500]}
    for n_jobs in (1, 2):
        search = GridSearchCV(model, sizes, n_jobs=n_jobs)
        taken = seconds(lambda s=search: s.fit(MADE.data[:100_000], MADE.theta[:100_000] > 0))
        print(f"A search of 30 fits on 100,000 rows, n_jobs={n_jobs}: {taken:.1f} s")


if __name__ == "__main__":
    ten_times_the_rows()
    groups_against_pooled()
    sparse_logs()
    ten_million_rows()
    parallel_search()
