"""Person scores with standard errors."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.frozen import FrozenEstimator

from sklirt.arrays import Array, as_generator, check_choice, check_count
from sklirt.core.blocks import Block
from sklirt.core.information import information_share, informative_bounds, informative_region
from sklirt.core.posterior import Posterior
from sklirt.core.priors import DiscretePrior
from sklirt.core.sampling import draw_theta
from sklirt.core.scoring import METHODS, STATUSES, Scoring, scoring_for
from sklirt.core.sum_scores import sum_score_moments
from sklirt.estimators.base import ResponseEstimator
from sklirt.estimators.distributions import STANDARD_NORMAL, to_prior
from sklirt.estimators.nested import innermost, resolve_items, shared_missing_values
from sklirt.estimators.scorer_prior import fit_prior, is_estimator, items_under_frozen_prior
from sklirt.limits import check_output_size
from sklirt.responses.base import Responses
from sklirt.responses.cells import Missing

# Plausible values are spread evenly within a grid cell, which adds step² / 12 to their variance.
_DRAW_FINENESS = 4.0


class ThetaScorer(TransformerMixin, ResponseEstimator):
    """Score persons: θ and its standard error.

    Parameters
    ----------
    items : ItemBank, ItemCalibrator or None, default=None
        Known items, or how to learn them. None takes the prior's items if the prior is an
        estimator, and otherwise is ``ItemCalibrator()``.
    method : {"eap", "map", "mle", "wle"}, default="eap"
        The posterior mean, or the global maximum of the posterior, the likelihood, or the
        likelihood times the square root of the information.
    prior : optional
        A frozen scipy.stats distribution, a :class:`LatentDistribution`, a distribution estimator
        (frozen or not), or a search over one. None is N(0, 1), or with learned items the
        calibration's own normal.
    return_se : bool, default=True
        Whether `transform` gives ``theta_se`` beside ``theta``.
    bounds : "auto", (low, high) or None, default="auto"
        Confines the MLE, and caps its standard error at the width. "auto" is the range where the
        bank is informative. None gives perfect and zero rows ±inf.
    missing_values : number, str or a list of them, default=nan
        Codes that mean not answered, beside NaN. Sparse X needs "unstored".

    Attributes
    ----------
    items_ : ItemBank
    prior_ : object
        The prior; fitted, if it is an estimator.
    distribution_ : frozen scipy.stats distribution or LatentDistribution
        The population. Under a group prior, the pooled one.
    bounds_ : (float, float)

    Examples
    --------
    >>> from sklirt import ItemBank, ThetaScorer
    >>> items = ItemBank.logistic(a=[1, 2], b=[0, 2])
    >>> ThetaScorer(items, method="mle").fit_transform([[1, 0]]).round(2).tolist()
    [[1.05, 1.25]]
    """

    def __init__(
        self,
        items: Any = None,
        *,
        method: str = "eap",
        prior: Any = None,
        return_se: bool = True,
        bounds: Any = "auto",
        missing_values: Any = np.nan,
    ) -> None:
        self.items = items
        self.method = method
        self.prior = prior
        self.return_se = return_se
        self.bounds = bounds
        self.missing_values = missing_values

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Match the columns to the items, and learn whatever isn't given.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)
            Whole-number codes, with NaN where not answered.
        y : ignored
        sample_weight : array-like of shape (n_persons,), optional
            How many times each row counts in learning the items and the prior.
        """
        self._fit(X, sample_weight, check_codes=True)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """:meth:`fit`, then :meth:`transform`."""
        self._fit(X, sample_weight, check_codes=False)  # scoring checks them
        return self._scores(X)

    def _fit(self, X: Any, sample_weight: Any, check_codes: bool) -> None:
        check_choice(self.method, "method", METHODS)
        if not isinstance(self.return_se, bool | np.bool_):
            raise ValueError(f"return_se must be True or False; got {self.return_se!r}.")
        bounds = _check_bounds(self.bounds)
        learns_prior = is_estimator(self.prior)
        missing_values = shared_missing_values(self.missing_values, self.items)
        inner = innermost(self.prior) if learns_prior else None
        if inner is not None:
            missing_values = shared_missing_values(missing_values, inner)
            missing_values = shared_missing_values(missing_values, inner.items)
        elif self.prior is not None:
            to_prior(self.prior, "prior")
        group_column = getattr(inner, "group_column", None)
        responses = self._start_fit(X, sample_weight, Missing.parse(missing_values), group_column)
        _refuse_posteriors(responses)

        if learns_prior:
            self.prior_, fitted = fit_prior(
                self.prior, self.items, X, sample_weight, missing_values
            )
            bank = fitted.items_
            if isinstance(self.prior, FrozenEstimator):
                bank = items_under_frozen_prior(self.items, bank)
            learned = fitted._learned if bank is fitted.items_ else None
            self._groups, distribution = fitted._groups, fitted.distribution_
        else:
            items = resolve_items(self.items, X, sample_weight, missing_values)
            bank, learned, distribution = items.bank, items.learned, self.prior
            if distribution is None:
                calibrator = items.calibrator
                distribution = calibrator.distribution_ if calibrator else _standard_normal(bank)
            elif items.calibrator is not None:
                _check_same_scale(distribution, items.calibrator.distribution_)
            self.prior_ = distribution
        self._adopt_items(responses, bank, learned)
        if check_codes:
            responses.total(self._coding, lambda block: ())
        self.distribution_ = distribution
        pooled = float(self._prior.mean[-1]), float(self._prior.sd[-1])
        self.bounds_ = bounds or informative_bounds(bank._curves, *pooled)

    @property
    def _scoring(self) -> Scoring:
        def make() -> Scoring:
            check_choice(self.method, "method", METHODS)
            return scoring_for(self._curves, self._prior, self.method, self.bounds_)

        return self._derived.get(("scoring", self.method), make)

    def transform(self, X: Any) -> Array:
        """Score each row on its own.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)

        Returns
        -------
        scores : ndarray of shape (n_persons, 2)
            ``theta`` and, if `return_se`, ``theta_se``.
        """
        return self._scores(X)

    def _scores(self, X: Any) -> Array:
        responses, scoring, width = self._read(X), self._scoring, 1 + bool(self.return_se)
        responses.block_rows = scoring.block_rows
        return responses.stack(self._coding, lambda block: scoring(block)[:width], width)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """``theta`` and, if `return_se`, ``theta_se``."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # checks the names
        return np.array(["theta", "theta_se"][: 1 + bool(self.return_se)], dtype=object)

    def report(self, X: Any) -> pd.DataFrame:
        """The scores, with what they rest on.

        Returns
        -------
        table : DataFrame on X's index
            ``theta``, ``theta_se``, ``n_answered``, and ``status``: "ok", "at_bound" or
            "no_responses".
        """
        responses, scoring = self._read(X), self._scoring
        responses.block_rows = scoring.block_rows
        return responses.frame(
            self._coding, lambda block: np.vstack([scoring(block), block.n_answered()]), 4, _report
        )

    def plausible_values(self, X: Any, n_draws: int = 5, random_state: Any = None) -> Array:
        """Draw θ from each row's posterior, whatever the `method`.

        Returns
        -------
        draws : ndarray of shape (n_persons, n_draws)
        """
        responses = self._read(X).in_memory("plausible_values")
        check_output_size("The draws", responses.shape[0], check_count(n_draws, "n_draws"))
        posterior = self._derived.get(
            "fine posterior", lambda: Posterior.under(self._prior, self._curves, _DRAW_FINENESS)
        )
        seed = int(as_generator(random_state).integers(2**63))
        continuous = not isinstance(self._prior, DiscretePrior)

        def draw(block: Block) -> Array:
            # One stream, entered at the block's first row: the draws don't depend on the blocks.
            stream = np.random.PCG64(seed).advance(block.start * n_draws)
            uniforms = np.random.Generator(stream).random((block.n_rows, n_draws))
            return draw_theta(posterior, block, uniforms.T, continuous)

        return responses.stack(self._coding, draw, n_draws)

    def expected_responses(self, X: Any) -> Array:
        """Each row's expected response to every item, answered or not, over its posterior.

        Returns
        -------
        expected : ndarray of shape (n_persons, n_items)
            In the items' own codes; for 0/1 items, the probability of a right answer.
        """
        responses, posterior = self._read(X), self._posterior
        first = self._columns._parameters.first_category[:, None]
        table = self._derived.get(
            "expected", lambda: self._curves.expected_score(posterior.points) + first
        )
        return responses.stack(
            self._coding, lambda block: (posterior.probabilities(block).T @ table.T).T, len(table)
        )

    def sum_score_table(self) -> pd.DataFrame:
        """The EAP score for each sum of the raw codes, over the items that `fit` saw.

        Returns
        -------
        table : DataFrame indexed by sum score
            ``theta`` and ``theta_se``, for persons who answered every item.
        """
        self._check_fitted()
        points, log_weights = self._prior.rule(self._curves)
        theta, se = sum_score_moments(self._curves, points, log_weights[-1])
        lowest = int(self._columns._parameters.first_category.sum())
        index = pd.RangeIndex(lowest, lowest + len(theta), name="sum_score")
        return pd.DataFrame({"theta": theta, "theta_se": se}, index=index)


def check_scorer(scorer: Any) -> ThetaScorer:
    if not isinstance(scorer, ThetaScorer):
        raise TypeError(
            f"This takes a fitted ThetaScorer; got {type(scorer).__name__}. From a Pipeline pass "
            "that step, and from a search its best_estimator_."
        )
    scorer._check_fitted()
    return scorer


def _report(values: Array, index: pd.Index | None) -> pd.DataFrame:
    theta, se, status, n_answered = values.T
    columns = {"theta": theta, "theta_se": se, "n_answered": n_answered.astype(np.int64)}
    words = pd.Index(STATUSES).take(status.astype(np.intp)).array
    return pd.DataFrame(columns | {"status": words}, index=index)


def _check_bounds(bounds: Any) -> tuple[float, float] | None:
    if bounds is None:
        return -np.inf, np.inf
    if isinstance(bounds, str) and bounds == "auto":
        return None
    pair = list(bounds) if isinstance(bounds, tuple | list | np.ndarray) else []
    if len(pair) != 2 or not all(isinstance(x, Real) for x in pair) or not pair[0] < pair[1]:
        raise ValueError(f"bounds must be 'auto', None or (low, high), low first; got {bounds!r}.")
    return float(pair[0]), float(pair[1])


def _standard_normal(bank: Any) -> Any:
    if information_share(bank._curves, -4, 4) < 0.25:
        centre, spread = informative_region(bank._curves)
        raise ValueError(
            f"The default prior is N(0, 1), but these items are informative around {centre:.3g}. "
            f"Pass the population's own, such as prior=stats.norm({centre:.3g}, {spread:.2g}), or "
            "learn it with prior=LatentDistributionEstimator()."
        )
    return STANDARD_NORMAL


def _check_same_scale(prior: Any, population: Any) -> None:
    if abs(prior.mean() - population.mean()) > 10 * population.std():
        raise ValueError(
            f"The prior's mean is {prior.mean():.3g}, but the items were learned on a scale where "
            f"the persons' is {population.mean():.3g}. A prior doesn't set the scale: rescale the "
            "scores, as in 50 + 10 * theta, or give the calibrator anchors."
        )


def _refuse_posteriors(responses: Responses) -> None:
    source = responses.source
    if isinstance(source, np.ndarray | pd.DataFrame):
        head = source[:5] if isinstance(source, np.ndarray) else source.iloc[:5].to_numpy()
        if (
            head.dtype.kind == "f"
            and (head != head.round()).any()
            and np.allclose(head.sum(axis=1), 1)
        ):
            raise ValueError(
                "X holds posterior probabilities, not responses, as after a distribution estimator "
                "in a Pipeline. Write ThetaScorer(prior=LatentDistributionEstimator()) instead."
            )
