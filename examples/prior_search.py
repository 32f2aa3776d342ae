"""Which prior suits a small sample from a bimodal population? Let cross-validation say."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import GridSearchCV

from sklirt import LatentDistributionEstimator, ThetaScorer
from sklirt.datasets import load_colorado_items

rng, items = np.random.default_rng(0), load_colorado_items()
theta = rng.choice([-1.5, 1.0], 2200) + rng.normal(0, 0.4, 2200)
X = items.simulate(theta, rng)

centres = {"fitted normal": None, "N(0, 1)": stats.norm(), "uniform": "uniform"}
candidates = {"prior_mean": list(centres.values()), "prior_sample_size": [1, 5, 25, 100, 500]}
search = GridSearchCV(LatentDistributionEstimator(), candidates)
scorer = ThetaScorer(items, prior=search).fit(X[:200])

held_out = scorer.prior_.cv_results_["mean_test_score"].reshape(len(centres), -1)
print(pd.DataFrame(held_out, list(centres), candidates["prior_sample_size"]).round(3))
for name, model in {"searched prior": scorer, "N(0, 1)": ThetaScorer(items).fit(X)}.items():
    rmse = np.sqrt(np.mean((model.transform(X[200:])[:, 0] - theta[200:]) ** 2))
    print(f"RMSE {rmse:.3f} for new persons under the {name}")
