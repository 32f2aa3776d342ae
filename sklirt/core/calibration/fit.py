"""Calibration from start to end."""

from collections.abc import Callable
from copy import copy

import numpy as np
from scipy.special import xlogy

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.calibration.acceleration import FixedPoint, find_fixed_point
from sklirt.core.calibration.cycles import DiscreteCycle, Grid, NormalCycle, Problem
from sklirt.core.calibration.design import MEAN, SHARED_SLOPE, Design, Group, Role
from sklirt.core.calibration.item_priors import MAX_SLOPE
from sklirt.core.calibration.item_step import derivatives
from sklirt.core.normal_fit import fit_normal
from sklirt.core.rows import Rows
from sklirt.items.curves import Curves

Tick = Callable[[], object]


def answering(rows: Rows) -> Rows:
    """Empty rows at weight 0. They say nothing, but would count when the scale is standardised."""

    def reweigh(block: Block) -> Block:
        block = copy(block)
        block.weights = block.row_weights * (block.n_answered() > 0)
        return block

    return rows.derive(reweigh, 8)


def count_categories(rows: Rows) -> Array:
    """The weight in each category."""

    def statistics(block: Block) -> tuple[Array, ...]:
        indicators, weights = block.indicators(), block.row_weights
        # Counts of rows are exact, where sums of weights can leave rounding in an empty category.
        return (indicators.tally(np.array([weights, weights > 0])),)

    (counts,) = rows.total(statistics)
    return np.where(counts[:, 1] > 0, np.maximum(counts[:, 0], 1e-300), 0.0)


def starting_vector(rows: Rows, design: Design) -> Array:
    link = np.array([0.0, 1.0, 1.0])
    if design.free_link[MEAN]:
        anchors_alone = [
            (items, family if role is Role.ANCHOR else family.rescaled(0.0, 0.0))
            for items, family, role in design.groups
        ]
        link[:2] = fit_normal(rows, Curves(anchors_alone, design.layout))
    return design.pack([group.family.parameters for group in design.groups], link)


def calibrate(problem: Problem, tol: float, max_iter: int, tick: Tick) -> FixedPoint:
    """Items under a normal population, with the scale pointing the way that most of them do."""
    design, cycle = problem.design, NormalCycle(problem, tick)

    def run(start: Array, n_cycles: int) -> FixedPoint:
        return find_fixed_point(cycle, problem.repair, start, problem.scale, tol, n_cycles)

    found = run(starting_vector(problem.rows, design), max_iter)
    if _points_backwards(design, found.vector):
        mirrored = design.rescaled(found.vector, 0.0, -1.0)
        if found.n_cycles == max_iter:
            return FixedPoint(mirrored, max_iter, False)
        # The priors aren't symmetric, so the mirror image is near the answer but not at it.
        again = run(mirrored, max_iter - found.n_cycles)
        found = again._replace(n_cycles=found.n_cycles + again.n_cycles)
    return found


def _points_backwards(design: Design, vector: Array) -> bool:
    if design.free_link.any():
        return False
    slopes = design.curves(vector).slopes
    signs = np.sign(slopes[slopes != 0])
    return bool(signs.sum() < 0 or (signs.sum() == 0 and signs[:1].sum() < 0))


def unbounded_items(design: Design, vector: Array) -> Array:
    """The learned items whose slopes ran to the limit."""
    steep = np.abs(design.curves(vector).slopes) > 0.99 * MAX_SLOPE
    for group in design.groups:
        steep[group.items] &= group.role is Role.FREE
    return np.flatnonzero(steep)


def reversed_items(rows: Rows, design: Design, counts: Array) -> Array:
    """The equal-slope items whose own slope, when set free, is clearly negative."""
    tied = [group.items for group in design.groups if group.role in SHARED_SLOPE]
    if not tied:
        return np.empty(0, dtype=int)
    layout = design.layout
    freed = [
        Group(items, family, Role.FREE if role in SHARED_SLOPE else role)
        for items, family, role in design.groups
    ]
    problem = Problem(rows, Design(freed, layout), True, counts)
    curves = problem.design.curves(calibrate(problem, 0.03, 40, lambda: None).vector)
    grid = Grid(rows)
    grid.update(curves)
    nodes, expected, _, log_likelihood = problem.expect(curves, grid.rule, grid.basis)
    # Pure noise has a direction too, which gains about one unit of log-likelihood an item.
    n_answers = np.add.reduceat(counts, layout.starts)
    shares = counts / np.maximum(n_answers, 1e-300)[layout.item]
    if log_likelihood - xlogy(counts, shares).sum() < 2 * layout.n_items + 10:
        return np.empty(0, dtype=int)
    precision, location = np.zeros((2, layout.n_items))
    for items, family in curves.families:
        information = derivatives(family, nodes, expected[layout.rows(items)]).information
        ridge = 1e-9 * np.eye(information.shape[1])
        precision[items] = 1 / np.linalg.inv(information + ridge)[:, 0, 0]
        location[items] = family.slope**2 * information[:, 1, 1] / n_answers.max()
    # Those precisions take θ as known. The other items know it only to their reliability.
    reliability = 1 - 1 / (1 + np.maximum(location.sum() - location, 0))
    clear = (curves.slopes < -0.2) & (curves.slopes**2 * precision * reliability > 3.5**2)
    return np.intersect1d(np.flatnonzero(clear), np.concatenate(tied))


def calibrate_with_weights(
    problem: Problem,
    start: Array,
    grid: Array,
    weights: Array,
    alpha: Array,
    tol: float,
    max_iter: int,
    tick: Tick,
) -> FixedPoint:
    """Items and a discrete population in one EM. `grid` is on θ; the result holds the items."""
    cycle = DiscreteCycle(problem, grid, alpha, tick)
    vector = np.append(start, cycle.root_weights(weights))
    found = find_fixed_point(cycle, cycle.repair, vector, cycle.scale, tol, max_iter)
    return found._replace(vector=cycle.split(found.vector)[0])
