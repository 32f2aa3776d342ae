"""What estimators need of a response table, whatever holds it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sklirt.arrays import Array, as_floats
from sklirt.core.blocks import Block
from sklirt.core.rows import LocalRows, Merge, Rows, Statistics, add, merge_all
from sklirt.core.threads import map_in_order
from sklirt.limits import check_output_size
from sklirt.responses.coding import Coding

Result = TypeVar("Result")
# Takes a block, and gives an array with the block's rows on its last axis.
RowFunction = Callable[[Block], Array]
FrameBuilder = Callable[[Array, pd.Index | None], pd.DataFrame]


class Responses(ABC):
    """`source` is X as scikit-learn's column rules should see it."""

    source: Any
    shape: tuple[int, int]
    labels: list[Any] | None = None
    index: pd.Index | None = None
    weights: Array | None = None
    groups: Array | None = None
    block_rows = 2048  # at most; their values on a typical grid then stay in cache

    @abstractmethod
    def total(
        self, coding: Coding, statistics: Callable[[Block], Statistics], merge: Merge = add
    ) -> Statistics:
        """One pass that keeps nothing."""

    @abstractmethod
    def rows(self, coding: Coding) -> Rows:
        """Compact codes, for many passes."""

    @abstractmethod
    def stack(self, coding: Coding, function: RowFunction, width: int | None) -> Any:
        """An array of shape (n_rows, width), or without a width a vector."""

    @abstractmethod
    def frame(self, coding: Coding, function: RowFunction, width: int, build: FrameBuilder) -> Any:
        """A DataFrame on X's index, built from the stacked array."""

    def column(self, position: int) -> str:
        return f"Column {position if self.labels is None else self.labels[position]!r}"

    def in_memory(self, task: str) -> "LocalResponses":
        if not isinstance(self, LocalResponses):
            raise TypeError(f"{task} needs X in memory: pass X.compute(), or a part of it.")
        return self

    def weigh(self, sample_weight: Any) -> None:
        if sample_weight is not None:
            self.weights = check_weights(sample_weight, self.shape[0])


class LocalResponses(Responses):
    first_row = 0  # of a part, in the whole table

    @abstractmethod
    def set_aside(self, position: int) -> Array:
        """Take one column out of the responses, and return its cells untouched."""

    def item_cells(self) -> Any:
        """X without any column that was set aside."""
        return self.source

    @abstractmethod
    def _chunks(self, coding: Coding) -> Iterator[Sequence[Callable[[], Block]]]:
        """Runs of blocks to encode. Only one run's cells are converted at a time."""

    def map(self, coding: Coding, function: Callable[[Block], Result]) -> Iterator[Result]:
        for makers in self._chunks(coding):
            yield from map_in_order(lambda make: function(make()), makers)

    def total(
        self, coding: Coding, statistics: Callable[[Block], Statistics], merge: Merge = add
    ) -> Statistics:
        return merge_all(self.map(coding, statistics), merge)

    def rows(self, coding: Coding) -> LocalRows:
        return LocalRows(list(self.map(coding, lambda block: block)))

    def stack(self, coding: Coding, function: RowFunction, width: int | None) -> Array:
        shape = self.shape[:1] if width is None else (self.shape[0], width)
        check_output_size("The result", *shape)
        result = np.empty(shape)

        def fill(block: Block) -> None:
            result[block.start : block.start + block.n_rows] = function(block).T

        for _ in self.map(coding, fill):
            pass
        return result

    def frame(self, coding: Coding, function: RowFunction, width: int, build: FrameBuilder) -> Any:
        return build(self.stack(coding, function, width), self.index)

    def row(self, position: int) -> str:
        if self.index is None:
            return f"row {self.first_row + position}"
        return f"row {self.index[[position]].tolist()[0]!r}"

    def locate(self, row: int, column: int) -> str:
        return f"{self.column(column)}, {self.row(row)}"

    def _label(self, block: Block, start: int) -> Block:
        span = slice(start, start + block.n_rows)
        block.start = start
        block.weights = None if self.weights is None else self.weights[span]
        block.groups = None if self.groups is None else self.groups[span]
        return block


def check_weights(sample_weight: Any, n_rows: int, allow_all_zero: bool = False) -> Array:
    weights = as_floats(sample_weight, "sample_weight")
    if not weights.ndim:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; X needs {(n_rows,)}.")
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any():
        row = int(np.argmax(bad))
        raise ValueError(
            f"sample_weight must be finite and not negative; row {row} holds {weights[row]:g}."
        )
    if not (allow_all_zero or weights.any()):
        raise ValueError("sample_weight is zero for every row: all weights can't be zero.")
    return weights
