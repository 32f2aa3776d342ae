"""Domain scores for simulated schools whose pupils answered a sixth of the domain."""

import numpy as np
import pandas as pd

from sklirt import GroupDistributionEstimator
from sklirt.datasets import make_responses
from sklirt.plot import DomainScoreDisplay

rng = np.random.default_rng(0)
domain = make_responses(1, 60, model="3pl", random_state=0).bank
form = domain[::6]
school = np.repeat(np.arange(25), rng.integers(5, 120, 25))
theta = rng.normal(-0.5, 0.45, 25)[school] + rng.normal(0, 0.9, len(school))
X = pd.DataFrame(form.simulate(theta, rng), columns=form.names)
X["school"] = [f"School {number + 1}" for number in school]

schools = GroupDistributionEstimator(domain, group_column="school").fit(X)
print(f"The pooled distribution counts as {schools.prior_sample_size_:.1f} pupils in each school.")
print(schools.domain_scores().sort_values("n").round(3).to_string())
DomainScoreDisplay.from_estimator(schools).figure_.savefig("schools.png")
print("Wrote schools.png")
