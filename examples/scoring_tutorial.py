"""The figures of Derek Briggs' scoring tutorial. Usage: scoring_tutorial.py [responses.csv]

The 31 items are the tutorial's. Its responses can't be shipped, so without a file they are
simulated from those items.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklirt import ItemBank, ThetaScorer
from sklirt.datasets import load_colorado_items
from sklirt.plot import InformationDisplay, PosteriorDisplay, ScoreComparisonDisplay

two_items, theta = ItemBank.logistic(a=[1, 2], b=[0, 2]), np.linspace(-4, 4, 161)
heroes = {"Thor": [1, 0], "Storm": [0, 1], "Wonder Woman": [1, 1], "Hulk": [0, 0]}
figure, axes = plt.subplots(2, 4, figsize=(14, 6), layout="constrained")
for (name, row), (above, below) in zip(heroes.items(), axes.T, strict=True):
    above.plot(theta, two_items.probability(theta)[:, [0, 1], row], label=["item 1", "item 2"])
    above.set(title=f"{name} {row}", ylabel="Probability of the response")
    above.legend()
    PosteriorDisplay.from_estimator(ThetaScorer(two_items, bounds=None).fit([row]), [row], ax=below)
figure.savefig("tutorial_two_items.png")

items = load_colorado_items()
simulated = items.simulate(np.random.default_rng(0).normal(size=1500), random_state=1)
X = pd.read_csv(sys.argv[1]) if sys.argv[1:] else pd.DataFrame(simulated, columns=items.names)
scorer = ThetaScorer(items, bounds=None).fit(X)
reports = {
    m: ThetaScorer(items, method=m, bounds=None).fit(X).report(X) for m in ("mle", "eap", "map")
}
finite = reports["mle"]["status"] == "ok"
scores = pd.DataFrame({m.upper(): report["theta"][finite] for m, report in reports.items()})
print(f"{(~finite).sum()} rows have no finite MLE. Over the rest:")
print(scores.corr().assign(sd=scores.std()).round(4))

figure, axes = plt.subplots(3, 3, figsize=(13, 10), layout="constrained")
panels = iter(axes.flat)
next(panels).hist(X.sum(axis=1), bins=np.arange(33) - 0.5)
axes[0, 0].set_xlabel("Sum score")
for method, ax in zip(scores, panels, strict=False):
    ax.hist(scores[method], bins=30)
    ax.set_xlabel(method)
ScoreComparisonDisplay.from_estimator(scorer, X, ax=axes[1, 1])
for method in ("mle", "eap"):
    axes[1, 2].plot("theta", "theta_se", ".", data=reports[method][finite], label=method.upper())
InformationDisplay.from_estimator(
    scorer, items=[0, 4, 9, 14, 19, 24, 30], by_item=True, ax=axes[2, 0]
)
InformationDisplay.from_estimator(scorer, ax=axes[2, 1])
axes[2, 2].plot(theta, items.standard_error(theta), label="1 / √information")
axes[2, 2].plot("theta", "theta_se", ".", data=reports["eap"], label="EAP posterior sd")
for ax in axes[1:, 2]:
    ax.set(xlabel="θ", ylabel="Standard error", ylim=(0.2, 0.8))
    ax.legend()
figure.savefig("tutorial_scores.png")
print("Wrote tutorial_two_items.png and tutorial_scores.png")
