"""Schools from a two-level normal population. `python -m tests.schools` prints the whole study."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax

from sklirt import GroupDistributionEstimator, LatentDistributionEstimator
from sklirt.datasets import make_responses
from tests import literal

DOMAIN = make_responses(1, 60, model="3pl", random_state=0).bank
FORM = DOMAIN[::6]
THETA, MEANS = np.linspace(-6, 5, 111), np.linspace(-2.7, 1.7, 221)


def one_replication(share, sizes, rng, rivals):
    school = np.repeat(np.arange(len(sizes)), sizes)
    centres = rng.normal(-0.5, share**0.5, len(sizes))
    responses = FORM.simulate(rng.normal(centres[school], (1 - share) ** 0.5), rng)
    within = softmax(stats.norm.logpdf(THETA, MEANS[:, None], (1 - share) ** 0.5), axis=1)
    score_at = within @ DOMAIN.expected_score(THETA).mean(axis=1)
    truth = np.interp(centres, MEANS, score_at)

    # The oracle knows the model, and gives the posterior mean of each school's domain score.
    patterns, which = np.unique(responses, axis=0, return_inverse=True)
    likelihood = np.exp(literal.likelihood_and_information(FORM, patterns, THETA)[0])
    by_school = np.add.reduceat(np.log(likelihood @ within.T)[which], np.cumsum(sizes) - sizes)
    estimates = {
        "oracle": softmax(by_school + stats.norm.logpdf(MEANS, -0.5, share**0.5), 1) @ score_at
    }

    X = np.column_stack([school, responses])
    table = GroupDistributionEstimator(FORM, group_column=0).fit(X).domain_scores(DOMAIN)
    estimates["empirical Bayes"] = table["domain_score"]
    ml = GroupDistributionEstimator(FORM, group_column=0, prior_sample_size=0).fit(X)
    estimates["ML"] = ml.domain_scores(DOMAIN)["domain_score"]
    fixed = LatentDistributionEstimator(FORM, prior_mean=stats.norm(), grid=np.linspace(-4, 4, 25))
    errors = {name: np.mean((values - truth) ** 2) for name, values in estimates.items()}
    scores = [fixed.fit(responses[school == s]).domain_score(DOMAIN) for s in range(rivals)]
    errors["fixed prior"] = np.mean((scores - truth[:rivals]) ** 2)
    return errors | {"coverage": np.mean((table["lower"] < truth) & (truth < table["upper"]))}


def cell(share, size, n_replications, rivals=200):
    """RMSEs and coverage. The slow fixed prior is fitted in the first `rivals` schools."""
    rng = np.random.default_rng(0)

    def sizes():
        return np.geomspace(2, 400, 200).astype(int) if size == "unequal" else np.full(200, size)

    means = pd.DataFrame(
        [one_replication(share, sizes(), rng, rivals) for _ in range(n_replications)]
    ).mean()
    return means.where(means.index == "coverage", means**0.5)


if __name__ == "__main__":
    cells = {(r, n): cell(r, n, 100) for r in (0.05, 0.2) for n in (10, 25, 100, "unequal")}
    print(pd.DataFrame(cells).T.round(4).to_string())
