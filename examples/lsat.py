"""From responses alone: score 1,000 LSAT takers, and choose the prior by cross-validation."""

from sklearn.model_selection import GridSearchCV

from sklirt import LatentDistributionEstimator, ThetaScorer
from sklirt.datasets import load_lsat7

X = load_lsat7(as_frame=True).data

scorer = ThetaScorer().fit(X)
print("Items\n", scorer.items_.to_frame()[["item", "a", "b"]].round(2), "\n")
print("Scores\n", X.join(scorer.report(X)).head().round(2), "\n")

search = GridSearchCV(LatentDistributionEstimator(), {"prior_sample_size": [0, 5, 25, 100]}).fit(X)
print("Held-out log-likelihood a person")
for size, score in zip(
    search.param_grid["prior_sample_size"], search.cv_results_["mean_test_score"], strict=True
):
    print(f"  prior sample size {size:>3}: {score:.4f}")
best = search.best_estimator_
print(f"Best: {search.best_params_}, {best.distribution_}, domain score {best.domain_score():.3f}")
