"""One EM cycle for items, under a normal population or a discrete one that is learned too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.calibration.acceleration import Cycle
from sklirt.core.calibration.design import MEAN, SD, SHARED_SLOPE, Design, Role
from sklirt.core.calibration.item_priors import ItemPrior
from sklirt.core.calibration.item_step import derivatives, expected_log_likelihood, improve
from sklirt.core.kernel import moments
from sklirt.core.posterior import Basis, Posterior, basis_for
from sklirt.core.priors import NormalPrior, Rule
from sklirt.core.rows import Rows
from sklirt.core.threads import map_in_order
from sklirt.items.curves import Curves, runs

# Errors average out over persons, so the grid can be coarser than for one person's score.
_FINENESS = 0.8
# Where the imaginary answers of empty categories stand. Two places keep the slope finite too.
_IMAGINED_NODES = np.array([-1.0, 1.0])


class Expectation(NamedTuple):
    """Expected counts by category and node, and by grid point."""

    nodes: Array
    counts: Array
    by_point: Array
    log_likelihood: float


class Problem:
    """Responses, a design and priors: the E and M steps that both populations share."""

    def __init__(
        self, rows: Rows, design: Design, weak_prior: bool, category_counts: Array
    ) -> None:
        self.rows, self.design = rows, design
        n_answers = np.add.reduceat(category_counts, design.layout.starts)
        self.prior = prior = ItemPrior.for_answers(n_answers, weak_prior)
        self._imagined = np.zeros((design.layout.size, 2))
        for group in design.groups:
            if group.is_learned:
                at = design.layout.rows(group.items)
                self._imagined[at[category_counts[at] == 0]] = prior.empty_count / 2
        self.limits = design.limits()

    def expect(self, curves: Curves, rule: Rule, basis: Basis) -> Expectation:
        posterior = Posterior(curves, *rule, basis)
        counts, by_point, log_likelihood = self.rows.total(posterior.expected_counts)
        mass = by_point if basis.to_points is None else by_point @ np.abs(basis.to_points)
        used = np.flatnonzero(mass > 1e-12 * mass.sum())
        span = slice(used[0], used[-1] + 1)
        return Expectation(basis.nodes[span], counts[:, span], by_point, log_likelihood)

    def with_imagined(self, nodes: Array, counts: Array) -> tuple[Array, Array]:
        if not self._imagined.any():
            return nodes, counts
        return np.append(nodes, _IMAGINED_NODES), np.hstack([counts, self._imagined])

    def log_prior(self, vector: Array, curves: Curves) -> float:
        design = self.design
        total = self.prior.link_penalty(vector[-3:], design.typical_link).value.sum()
        for group, (_, family) in zip(design.groups, curves.families, strict=True):
            if group.is_learned:
                prior = self.prior.take(group.items)
                total += prior.penalty(family, group.role is Role.FREE).value.sum()
        if self._imagined.any():
            total += (self._imagined * curves.log_probability(_IMAGINED_NODES)).sum()
        return float(total)

    def maximise(self, vector: Array, nodes: Array, counts: Array) -> Array:
        design = self.design
        nodes, counts = self.with_imagined(nodes, counts)
        if design.free_link.any():
            vector = self._improve_link(vector, nodes, counts)
        families = design.families(vector)

        def improve_run(task: tuple[int, slice]) -> None:
            (items, _, role), family, run = design.groups[task[0]], families[task[0]], task[1]
            some = counts[design.layout.rows(items[run])]
            free_slope = role is Role.FREE
            family.parameters[:, run] = improve(
                family.take(run), nodes, some, self.prior.take(items[run]), free_slope
            )

        tasks = [
            (at, run)
            for at, group in enumerate(design.groups)
            if group.is_learned
            for run in runs(len(group.items), group.family, len(nodes))
        ]
        if counts.size < 50_000:  # too little work to hand to threads
            list(map(improve_run, tasks))
        else:
            list(map_in_order(improve_run, tasks))
        return design.pack([family.parameters for family in families], vector[-3:])

    def _improve_link(self, vector: Array, nodes: Array, counts: Array) -> Array:
        design, free = self.design, self.design.free_link
        linked = [
            (at, counts[design.layout.rows(group.items)])
            for at, group in enumerate(design.groups)
            if group.role is Role.ANCHOR or group.role in SHARED_SLOPE
        ]

        def objective(trial: Array) -> float:
            families = design.families(trial)
            return self.prior.link_penalty(trial[-3:], design.typical_link).value.sum() + sum(
                expected_log_likelihood(families[at].log_probability(nodes), some).sum()
                for at, some in linked
            )

        families = design.families(vector)
        values, gradient, curvature = self.prior.link_penalty(vector[-3:], design.typical_link)
        value, information = values.sum(), np.diag(curvature + 1e-12)
        for at, some in linked:
            items = derivatives(families[at], nodes, some)
            jacobian = design.link_jacobian(design.groups[at])
            value += items.value.sum()
            gradient += np.einsum("jp,jpl->l", items.gradient, jacobian)
            information += (jacobian.swapaxes(1, 2) @ items.information @ jacobian).sum(axis=0)
        move = np.zeros_like(vector)
        move[-3:][free] = np.linalg.solve(information[np.ix_(free, free)], gradient[free])
        move /= max(1.0, 2 * np.abs(move[-3:] / vector[[-2, -2, -1]]).max())
        for halvings in range(20):
            trial = np.clip(vector + move / 2**halvings, *self.limits)
            if objective(trial) >= value - 1e-13 * abs(value):
                return trial
        return vector

    def repair(self, vector: Array, safe: Array) -> Array:
        # Stop short of a limit, from which scoring steps would be slow to return.
        low, high = (safe + 0.9 * (limit - safe) for limit in self.limits)
        return self.design.repaired(np.clip(vector, low, high), safe)

    def scale(self, vector: Array) -> Array:
        """The units in which each parameter's change is judged."""
        units = np.maximum(np.abs(vector), 1.0)
        units[-3:] = vector[[-2, -2, -1]]
        return units


