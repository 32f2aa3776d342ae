"""Each column's range of codes, learned from training responses."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.headers import is_total
from sklirt.items.curves import Layout
from sklirt.limits import MAX_LEARNED_CODE
from sklirt.responses.base import Responses
from sklirt.responses.cells import Missing
from sklirt.responses.coding import Coding
from sklirt.responses.columns import column_names

_FIRST_SUSPECT_CODE = 6
_ADVICE = (
    "If the column isn't an item (an ID, an age), drop it. If the value means not answered, list "
    "it in missing_values. If it is a response, declare the range in ItemCalibrator's categories."
)


class Categories(NamedTuple):
    """Each column's first and last code, and the highest that will later count as its last."""

    first: Array
    last: Array
    highest: Array


def learn_categories(
    responses: Responses, declared: dict[int, tuple[int, int]], missing: Missing
) -> Categories:
    """`declared` gives the first and last code of the columns that need no learning."""
    n_columns = responses.shape[1]
    first, last = np.zeros(n_columns, dtype=int), np.full(n_columns, MAX_LEARNED_CODE)
    learned = np.ones(n_columns, dtype=bool)
    for column, (low, high) in declared.items():
        first[column], last[column], learned[column] = low, high, False

    for column, name in enumerate(column_names(responses) or ()):
        # A short test's total has small codes, and would pass for its best item.
        if is_total(name) and learned[column]:
            raise ValueError(
                f"{responses.column(column)} looks like a total, not an item: drop it. If it is an "
                "item, declare its range in ItemCalibrator's categories."
            )

    def scan(complaint: str) -> Array:
        coding = Coding(
            first, Layout(last - first + 1), missing, complaint=f"{complaint} {_ADVICE}"
        )
        return responses.total(coding, _codes_seen, lambda a, b: (a[0] | b[0],))[0]

    bits = scan("is outside the codes {first} to {last}.")[learned]
    seen = (bits[:, None] >> np.arange(MAX_LEARNED_CODE + 1)) & 1 > 0
    pooled = np.asarray(seen.any(axis=0))
    for code in range(_FIRST_SUSPECT_CODE, MAX_LEARNED_CODE + 1):
        if pooled[code] and not pooled[code - 1]:
            last[learned] = code - 1
            scan("stands apart from the table's other codes, as {last} appears nowhere.")
    start = 0 if pooled[0] or not pooled[2:].any() else 1
    first[learned] = start
    last[learned] = np.maximum((seen * np.arange(len(pooled))).max(axis=1), start + 1)
    return Categories(first, last, np.where(learned, last[learned].max(initial=0), last))


def warn_of_stray_zeros(
    responses: Responses, layout: Layout, counts: Array, declared: Iterable[int]
) -> None:
    """One 0 makes every item start at 0, which adds 1 to the scores of items coded from 1."""
    scales = np.setdiff1d(np.flatnonzero(layout.n_categories > 2), list(declared))
    lowest, second = counts[layout.starts[scales]], counts[layout.starts[scales] + 1]
    shifted = scales[(lowest == 0) & (second >= 20)]
    if 2 * len(shifted) > len(scales):
        warnings.warn(
            f"{responses.column(int(shifted[0]))} and {len(shifted) - 1} more never use the "
            "table's lowest code, from which their scores are counted. If that code means not "
            "answered, list it in missing_values; if these items start higher, declare their range "
            "in ItemCalibrator's categories.",
            stacklevel=3,
        )


def _codes_seen(block: Block) -> tuple[Array]:
    return (block.category_bits(),)
