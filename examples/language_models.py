"""Rank simulated language models when each was run on a different part of a benchmark."""

import numpy as np
import pandas as pd

from sklirt import ItemBank, ThetaScorer

rng = np.random.default_rng(0)
questions = ItemBank.logistic(rng.uniform(0.5, 2.5, 600), np.sort(rng.normal(0, 1.5, 600)))
ability = rng.normal(size=40)
results = pd.DataFrame(questions.simulate(ability, rng), index=[f"model-{n}" for n in range(40)])
# Six suites, from easy to hard; each model was run on three.
was_run = rng.permuted(np.tile([True, False], (40, 3)), axis=1)
results = results.where(was_run.repeat(100, axis=1))

board = ThetaScorer().fit(results).report(results).assign(accuracy=results.mean(axis=1))
print(board.nlargest(10, "theta").drop(columns="status").round(2), "\n")
agreement = board[["theta", "accuracy"]].corrwith(
    pd.Series(ability, board.index), method="spearman"
)
print("Rank correlation with true ability\n" + agreement.round(3).to_string())
