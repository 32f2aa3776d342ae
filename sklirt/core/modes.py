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

_STEP = 0.35  # in widths of a bend
_GROWTH = 0.08
_STEP_TOLERANCE = 1e-4
_LOG_INFORMATION_TOLERANCE = 4e-5
_TIE = 1e-9
_TINY = 1e-300
_ZOOM_ANSWERS = 200_000


class Modes(NamedTuple):
    theta: Array
    information: Array
    at_end: Array


class _Peaks(NamedTuple):
    """Local maxima. One that isn't `sure` has its node's height, and an `error` to match."""

    row: Array
    window: Array
    theta: Array
    height: Array
    log_information: Array
    error: Array
    sure: Array


class ModeFinder:
    """Maximises log L, plus the log prior if given, plus ½ log I if `weighted`, over a region."""

    def __init__(
        self, curves: Curves, region: Region, prior: Prior | None = None, weighted: bool = False
    ) -> None:
        self._curves, self._prior, self._weighted = curves, prior, weighted
        self._low, self._high = region.low, region.high
        places = np.append(curves.bends.place, region.places)
        steps = np.append(_STEP * curves.bends.width, region.steps)
        corners = around(places, steps, _GROWTH, region.low, region.high)
        self._nodes = nodes = place_nodes(*corners, spare=REACH + 1)
        windows = np.lib.stride_tricks.sliding_window_view(nodes.points, len(OFFSETS)).T
        self._window_nodes = np.arange(windows.shape[1]) + REACH + OFFSETS[:, None]
        self._node_polynomials = stencil.coefficients(windows)

        # The region's two ends follow the nodes.
        self._points = points = np.append(nodes.points, [region.low, region.high])
        self.n_points = len(points)
        log_p, self._information = curves.log_probability_and_information(points)
        # A ramp as steep as the rounding noise keeps plateaus from sprouting peaks, and lets an
        # end win against the plateau that leads to it.
        noise = 1e-13 - 1e-15 * log_p.sum(axis=0)
        self._ramp = np.append(noise[:-2].cumsum(), -noise[-2:])
        offset = -self._ramp
        self._by_group = prior is not None and len(prior.mean) > 1
        if prior is not None and not self._by_group:
            offset = offset + prior.log_density(points[None], np.zeros(1, dtype=int))[0]
        self._table = Table(curves, points, log_p, offset)

    def __call__(self, block: Block) -> Modes:
        values, information = self._on_grid(block)
        peaks = self._peaks(values, information)
        upper = values[-1] > values[-2] + _TIE
        best_end = np.maximum(values[-2], values[-1])
        # Most rows have one sure peak that stands above both ends. The rest need a contest.
        alone = np.bincount(peaks.row, minlength=block.n_rows) == 1
        wins = peaks.sure & self._inside(peaks.theta) & alone[peaks.row]
        wins &= peaks.height - 4 * peaks.error > best_end[peaks.row] + _TIE
        rest = np.flatnonzero(~wins)
        if len(rest):
            some = _Peaks(*(field[rest] for field in peaks))
            wins[rest] = self._contest(block, some, best_end)
            peaks.theta[rest], peaks.log_information[rest] = some.theta, some.log_information

        modes = Modes(
            np.array([self._low, self._high]).take(upper),
            np.where(upper, information[-1], information[-2]),
            np.ones(block.n_rows, dtype=bool),
        )
        winners = np.flatnonzero(wins)
        rows = peaks.row[winners]
        modes.theta[rows], modes.at_end[rows] = peaks.theta[winners], False
        modes.information[rows] = np.exp(peaks.log_information[winners])
        return modes

    def _inside(self, theta: Array) -> Array:
        return (theta > self._low) & (theta < self._high)

    def _peaks(self, values: Array, information: Array) -> _Peaks:
        n_rows = values.shape[1]
        rising = values[REACH : -REACH - 1] > values[REACH - 1 : -REACH - 2]
        cells = np.flatnonzero(rising[:-1] > rising[1:])
        window = cells // n_rows
        row = cells - window * n_rows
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
        height = near[REACH] + self._ramp[REACH:][window] + peak.height * sure
        if not sure.all():
            lost = np.flatnonzero(~sure)
            # A concave peak rises above its node by less than the node stands above a neighbour.
            lower = np.minimum(near[REACH - 1, lost], near[REACH + 1, lost])
            peak.error[lost] = near[REACH, lost] - lower
            lost = lost[peak.doubt[lost] > 0.1]
            theta[lost] = self._nodes.points[window[lost] + REACH]
        return _Peaks(row, window, theta, height, log_information, peak.error, sure)

    def _contest(self, block: Block, peaks: _Peaks, best_end: Array) -> Array:
        """Which peaks are their rows' highest. Those that it measures again are updated."""
        rows, row = np.unique(peaks.row, return_inverse=True)
        theta, height, sure, best_end = peaks.theta, peaks.height, peaks.sure, best_end[rows]
        inside = self._inside(theta)
        best = _row_maxima(best_end, row, np.where(inside, height, -np.inf))
        near_best = best - _TIE - 4 * np.bincount(row, peaks.error * sure)
        contends = (height + peaks.error * ~sure > near_best[row]) & (inside | ~sure)
        rivals = np.bincount(row, contends) + (best_end > near_best)
        again = np.flatnonzero(contends & (~sure | (rivals[row] > 1)))
        if len(again):
            step = self._nodes.steps[peaks.window[again] + REACH] / 4
            found = self._zoom(block, peaks.row[again], theta[again], step)
            theta[again], height[again], peaks.log_information[again] = found
            contends &= self._inside(theta)
            best = _row_maxima(best_end, row, np.where(contends, height, -np.inf))
        highest = np.flatnonzero(
            contends & (height >= best[row] - _TIE) & (best > best_end + _TIE)[row]
        )
        # Peaks come in rising order, so each row's first is its lowest θ.
        wins = np.zeros(len(row), dtype=bool)
        wins[highest[np.unique(row[highest], return_index=True)[1]]] = True
        return wins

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
            points = theta[place]
            terms = np.empty((2, *points.shape))
            for at, family, log_p in self._curves.at_answers(item, points):
                terms[0, at] = log_p[category[at], np.arange(len(at))]
                terms[1, at] = family.information(points[at], log_p)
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
