"""Numbers to categories counted from 0, or an error that names the cell."""

import warnings
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from sklirt.arrays import Array
from sklirt.items.curves import Layout
from sklirt.responses.cells import Missing

_KNOWN = (
    "is not one of the item's codes, {first} to {last}. If it means not answered, list it in "
    "missing_values; if the codes start elsewhere, set the bank's first_category."
)
LEARNED = (
    "is outside the codes learned in fit, {first} to {last}. If it means not answered, list it in "
    "missing_values; if it is a response, declare the range in ItemCalibrator's categories."
)


class Coding:
    """The codes of each column. Those past an item's last, up to `highest`, count as its last."""

    def __init__(
        self,
        first: Array,
        layout: Layout,
        missing: Missing,
        highest: Array | None = None,
        complaint: str | None = None,
    ) -> None:
        self.layout, self.missing = layout, missing
        self._complaint = complaint or _KNOWN
        self._first = first.astype(np.int8)
        self._top = (layout.n_categories - 1).astype(np.uint8)
        self._highest = self._top if highest is None else (highest - first).astype(np.uint8)
        self._shifted, self._lowest_top = bool(first.any()), self._top.min()

    def encode(
        self,
        values: Array,
        columns: Array | slice,
        skipped: Array | None,
        locate: Callable[[tuple[int, ...]], tuple[str, int]],
    ) -> tuple[Array, bool]:
        """int8 categories with -1 for gaps, and whether there are no gaps.

        `columns` gives the column of each entry on the last axis. `skipped` marks entries to
        treat as gaps, and `locate` gives an entry's description and column.
        """
        with np.errstate(invalid="ignore"):
            codes = values.astype(np.int8)
        gaps = skipped
        for code in self.missing.numbers:
            gaps = values == code if gaps is None else gaps | (values == code)
        if values.dtype.kind != "b" and values.dtype != np.int8:
            changed = codes != values
            if changed.any():
                gaps = np.isnan(values) if gaps is None else gaps | np.isnan(values)
                if (changed > gaps).any():
                    self._refuse(values, changed > gaps, locate)
        if self._shifted:
            codes -= self._first[columns]
        complete = gaps is None or not gaps.any()
        if gaps is not None and not complete:
            all_bits = -gaps.view(np.int8)
            codes &= ~all_bits
        unsigned = codes.view(np.uint8)  # negative codes become large ones
        if unsigned.max(initial=0) > self._lowest_top and (unsigned > self._top[columns]).any():
            if (unsigned > self._highest[columns]).any():
                self._refuse(values, unsigned > self._highest[columns], locate)
            at = _first_true(unsigned > self._top[columns])
            warnings.warn(
                f"{locate(at)[0]}: {values[at]:g} is above the item's highest code in fit, so it "
                "counts as that code. ItemCalibrator's categories can declare the range.",
                stacklevel=2,
            )
            np.minimum(unsigned, self._top[columns], out=unsigned)
        if not complete:
            codes |= all_bits
        return codes, complete

    def _refuse(
        self, values: Array, bad: Array, locate: Callable[[tuple[int, ...]], tuple[str, int]]
    ) -> NoReturn:
        negative = bad & (values < 0) & np.isfinite(values)
        at = _first_true(negative if negative.any() else bad)
        (where, column), value = locate(at), float(values[at])
        first = int(self._first[column])
        if np.isinf(value):
            problem = "is infinite. Use NaN for an item that wasn't answered."
        elif not value.is_integer():
            problem = (
                "is not a whole number. Responses are category codes, so don't scale or impute "
                "them, and drop any column that isn't an item."
            )
        else:
            problem = self._complaint.format(first=first, last=first + int(self._highest[column]))
        prefix = "Negative values in data. " if negative.any() and first >= 0 else ""
        shown = int(value) if value.is_integer() else value
        raise ValueError(f"{prefix}{where}: {shown} {problem}")


def _first_true(flags: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(flags), flags.shape)))
