"""Global maxima of likelihoods and posteriors.

One matrix product gives every row's curve on a grid that resolves the steepest item, so no local
maximum is missed. A polynomial through each one's neighbours gives its place, its height and the
information there. The few whose error bound is too large, or that nearly tie, are measured again
on finer stencils of their own.
"""

from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core import stencil
from sklirt.core.blocks import Block, Table
from sklirt.core.priors import Prior, Region
from sklirt.core.spacing import around, place_nodes
from sklirt.core.stencil import OFFSETS, REACH
from sklirt.items.curves import Curves

_STEP_TOLERANCE = 1e-4
_LOG_INFORMATION_TOLERANCE = 4e-5
_NEAR_TIE = 1e-3
_TIE = 1e-9
_TINY = 1e-300
_ZOOM_ANSWERS = 200_000


class Modes(NamedTuple):
    theta: Array
    information: Array
    at_end: Array


class ModeFinder:
    """Maximises log L, plus the log prior if given, plus ½ log I if `weighted`, over a region."""

    def __init__(
        self, curves: Curves, region: Region, prior: Prior | None = None, weighted: bool = False
    ) -> None:
        self._curves, self._prior, self._weighted = curves, prior, weighted
        self._low, self._high = region.low, region.high
        places = np.append(curves.bends.place, region.places)
        steps = np.append(0.35 * curves.bends.width, region.steps)
        corners = around(places, steps, 0.08, region.low, region.high)
        self._nodes = nodes = place_nodes(*corners, spare=REACH + 1)
        windows = np.lib.stride_tricks.sliding_window_view(nodes.points, len(OFFSETS)).T
        self._window_nodes = np.arange(windows.shape[1]) + REACH + OFFSETS[:, None]
        self._node_polynomials = stencil.coefficients(windows)

        # The region's two ends follow the nodes.
        self._points = points = np.append(nodes.points, [region.low, region.high])
        log_p, self._information = curves.log_probability_and_information(points)
        # A ramp as steep as the rounding noise keeps plateaus from sprouting peaks, and lets an
        # end win against the plateau that leads to it.
        noise = 1e-13 - 1e-15 * log_p.sum(axis=0)
        self._ramp = np.append(noise[:-2].cumsum(), -noise[-2:])
        offset = -self._ramp
        self._by_group = prior is not None and len(prior.mean) > 1
        if prior is not None and not self._by_group:
            offset = offset + prior.log_density(points[None], np.zeros(1, dtype=int))[0]
        self._table = Table(log_p, curves.layout, offset)

    def __call__(self, block: Block) -> Modes:
        values, information = self._on_grid(block)
        n_rows = block.n_rows
        rising = values[REACH : -REACH - 1] > values[REACH - 1 : -REACH - 2]
        cells = np.flatnonzero(rising[:-1] > rising[1:])
        window, row = np.divmod(cells, n_rows)
        cells = cells + (REACH + OFFSETS[:, None]) * n_rows
        near = values.take(cells)
        peak = stencil.peak(near)
        theta, _ = stencil.evaluate(self._node_polynomials.take(window, axis=1), peak.powers)
        if information.shape[1] == 1:
            logs = np.log(information[self._window_nodes, 0])
            polynomials = stencil.coefficients(logs).take(window, axis=1)
        else:
            polynomials = stencil.coefficients(np.log(information.take(cells)))
        log_information, error = stencil.evaluate(polynomials, peak.powers)

        sure = (peak.doubt < _STEP_TOLERANCE) & (error < _LOG_INFORMATION_TOLERANCE)
        at_node = near[REACH] + self._ramp[window + REACH]
        height = at_node + peak.height * sure
        best_end = np.maximum(values[-2], values[-1])
        inside = (theta > self._low) & (theta < self._high)
        best = _row_maxima(best_end, row, np.where(inside, height, -np.inf))
        # A concave peak rises above its node by less than the node stands above a neighbour.
        drop = near[REACH] - np.minimum(near[REACH - 1], near[REACH + 1])
        contends = np.where(sure, height, at_node + drop) > best[row] - _NEAR_TIE
        contends &= inside | ~sure
        rivals = np.bincount(row, contends, n_rows) + (best_end > best - _NEAR_TIE)
        again = np.flatnonzero(contends & (~sure | (rivals[row] > 1)))
        if len(again):
            node = window[again] + REACH
            start = np.where(peak.doubt[again] < 0.1, theta[again], self._nodes.points[node])
            found = self._zoom(block, row[again], start, self._nodes.steps[node] / 4)
            theta[again], height[again], log_information[again] = found
            contends &= (theta > self._low) & (theta < self._high)
            best = _row_maxima(best_end, row, np.where(contends, height, -np.inf))

        upper = values[-1] > values[-2] + _TIE
        at_end = best_end >= best - _TIE
        modes = Modes(
            np.where(upper, self._high, self._low),
            np.where(upper, information[-1], information[-2]),
            at_end,
        )
        # Peaks come in rising order and the last one written stays, so ties take the lowest θ.
        wins = np.flatnonzero(contends & (height >= best[row] - _TIE) & ~at_end[row])[::-1]
        modes.theta[row[wins]] = theta[wins]
        modes.information[row[wins]] = np.exp(log_information[wins])
        return modes

    def _on_grid(self, block: Block) -> tuple[Array, Array]:
        values = block.indicators().sum(self._table)
        information = block.sum_answered(self._information)
        information += _TINY
        if self._weighted:
            values += 0.5 * np.log(information)
        if self._by_group:
            assert self._prior is not None and block.groups is not None
            groups, member = np.unique(block.groups, return_inverse=True)
            points = np.broadcast_to(self._points, (len(groups), len(self._points)))
            values += self._prior.log_density(points, groups)[member].T
        return values, information

    def _exactly(self, block: Block, rows: Array, theta: Array) -> Array:
        """The objective and the log information, stacked, with a row of `theta` for each row."""
        sums = np.zeros((2, *theta.shape))
        length = max(1, _ZOOM_ANSWERS // block.layout.n_items)
        for start in range(0, len(rows), length):
            place, item, category = block.answers(rows[start : start + length])
            place += start
            terms = self._curves.at_answers(item, category, theta[place])
            firsts = np.flatnonzero(np.diff(place, prepend=-1))
            sums[:, place[firsts]] = np.add.reduceat(terms, firsts, axis=1)
        sums[1] = np.log(sums[1] + _TINY)
        if self._weighted:
            sums[0] += 0.5 * sums[1]
        if self._prior is not None:
            groups = np.zeros_like(rows) if block.groups is None else block.groups[rows]
            sums[0] += self._prior.log_density(theta, groups)
        return sums.transpose(0, 2, 1)

    def _zoom(self, block: Block, rows: Array, centre: Array, step: Array) -> Array:
        """Place, height and log information of peaks, from ever finer stencils around them."""
        found = np.empty((3, len(rows)))
        left, smallest = np.arange(len(rows)), 1e-7 * step
        for _ in range(40):
            values, logs = self._exactly(
                block, rows[left], centre[:, None] + step[:, None] * OFFSETS
            )
            top = values.max(axis=0)
            move = np.where(top > values[REACH] + stencil.FLAT, OFFSETS[values.argmax(axis=0)], 0)
            peak = stencil.peak(values)
            log_information, error = stencil.evaluate(stencil.coefficients(logs), peak.powers)
            sure = (peak.doubt < _STEP_TOLERANCE) & (error < _LOG_INFORMATION_TOLERANCE)
            sure &= move == 0
            found[:, left] = np.where(
                sure,
                [centre + step * peak.powers[1], values[REACH] + peak.height, log_information],
                [centre, values[REACH], logs[REACH]],
            )
            centre = centre + move * step
            step = np.where(np.abs(move) == REACH, step, step / 4)
            going = ~sure & (step > smallest[left])
            left, centre, step = left[going], centre[going], step[going]
            if not len(left):
                break
        return found


def _row_maxima(floor: Array, row: Array, heights: Array) -> Array:
    best = floor.copy()
    np.maximum.at(best, row, heights)
    return best