class Grid:
    """The standard normal's rule and its basis, made again whenever the items outgrow them."""

    def __init__(self, rows: Rows) -> None:
        (most,) = rows.total(lambda block: (block.n_answered().max(),), max)
        self._prior = NormalPrior(0.0, 1.0, most)
        self._made_for = self._last = np.array([np.inf])

    def update(self, curves: Curves) -> None:
        now = np.concatenate([family.parameters.ravel() for _, family in curves.families])
        units = np.maximum(np.abs(now), 2)
        outgrown, moving = (
            np.max(np.abs(now - old) / units) for old in (self._made_for, self._last)
        )
        self._last = now
        # While the items are still moving, a rough grid will do.
        if outgrown < (0.1 if moving < 0.1 else 0.5):
            return
        self._made_for, self.rule = now, self._prior.rule(curves, _FINENESS)
        self.basis = basis_for(curves, self.rule.points)


def _cycle(
    problem: Problem, vector: Array, curves: Curves, rule: Rule, basis: Basis
) -> tuple[Cycle, Array]:
    """An E step, then the M step on a scale where the persons are standard again.

    That is parameter expansion: it spares EM the slow drift of the whole scale. It also keeps the
    priors of many items from dragging the scale away from a few persons.
    """
    design = problem.design
    nodes, counts, by_point, log_likelihood = problem.expect(curves, rule, basis)
    (mean,), (sd,) = moments(rule.points, by_point[None] / by_point.sum())
    standard = design.repaired(np.clip(design.rescaled(vector, mean, sd), *problem.limits), vector)
    result = problem.maximise(standard, (nodes - mean) / sd, counts)
    return Cycle(log_likelihood, problem.log_prior(vector, curves), result), by_point


class NormalCycle:
    def __init__(self, problem: Problem, tick: Callable[[], object]) -> None:
        self._problem, self._tick, self._grid = problem, tick, Grid(problem.rows)

    def __call__(self, vector: Array) -> Cycle:
        curves, grid = self._problem.design.curves(vector), self._grid
        grid.update(curves)
        self._tick()
        return _cycle(self._problem, vector, curves, grid.rule, grid.basis)[0]


class DiscreteCycle:
    """For items and the weights of fixed points on θ, whose square roots follow the items' vector.

    Whichever of mean 0 and variance 1 the items leave open is imposed on the weights.
    """

    def __init__(
        self, problem: Problem, points: Array, alpha: Array, tick: Callable[[], object]
    ) -> None:
        self._problem, self._points, self._alpha, self._tick = problem, points, alpha, tick
        self._moments = np.array([points, points**2 - 1])[~problem.design.free_link[:2]]

    def split(self, vector: Array) -> tuple[Array, Array]:
        return vector[: -len(self._points)], vector[-len(self._points) :]

    def root_weights(self, counts: Array) -> Array:
        return np.sqrt(constrained_weights(counts, self._moments))

    def __call__(self, vector: Array) -> Cycle:
        problem, (items, roots) = self._problem, self.split(vector)
        curves, weights = problem.design.curves(items), np.maximum(roots**2, 1e-300)
        mean, sd = items[-3:][[MEAN, SD]]
        rule = Rule((self._points - mean) / sd, np.log(weights)[None])
        cycle, by_point = _cycle(problem, items, curves, rule, basis_for(curves, rule.points))
        self._tick()
        return cycle._replace(
            log_likelihood=cycle.log_likelihood + self._alpha @ np.log(weights),
            result=np.append(cycle.result, self.root_weights(by_point + self._alpha)),
        )

    def repair(self, vector: Array, safe: Array) -> Array:
        (items, roots), (safe_items, safe_roots) = self.split(vector), self.split(safe)
        roots = self.root_weights(np.maximum(roots, safe_roots / 4) ** 2)
        return np.append(self._problem.repair(items, safe_items), roots)

    def scale(self, vector: Array) -> Array:
        # The weights get an exact solve of their own afterwards, so they needn't be as settled.
        loosely = np.full(len(self._points), 3.0)
        return np.append(self._problem.scale(self.split(vector)[0]), loosely)


def constrained_weights(counts: Array, moments: Array) -> Array:
    """Maximise Σ counts × log π with each row of `moments` averaging 0 under π.

    The answer is counts / (1 + λ · moments), where λ solves a concave dual.
    """
    share = counts / counts.sum()
    share = np.maximum(share, 1e-14)
    tilt = np.ones(len(share))
    for _ in range(100 * bool(len(moments))):
        gradient = moments @ (share / tilt)
        if np.abs(gradient).max() < 1e-14:
            break
        move = np.linalg.solve((moments * (share / tilt**2)) @ moments.T, gradient) @ moments
        tilt = tilt + move / max(1.0, 2 * np.max(-move / tilt))
    return share / tilt / (share / tilt).sum()
