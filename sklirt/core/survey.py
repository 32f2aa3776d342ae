"""One coarse look along the whole θ scale: what any row's log-likelihood can do, and where."""

from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.spacing import around, place_nodes
from sklirt.items.curves import Curves


class Survey(NamedTuple):
    """Bounds over all response patterns. Slopes hold between nodes, the rest at them."""

    nodes: Array
    steepest_rise: Array
    steepest_fall: Array
    curvature: Array
    information: Array

    def for_rows_of(self, n_answers: float, curves: Curves) -> "Survey":
        """Tighter bounds for rows with no more than `n_answers` answers."""
        if n_answers >= curves.layout.n_items:
            return self
        steepest = np.abs(curves.slopes) * (curves.layout.n_categories - 1)
        most = np.sort(steepest)[-int(n_answers) :]
        return self._replace(
            steepest_rise=np.minimum(self.steepest_rise, most.sum()),
            steepest_fall=np.minimum(self.steepest_fall, most.sum()),
            curvature=np.minimum(self.curvature, most @ most / 4),
        )

    def slopes_at(self, theta: Array) -> tuple[Array, Array]:
        middles = (self.nodes[1:] + self.nodes[:-1]) / 2
        return (
            np.interp(theta, middles, self.steepest_rise, right=0.0),
            np.interp(theta, middles, self.steepest_fall, left=0.0),
        )


def survey(curves: Curves) -> Survey:
    return curves.remember("survey", lambda: _survey(curves))


def _survey(curves: Curves) -> Survey:
    bends = curves.bends
    span = bends.span(10 + np.log(curves.layout.n_items))
    nodes = place_nodes(*around(bends.place, 0.6 * bends.width, 0.18, *span), spare=1).points
    gaps = np.diff(nodes)
    rise, fall = np.zeros((2, len(gaps)))
    curvature, information = np.zeros((2, len(nodes)))
    for _, family, log_p in curves.evaluate(nodes):
        slope = np.diff(log_p) / gaps
        rise += slope.max(axis=0).sum(axis=0)
        fall -= slope.min(axis=0).sum(axis=0)
        curvature[1:-1] -= np.diff(slope).min(axis=0).sum(axis=0)
        information += family.information(nodes, log_p).sum(axis=0)
    curvature[1:-1] /= (gaps[1:] + gaps[:-1]) / 2
    return Survey(nodes, rise, fall, np.maximum(curvature, 0), information)
