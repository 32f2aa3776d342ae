"""What the displays share: axes, legends of plain text, and the range of θ."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sklirt.arrays import Array
from sklirt.estimators.base import ResponseEstimator
from sklirt.estimators.distributions import central_range
from sklirt.estimators.nested import innermost, is_search
from sklirt.extras import import_extra

# Users' names are shown as typed: a dollar sign starts no formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
# More curves than this are drawn alike, without a legend.
MOST_NAMED = 10


class Display:
    """After `plot`, `ax_` and `figure_` are the axes and figure drawn on."""

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if ax is None:
            _, ax = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        self._draw(ax)
        return self

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


def short(name: Any) -> str:
    text = str(name)
    return text if len(text) <= 30 else f"{text[:19]}…{text[-10:]}"


def legend(ax: Any, handles: Sequence[Any], names: Sequence[Any], **style: Any) -> None:
    # Names go in afterwards, as matplotlib drops those that start with an underscore.
    box = ax.legend(handles, ["x"] * len(handles), fontsize="small", **style)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=short(name), **PLAIN)


def many_lines(ax: Any, theta: Array, values: Array, color: str = "C0") -> Any:
    """Like lines, fainter the more there are. `values` is by line and point."""
    segments = np.stack(np.broadcast_arrays(theta, values), axis=-1)
    alpha = float(np.clip(3 / np.sqrt(len(values)), 0.03, 0.6))
    collections = import_extra("matplotlib.collections", "plot")
    lines = ax.add_collection(
        collections.LineCollection(segments, colors=color, alpha=alpha, lw=0.7)
    )
    ax.autoscale_view()
    return lines


def fitted(estimator: Any) -> ResponseEstimator:
    inner = estimator.best_estimator_ if is_search(estimator) else innermost(estimator)
    if not isinstance(inner, ResponseEstimator):
        raise TypeError(
            f"from_estimator takes a fitted sklirt estimator; got {type(inner).__name__}."
        )
    inner._check_fitted()
    return inner


def theta_range(estimator: ResponseEstimator) -> Array:
    low, high = central_range(estimator.distribution_)
    margin = 0.02 * (high - low) or 1.0
    return np.linspace(low - margin, high + margin, 301)
