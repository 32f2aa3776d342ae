"""Hanson's (1998) study of domain scores, for any design."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from sklirt.arrays import Array, as_generator, check_count
from sklirt.core.distribution import LatentDistribution
from sklirt.estimators.distributions import to_prior
from sklirt.estimators.latent_distribution import LatentDistributionEstimator
from sklirt.estimators.nested import innermost, is_search
from sklirt.items.bank import ItemBank, check_bank

__all__ = ["domain_score_study"]

_OBSERVED = "Observed"
_BATCH = 25


def domain_score_study(
    items: ItemBank,
    administered: Any,
    population: Any,
    n_persons: int,
    estimators: Mapping[str, Any],
    *,
    n_replications: int = 1000,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Compare estimators of a population's domain score, when it takes only some of the items.

    Parameters
    ----------
    items : ItemBank
        The domain.
    administered : names, positions, slice or mask
        The items that persons answer.
    population : LatentDistribution or frozen scipy.stats distribution
    n_persons : int
        The size of each sample.
    estimators : mapping from name to LatentDistributionEstimator
        Or to a search over one. Each is given the administered items, and the same samples.
    n_replications : int, default=1000
    random_state : int, Generator or RandomState, optional
        The result doesn't depend on `n_jobs`.
    n_jobs : int, optional
        The number of processes, as in scikit-learn.

    Returns
    -------
    table : DataFrame
        ``rmse``, absolute ``bias`` and ``sd`` (Hanson's Eq. 17 to 20). The first row, "Observed",
        is the mean score on the administered items; then comes a row an estimator.

    Examples
    --------
    >>> from scipy import stats
    >>> from sklirt import LatentDistributionEstimator
    >>> from sklirt.datasets import load_colorado_items
    >>> from sklirt.simulation import domain_score_study
    >>> bayes = {"Bayes": LatentDistributionEstimator(prior_mean=stats.norm())}
    >>> items, every_third = load_colorado_items(), slice(None, None, 3)
    >>> table = domain_score_study(items, every_third, stats.norm(), 25, bayes, n_replications=30)
    >>> table["rmse"].idxmin()
    'Bayes'
    """
    form = check_bank(items)[administered]
    check_count(n_persons, "n_persons")
    check_count(n_replications, "n_replications")
    if not isinstance(estimators, Mapping) or _OBSERVED in estimators:
        raise ValueError(f"estimators must map names, other than {_OBSERVED!r}, to estimators.")
    models = [clone(estimator) for estimator in estimators.values()]
    for model in map(innermost, models):
        if not isinstance(model, LatentDistributionEstimator):
            raise TypeError(f"Each estimator must be a LatentDistributionEstimator; got {model!r}.")
        model.set_params(items=form)

    points, log_weights = to_prior(population, "population").rule(items._curves)
    truth = np.exp(log_weights[0]) @ items.expected_score(points).mean(axis=1)
    seeds = as_generator(random_state).integers(2**63, size=n_replications).tolist()
    batches = Parallel(n_jobs=n_jobs)(
        delayed(_replicate)(items, form, population, n_persons, models, seeds[at : at + _BATCH])
        for at in range(0, n_replications, _BATCH)
    )
    errors = np.concatenate(batches) - truth
    columns = {
        "rmse": np.sqrt(np.mean(errors**2, axis=0)),
        "bias": np.abs(errors.mean(axis=0)),
        "sd": errors.std(axis=0),
    }
    return pd.DataFrame(columns, index=pd.Index([_OBSERVED, *estimators], name="estimator"))


def _replicate(
    items: ItemBank,
    form: ItemBank,
    population: Any,
    n_persons: int,
    models: Sequence[Any],
    seeds: Sequence[int],
) -> Array:
    models = [clone(model) for model in models]  # threads must not share them
    draw = population.sample if isinstance(population, LatentDistribution) else population.rvs
    scores = []
    for rng in map(np.random.default_rng, seeds):
        X = form.simulate(draw(size=n_persons, random_state=rng), rng)
        fits = [
            model.fit(X).best_estimator_ if is_search(model) else model.fit(X) for model in models
        ]
        observed = np.mean(X - form._parameters.first_category)
        scores.append([observed, *(fit.domain_score(items) for fit in fits)])
    return np.array(scores)
