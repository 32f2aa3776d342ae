"""A design's vector as item parameters on θ, with standard errors."""

import numpy as np

from sklirt.arrays import Array
from sklirt.core.calibration.cycles import Grid, Problem
from sklirt.core.calibration.design import COMMON, MEAN, SD, Design, Role
from sklirt.core.calibration.item_step import derivatives
from sklirt.items.parameters import Parameters, from_family, join

# A difficulty stands for an intercept only under a slope that isn't zero.
_SMALLEST_SLOPE = 1e-6


def item_parameters(design: Design, vector: Array, first_category: Array) -> Parameters:
    mean, sd = vector[-3:][[MEAN, SD]]
    parts = []
    for group, on_z in zip(design.groups, design.families(vector), strict=True):
        if group.is_learned:
            on_z.slope[np.abs(on_z.slope) < _SMALLEST_SLOPE] = _SMALLEST_SLOPE
        family = group.family if group.role is Role.ANCHOR else on_z.rescaled(-mean / sd, 1 / sd)
        if group.role is Role.UNIT_SLOPE:
            family.slope[:] = 1.0  # exactly, not to rounding
        parts.append(from_family(family, first_category[group.items]))
    return join(parts).take(np.argsort(np.concatenate([group.items for group in design.groups])))


def to_vector(design: Design, items: Parameters, mean: float, sd: float) -> Array:
    """The inverse of `item_parameters`."""
    link, parts = np.array([mean, sd, 1.0]), []
    for group in design.groups:
        some, family = items.take(group.items), group.family
        rows = [some.a * sd, *(some.a * (mean - some.b[:, : family.n_steps].T)), some.c, some.d]
        parts.append(np.array(rows[: len(family.parameters)]))
        if group.role is Role.COMMON_SLOPE:
            link[COMMON] = rows[0][0]
    return design.pack(parts, link)


def standard_errors(problem: Problem, vector: Array) -> Array:
    """By item: of a, c, d and then each b. NaN where a parameter is fixed or not identified.

    The observed information is the derivative of the marginal gradient, which the E step gives
    exactly (Fisher's identity). The priors' curvature counts, where there are priors.
    """
    design, grid = problem.design, Grid(problem.rows)
    grid.update(design.curves(vector))
    first = np.zeros(design.layout.n_items)

    def gradient_and_report(at: Array) -> tuple[Array, Array]:
        curves = design.curves(at)
        nodes, counts, _, _ = problem.expect(curves, grid.rule, grid.basis)
        nodes, counts = problem.with_imagined(nodes, counts)
        link = problem.prior.link_penalty(at[-3:], design.typical_link).gradient
        parts = []
        for group, (items, family) in zip(design.groups, curves.families, strict=True):
            part = derivatives(family, nodes, counts[design.layout.rows(items)]).gradient
            link += np.einsum("jp,jpl->l", part, design.link_jacobian(group))
            if group.is_learned:
                part += (
                    problem.prior.take(items).penalty(family, group.role is Role.FREE).gradient.T
                )
            parts.append(part.T)
        report = item_parameters(design, at, first)
        return design.pack(parts, link), np.column_stack([report.a, report.c, report.d, report.b])

    low, high = problem.limits
    free = np.flatnonzero(design.free() & (vector > low + 1e-5) & (vector < high - 1e-5))
    steps = 1e-7 * problem.scale(vector)
    gradient, report = gradient_and_report(vector)
    information, jacobian = np.empty((len(free), len(free))), np.empty((len(free), report.size))
    for row, entry in enumerate(free):
        nudged = vector.copy()
        nudged[entry] += steps[entry]
        new_gradient, new_report = gradient_and_report(nudged)
        information[row] = (gradient - new_gradient)[free] / steps[entry]
        jacobian[row] = np.nan_to_num(new_report - report).ravel() / steps[entry]

    unit = np.sqrt(np.abs(np.diag(information))) + 1e-150
    values, axes = np.linalg.eigh((information + information.T) / 2 / np.outer(unit, unit))
    loadings = (axes.T @ (jacobian / unit[:, None])) ** 2
    identified = values > 1e-6
    variance = (1 / values[identified]) @ loadings[identified]
    known = (variance > 0) & (loadings[~identified].sum(axis=0) <= 1e-4 * loadings.sum(axis=0))
    return np.where(known, np.sqrt(variance), np.nan).reshape(report.shape)
