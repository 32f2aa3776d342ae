"""From a simulated log of attempts to scores, and to each learner's next exercise."""

import numpy as np
import pandas as pd
from scipy.special import expit

from sklirt import ThetaScorer, responses_from_long

rng = np.random.default_rng(0)
ability, difficulty = rng.normal(size=1000), rng.normal(size=2000)
log = pd.DataFrame({"user": rng.integers(0, 1000, 60_000), "task": rng.integers(0, 2000, 60_000)})
log["correct"] = rng.random(len(log)) < expit(ability[log["user"]] - difficulty[log["task"]])

# Later attempts follow feedback, so only the first one measures.
X, users, tasks = responses_from_long(
    log, "user", "task", "correct", items=None, duplicates="first"
)
scorer = ThetaScorer(missing_values="unstored").fit(X)
report = scorer.report(X).set_axis(users)
print(f"{X.nnz:,} answers; correlation with ability {report['theta'].corr(pd.Series(ability)):.2f}")

chance = scorer.expected_responses(X[:5])
chance[X[:5].tocoo().coords] = np.nan  # tasks already seen
print(report.head().assign(next_task=tasks[np.nanargmin(np.abs(chance - 0.7), axis=1)]).round(2))
