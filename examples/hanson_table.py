"""Hanson's (1998) Table 1, on a stand-in bank. Usage: hanson_table.py [replications]"""

import sys
import time

import pandas as pd
from hanson_design import EVERY_SIXTH, PRIOR_MEANS, discrete, estimator, stand_in_bank
from scipy import stats

from sklirt.simulation import domain_score_study


def table_one(n_replications):
    estimators = {"ML": estimator("uniform", 0)}
    for name, prior_mean in PRIOR_MEANS.items():
        for size in (25, 50, 100, 500):
            estimators[f"Bayes {name} {size}"] = estimator(prior_mean, size)

    def cell(n_persons, mean):
        design = stand_in_bank(60), EVERY_SIXTH, discrete(stats.norm(mean)), n_persons, estimators
        return domain_score_study(*design, n_replications=n_replications, random_state=0, n_jobs=-1)

    halves = {
        f"n = {n}": pd.concat({f"mean {mean}": cell(n, mean) for mean in (0, -0.5)}, axis=1)
        for n in (25, 100)
    }
    return pd.concat(halves)


if __name__ == "__main__":
    started = time.perf_counter()
    print(table_one(int(sys.argv[1]) if sys.argv[1:] else 1000).round(4).to_string())
    print(f"Stand-in 3PL items, not the paper's. {time.perf_counter() - started:.0f} seconds.")
