"""Orlando and Thissen's S-X²: each item's observed and expected categories, by sum score."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import softmax

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.sum_scores import SumScores, item_probabilities
from sklirt.items.curves import Curves

_SMALLEST_CELL = 1.0


def observed_by_sum(block: Block) -> tuple[Array, int]:
    """Complete rows' counts by sum score and category, and the number of rows with gaps."""
    layout, n_answered = block.layout, block.n_answered()
    complete = np.flatnonzero(n_answered == layout.n_items)
    place, item, category = block.answers(complete)
    sums = np.bincount(place, category, len(complete)).astype(np.intp)
    shape = (layout.size - layout.n_items + 1, layout.size)
    cells = sums[place] * layout.size + layout.starts[item] + category
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    return counts, int(np.count_nonzero(n_answered)) - len(complete)


def _without_each(items: Sequence[Array], others: SumScores) -> Iterator[SumScores]:
    """The rest scores of each item in turn. Halving shares most of the work between them."""
    if len(items) == 1:
        yield others
        return
    first, second = items[: len(items) // 2], items[len(items) // 2 :]
    yield from _without_each(first, others.plus(second))
    yield from _without_each(second, others.plus(first))


def s_x2(curves: Curves, points: Array, log_weights: Array, observed: Array) -> Array:
    """By item: the statistic, and its degrees of freedom if no parameter was estimated."""
    items, weights = item_probabilities(curves, points), np.exp(log_weights) + 1e-100
    rests = _without_each(items, SumScores.of_nothing(len(points)))
    results = []
    for p, rest, start in zip(items, rests, curves.layout.starts, strict=True):
        counts = observed[:, start : start + len(p)]
        log_joint = np.full(counts.shape, -np.inf)
        for score, joint in enumerate((p * weights) @ rest.scaled.T):
            log_joint[score : score + len(joint), score] = np.log(joint + 1e-300) + rest.log_scale
        expected = softmax(log_joint, axis=1) * counts.sum(axis=1, keepdims=True)
        # The lowest and highest sums leave an item no freedom.
        results.append(_chi_square(np.stack([counts, expected], axis=1)[1:-1]))
    return np.array(results).T


def _cuts(expected: Array) -> list[int]:
    """Where runs of neighbouring categories start, each run expecting enough persons."""
    starts, total = [0], 0.0
    for category, count in enumerate(expected.tolist(), start=1):
        total += count
        if total >= _SMALLEST_CELL:
            starts.append(category)
            total = 0.0
    return starts[:-1]


def _chi_square(table: Array) -> tuple[float, int]:
    """`table` is by sum score, then observed or expected, then category."""
    groups: list[Array] = []
    lone = False
    for group in table[table[:, 0].any(axis=1)]:
        # A sum score that one person has joins the next.
        if lone:
            groups[-1] = groups[-1] + group
        else:
            groups.append(group)
        lone = groups[-1][0].sum() == 1
    at = 0
    while at < len(groups) and len(groups) > 1:
        if len(_cuts(groups[at][1])) > 1:
            at += 1
            continue
        # A group too thin for two cells joins its smaller neighbour.
        thin = groups.pop(at)
        at = min({max(at - 1, 0), min(at, len(groups) - 1)}, key=lambda x: (groups[x][0].sum(), x))
        groups[at] = groups[at] + thin
    statistic, freedom = 0.0, 0
    for group in groups:
        counts, expected = np.add.reduceat(group, _cuts(group[1]) or [0], axis=1)
        statistic += ((counts - expected) ** 2 / expected).sum()
        freedom += len(counts) - 1
    return statistic, freedom
