"""Item parameters learned from responses."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sklirt.arrays import Array, check_choice, check_count, check_non_negative
from sklirt.core.calibration import fit, reporting
from sklirt.core.calibration.acceleration import FixedPoint
from sklirt.core.calibration.cycles import Problem
from sklirt.core.calibration.design import Design, Group, Role, starting_groups
from sklirt.core.rows import Rows
from sklirt.core.threads import own_threads
from sklirt.estimators import calibrator_settings as settings
from sklirt.estimators.base import Learned, ResponseEstimator
from sklirt.estimators.distributions import frozen_normal
from sklirt.estimators.progress import iterating, warn_unconverged
from sklirt.items.bank import ItemBank
from sklirt.items.curves import Layout
from sklirt.items.parameters import Parameters, join, to_curves
from sklirt.limits import MAX_SUMMARY_PARAMETERS
from sklirt.responses.base import Responses
from sklirt.responses.categories import learn_categories, warn_of_stray_zeros
from sklirt.responses.cells import Missing
from sklirt.responses.coding import Coding
from sklirt.responses.columns import check_missing_codes, column_names
from sklirt.responses.sparse import SparseResponses


class ItemCalibrator(ResponseEstimator):
    """Learn item parameters by marginal maximum likelihood or the Bayes mode.

    Parameters
    ----------
    model : str or mapping from column to str, default="auto"
        "rasch" (slopes 1, free variance), "1pl" (one common slope), "2pl", "3pl", "4pl", "graded",
        "pcm" or "gpcm". "auto", and any column that a mapping leaves out, is 2PL for two
        categories and graded for more.
    categories : range, or mapping from column to range, optional
        The codes of the items, as ``range(1, 6)`` or ``(1, 5)``. By default they are learned.
    anchors : ItemBank with names, or mapping from column to a one-item bank, optional
        Items that stay fixed and set the scale. The population's mean and sd are then learned.
    item_prior : "weak" or None, default="weak"
        None is plain maximum likelihood.
    tol : float, default=1e-4
        Stop when no parameter seems further than this from its final value; the distance is
        relative for parameters above 1.
    max_iter : int, default=2000
        The most EM cycles.
    missing_values : number, str or a list of them, default=nan
        Codes that mean not answered, beside NaN. Sparse X needs "unstored".
    verbose : bool, default=False
        Show a progress bar. Needs tqdm.

    Attributes
    ----------
    items_ : ItemBank
        One item a column.
    distribution_ : frozen scipy.stats.norm
        The population.
    log_likelihood_ : float
        The total marginal log-likelihood, without priors.
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> from sklirt import ItemCalibrator
    >>> from sklirt.datasets import load_lsat7
    >>> calibrator = ItemCalibrator(item_prior=None).fit(load_lsat7().data)
    >>> calibrator.items_.to_frame()["a"].round(1).tolist()
    [1.0, 1.1, 1.7, 0.8, 0.7]
    """

    def __init__(
        self,
        model: Any = "auto",
        *,
        categories: Any = None,
        anchors: Any = None,
        item_prior: str | None = "weak",
        tol: float = 1e-4,
        max_iter: int = 2000,
        missing_values: Any = np.nan,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.categories = categories
        self.anchors = anchors
        self.item_prior = item_prior
        self.tol = tol
        self.max_iter = max_iter
        self.missing_values = missing_values
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the items.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)
            Whole-number codes, with NaN where not answered.
        y : ignored
        sample_weight : array-like of shape (n_persons,), optional
            How many times each row counts.
        """
        check_choice(self.item_prior, "item_prior", ("weak", None))
        check_non_negative(self.tol, "tol")
        check_count(self.max_iter, "max_iter")
        responses = self._start_fit(X, sample_weight, Missing.parse(self.missing_values))
        anchored, anchors = settings.find_anchors(responses, self.anchors)
        declared = settings.declared_ranges(responses, self.categories, anchored, anchors)
        first, last, highest = learn_categories(responses, declared, self._missing)
        check_missing_codes(self._missing, first, last, responses)
        if isinstance(responses, SparseResponses) and responses.stores_only_ones():
            raise ValueError(
                "Sparse X stores only ones, as csr_array(dense) does: it drops the wrong answers. "
                "Pass the dense table, or build X with responses_from_long, which stores zeros."
            )
        layout = Layout(last - first + 1)
        self._models = settings.column_models(responses, self.model, layout.n_categories, anchored)

        with iterating(self.verbose, "Calibrating") as tick:
            rows = fit.answering(responses.rows(Coding(first, layout, self._missing)))
            counts = fit.count_categories(rows)
            if not counts.any():
                raise ValueError("X holds no responses to learn the items from.")
            if anchors is not None and not counts[np.isin(layout.item, anchored)].any():
                raise ValueError("Nobody answered an anchor, so the anchors can't set the scale.")
            warn_of_stray_zeros(responses, layout, counts, declared)
            problem = self._problem(rows, layout, counts, anchors)
            self._refuse_reversed(responses, problem, counts)
            found = fit.calibrate(problem, self.tol, self.max_iter, tick)
            items = self._bank(
                problem.design, found.vector, first, anchors, column_names(responses)
            )
            self._adopt_items(responses, items, Learned(highest, problem.design.n_own_parameters()))
            self._n_parameters = int(problem.design.free().sum())
            self.n_iter_, self.converged_ = found.n_cycles, self._has_converged(problem, found)
            self.distribution_ = frozen_normal(*found.vector[-3:-1].tolist())
            posterior = self._posterior
            (total,) = rows.total(
                lambda block: (block.row_weights @ posterior.log_marginal(block),)
            )
        self.log_likelihood_ = float(total)
        return self

    def _problem(
        self,
        rows: Rows,
        layout: Layout,
        counts: Array,
        anchors: Parameters | None,
    ) -> Problem:
        groups = starting_groups(self._models, layout, counts)
        if anchors is not None:
            columns = np.flatnonzero(self._models == settings.ANCHOR)
            groups += [Group(columns[at], x, Role.ANCHOR) for at, x in to_curves(anchors).families]
        return Problem(rows, Design(groups, layout), bool(self.item_prior), counts)

    def _refuse_reversed(self, responses: Responses, problem: Problem, counts: Array) -> None:
        against = fit.reversed_items(problem.rows, problem.design, counts)
        if len(against):
            listed = ", ".join(responses.column(int(at)) for at in against[:10])
            raise ValueError(
                f"{listed}: clearly reversed against the other items, which model "
                f"{str(self._models[against[0]])!r} can't fit with equal slopes. Reverse the "
                "codes, or use a model with free slopes."
            )

    def _has_converged(self, problem: Problem, found: FixedPoint) -> bool:
        unbounded = fit.unbounded_items(problem.design, found.vector)
        if len(unbounded):
            name = self.items_.names[unbounded[0]] if self.items_.names else int(unbounded[0])
            warn_unconverged(
                f"The slope of item {name!r} has no finite estimate, and stopped at its limit "
                f"({len(unbounded)} such in all). Use item_prior='weak', or drop duplicated items."
            )
        elif not found.converged:
            warn_unconverged(
                f"Calibration did not converge in {found.n_cycles} cycles. Raise max_iter, or use "
                + ("a simpler model." if self.item_prior else "item_prior='weak'.")
            )
        return found.converged and not len(unbounded)

    def _bank(
        self, design: Design, vector: Array, first: Array, anchors: Parameters | None, names: Any
    ) -> ItemBank:
        items = reporting.item_parameters(design, vector, first)
        if anchors is not None:  # they keep their own digits and scaling constant
            fixed = self._models == settings.ANCHOR
            at = np.where(fixed, len(fixed) + fixed.cumsum() - 1, np.arange(len(fixed)))
            items = join([items, anchors]).take(at)
        return ItemBank(items, names)

    def _fitted_problem(self, rows: Rows) -> tuple[Problem, Array, Parameters | None]:
        items, layout, rows = self.items_._parameters, self._curves.layout, fit.answering(rows)
        counts = fit.count_categories(rows)
        counts[items.a[layout.item] == 0] = 0  # items that nobody answered in fit stay flat
        fixed = np.flatnonzero(self._models == settings.ANCHOR)
        anchors = items.take(fixed) if len(fixed) else None
        problem = self._problem(rows, layout, counts, anchors)
        vector = reporting.to_vector(problem.design, items, *self.distribution_.args)
        return problem, np.clip(vector, *problem.limits), anchors

    def _items_with_weights(
        self, rows: Rows, grid: Array, weights: Array, alpha: Array, verbose: bool
    ) -> tuple[ItemBank, bool]:
        """Carry on from this fit, now with a discrete population that is learned too."""
        problem, start, anchors = self._fitted_problem(rows)
        with iterating(verbose, "Learning items and weights") as tick:
            found = fit.calibrate_with_weights(
                problem, start, grid, weights, alpha, self.tol, self.max_iter, tick
            )
        first, names = self.items_._parameters.first_category, self.items_.names
        items = self._bank(problem.design, found.vector, first, anchors, names)
        return items, self._has_converged(problem, found)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion on X. Lower is better."""
        total, _, _ = self._total_log_likelihood(self._read(X, sample_weight))
        return 2 * self._n_parameters - 2 * total

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion on X; rows with no answer don't count."""
        total, _, n_persons = self._total_log_likelihood(self._read(X, sample_weight))
        return float(np.log(n_persons) * self._n_parameters - 2 * total)

    def summary(self, X: Any, sample_weight: Any = None) -> pd.DataFrame:
        """The item table with standard errors, from the observed information.

        Parameters
        ----------
        X, sample_weight
            Those that were passed to :meth:`fit`.

        Returns
        -------
        table : DataFrame
            ``items_.to_frame()`` and ``a_se``, ``b_se``, .... An error is NaN for a parameter that
            is fixed, on a limit or not identified.
        """
        responses = self._read(X, sample_weight)
        if self._n_parameters > MAX_SUMMARY_PARAMETERS:
            raise ValueError(
                f"Standard errors of {self._n_parameters:,} parameters are past the limit of "
                f"{MAX_SUMMARY_PARAMETERS:,}. items_.to_frame() gives the estimates."
            )
        with own_threads():
            problem, vector, _ = self._fitted_problem(responses.rows(self._coding))
            a, c, d, *b = reporting.standard_errors(problem, vector).T
        table = self.items_.to_frame()
        logistic = (table["model"] == "logistic").to_numpy()
        errors = {"a": a, "b": np.where(logistic, b[0], np.nan), "c": c, "d": d}
        errors |= {f"b{k}": np.where(logistic, np.nan, se) for k, se in enumerate(b, start=1)}
        return table.assign(**{f"{name}_se": se for name, se in errors.items() if name in table})
