"""The discrete distribution of θ, by Hanson's (1998) estimators."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from sklirt.arrays import Array, as_generator, check_choice, check_count, check_non_negative
from sklirt.core.distribution import LatentDistribution
from sklirt.core.mixture import Solution, block_likelihoods, solve_em, solve_newton
from sklirt.core.normal_fit import Normal, covering_grid, fit_normal
from sklirt.core.posterior import Posterior
from sklirt.core.priors import NormalPrior
from sklirt.core.rows import Rows
from sklirt.core.sampling import draw_weights
from sklirt.core.threads import own_threads
from sklirt.estimators.base import ResponseEstimator
from sklirt.estimators.calibrator import ItemCalibrator
from sklirt.estimators.distributions import central_range, check_grid, check_prior_mean, weights_on
from sklirt.estimators.nested import resolve_items, shared_missing_values
from sklirt.estimators.progress import iterating, warn_unconverged
from sklirt.items.bank import ItemBank
from sklirt.limits import check_output_size
from sklirt.responses.cells import Missing


class DistributionEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ResponseEstimator):
    """An estimator of weights on a grid, which `ThetaScorer` can take as its prior."""

    items: Any
    grid_: Array

    @property
    def _n_features_out(self) -> int:
        return len(self.grid_)

    def transform(self, X: Any) -> Array:
        """Each row's posterior over the grid (Hanson's Eq. 5).

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)

        Returns
        -------
        posterior : ndarray of shape (n_persons, n_points)
        """
        return self._read(X).stack(self._coding, self._posterior.probabilities, len(self.grid_))


class LatentDistributionEstimator(DistributionEstimator):
    """Learn a discrete distribution of θ, by maximum likelihood or under a Dirichlet prior.

    Parameters
    ----------
    items : ItemBank, ItemCalibrator or None, default=None
        Known items, or how to learn them; None is ``ItemCalibrator()``. Items that are learned
        here are learned in one EM with the distribution.
    prior_sample_size : float, default=25
        How many persons the prior is worth. 0 is maximum likelihood (Hanson's Eq. 6).
    prior_mean : frozen scipy.stats distribution, LatentDistribution, "uniform" or array, optional
        What the weights are shrunk toward. None is the normal distribution fitted to X. An array
        needs an explicit grid.
    update : {"mean", "mode"}, default="mean"
        Eq. 14 or Eq. 13. "mode" needs ``prior_sample_size * prior_mean >= 1`` at every point.
    grid : "auto", int or array-like, default="auto"
        The points, or how many. "auto" covers the persons, as finely as they are measured.
    solver : {"newton", "em"}, default="newton"
        "em" is the paper's iteration. "newton" reaches the same maximum in far fewer steps.
    criterion : {"weights", "objective"}, default="weights"
        Whose relative change stops "em".
    tol : float, optional
        For "newton", the optimality gap a person (1e-10). For "em", the relative change of the
        weights (1e-4) or of the objective (1e-10).
    max_iter : int, optional
        200 for "newton" and 100,000 for "em".
    missing_values : number, str or a list of them, default=nan
        Codes that mean not answered, beside NaN. Sparse X needs "unstored".
    verbose : bool, default=False
        Show a progress bar. Needs tqdm.

    Attributes
    ----------
    items_ : ItemBank
    distribution_ : LatentDistribution
    grid_ : ndarray of shape (n_points,)
    weights_ : ndarray of shape (n_points,)
    prior_mean_ : ndarray of shape (n_points,)
    n_iter_ : int
    converged_ : bool
    objective_history_ : ndarray of shape (n_iter,)
        The log-likelihood plus the prior term, after each step.
    optimality_gap_ : float
        An upper bound on how far the objective is below its maximum, given ``items_``.

    Examples
    --------
    >>> from sklirt import LatentDistributionEstimator
    >>> from sklirt.datasets import load_colorado_items
    >>> items = load_colorado_items()
    >>> X = items.simulate([0.5] * 200, random_state=0)
    >>> round(LatentDistributionEstimator(items).fit(X).distribution_.mean(), 1)
    0.5
    """

    def __init__(
        self,
        items: Any = None,
        *,
        prior_sample_size: float = 25,
        prior_mean: Any = None,
        update: str = "mean",
        grid: Any = "auto",
        solver: str = "newton",
        criterion: str = "weights",
        tol: float | None = None,
        max_iter: int | None = None,
        missing_values: Any = np.nan,
        verbose: bool = False,
    ) -> None:
        self.items = items
        self.prior_sample_size = prior_sample_size
        self.prior_mean = prior_mean
        self.update = update
        self.grid = grid
        self.solver = solver
        self.criterion = criterion
        self.tol = tol
        self.max_iter = max_iter
        self.missing_values = missing_values
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the distribution.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)
            Whole-number codes, with NaN where not answered.
        y : ignored
        sample_weight : array-like of shape (n_persons,), optional
            How many times each row counts.
        """
        size = check_non_negative(self.prior_sample_size, "prior_sample_size")
        check_choice(self.update, "update", ("mean", "mode"))
        tol, max_iter = self._stopping_rule()
        grid = check_grid(self.grid)
        prior_mean = check_prior_mean(self.prior_mean, grid)
        missing_values = shared_missing_values(self.missing_values, self.items)
        responses = self._start_fit(X, sample_weight, Missing.parse(missing_values))
        items = resolve_items(self.items, X, sample_weight, missing_values, self.verbose)
        self._adopt_items(responses, items.bank, items.learned)
        learner = items.calibrator if items.is_learned_here else None

        with own_threads():
            rows = responses.rows(self._coding)
            self.grid_, self.prior_mean_ = self._grid_and_prior_mean(
                rows, grid, prior_mean, learner
            )
            self._beta = size * self.prior_mean_
            alpha, items_converged = self._prior_counts(size), True
            if learner is not None:
                start = self._solve(rows, alpha + 1e-3 * self.prior_mean_, "newton", 1e-6, 200)
                bank, items_converged = learner._items_with_weights(
                    rows, self.grid_, start.weights, alpha, self.verbose
                )
                self._adopt_items(responses, bank, items.learned)
            solution = self._solve(rows, alpha, self.solver, tol, max_iter)

        self.objective_history_, self.optimality_gap_ = solution.history, solution.gap
        self.n_iter_, self.converged_ = (
            len(solution.history),
            solution.converged and items_converged,
        )
        self.distribution_ = LatentDistribution(self.grid_, solution.weights)
        self.weights_ = self.distribution_.weights.copy()
        if not solution.converged:
            warn_unconverged(
                f"solver={self.solver!r} did not converge in {self.n_iter_} steps; the objective "
                f"is within {solution.gap:.3g} of its maximum. Raise max_iter or tol."
            )
        return self

    def _stopping_rule(self) -> tuple[float, int]:
        check_choice(self.solver, "solver", ("newton", "em"))
        check_choice(self.criterion, "criterion", ("weights", "objective"))
        em = self.solver == "em"
        tol = (
            (1e-4 if em and self.criterion == "weights" else 1e-10)
            if self.tol is None
            else self.tol
        )
        max_iter = (100_000 if em else 200) if self.max_iter is None else self.max_iter
        return check_non_negative(tol, "tol"), check_count(max_iter, "max_iter")

    def _grid_and_prior_mean(
        self, rows: Rows, grid: Array | int | None, prior_mean: Any, learner: ItemCalibrator | None
    ) -> tuple[Array, Array]:
        if isinstance(grid, np.ndarray) and prior_mean is not None:
            return grid, weights_on(grid, prior_mean)
        normal = Normal(*learner.distribution_.args) if learner else fit_normal(rows, self._curves)
        if not isinstance(grid, np.ndarray):
            # A grid that cut off part of a given prior would move that prior's mean.
            given = self.prior_sample_size > 0 and not isinstance(prior_mean, str | None)
            also = central_range(prior_mean) if given else (normal.mean, normal.mean)
            grid = covering_grid(rows, self._curves, normal, grid, also)
        return grid, weights_on(grid, NormalPrior(*normal) if prior_mean is None else prior_mean)

    def _prior_counts(self, size: float) -> Array:
        """α, the exponent of each weight in the objective."""
        if self.update == "mean" or not size:
            return self._beta
        if self._beta.min() < 1 - 1e-9:
            with np.errstate(divide="ignore", over="ignore"):
                enough = np.ceil((1 - 1e-10) / self.prior_mean_.min())
            fix = f"prior_sample_size of at least {enough:.12g}"
            raise ValueError(
                "With update='mode' the posterior has no mode unless prior_sample_size × "
                f"prior_mean is at least 1 everywhere; its smallest is {self._beta.min():.3g}. Use "
                f"update='mean', or a {fix if np.isfinite(enough) else 'prior_mean without zeros'}."
            )
        return np.where(self._beta < 1 + 1e-9, 0.0, self._beta - 1)

    def _solve(self, rows: Rows, alpha: Array, solver: str, tol: float, max_iter: int) -> Solution:
        likelihood = Posterior(self._curves, self.grid_)
        kept = rows.derive(partial(block_likelihoods, likelihood), 8 * (len(self.grid_) + 1))
        with iterating(self.verbose, "Learning weights") as tick:
            if solver == "em":
                return solve_em(kept, alpha, self.prior_mean_, self.criterion, tol, max_iter, tick)
            return solve_newton(kept, alpha, self.prior_mean_, tol, max_iter, tick)

    def domain_score(self, items: ItemBank | None = None) -> float:
        """The population's mean expected item score, counted from 0 (Hanson's Eq. 16).

        Parameters
        ----------
        items : ItemBank, optional
            The domain. By default the whole bank, also where X held only some of its items.
        """
        self._check_fitted()
        return self.distribution_.domain_score(self.items_ if items is None else items)

    def sample_posterior(self, X: Any, n_draws: int, random_state: Any = None) -> Array:
        """Draw weights from their posterior given X, under the Dirichlet prior.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)
        n_draws : int
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        draws : ndarray of shape (n_draws, n_points)
            Their mean is the posterior mean, which Eq. 14 is not.
        """
        responses = self._read(X).in_memory("sample_posterior")
        if not self._beta.any():
            raise ValueError("sample_posterior needs a prior: set prior_sample_size above 0.")
        check_output_size("The draws", check_count(n_draws, "n_draws"), len(self.grid_))
        likelihood, rng = Posterior(self._curves, self.grid_), as_generator(random_state)
        with own_threads():
            rows = responses.rows(self._coding)
            return draw_weights(
                rows, likelihood, self._beta, self.weights_, responses.shape[0], n_draws, rng
            )
