"""Responses in arrays and data frames."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from sklirt.arrays import Array
from sklirt.core.blocks import Block, DenseBlock
from sklirt.responses.base import LocalResponses
from sklirt.responses.cells import to_numbers
from sklirt.responses.coding import Coding

_BLOCK_INDICATORS = 1_000_000
_FEWEST_ROWS = 80
_CHUNK_CELLS = 8_000_000


class DenseResponses(LocalResponses):
    """A two-dimensional NumPy array, or a pandas or polars frame."""

    def __init__(self, source: Any) -> None:
        self.source, self.shape = source, source.shape
        self._kept: Array | None = None
        if isinstance(source, pd.DataFrame):
            self.labels, self.index = source.columns.tolist(), source.index
        elif not isinstance(source, np.ndarray):
            self.labels = list(source.columns)

    def _cells(self, rows: slice, columns: Array | None) -> Any:
        source = self.source
        if isinstance(source, np.ndarray):
            return source[rows] if columns is None else source[rows, columns]
        if isinstance(source, pd.DataFrame):
            part = source if rows == slice(0, len(source)) else source.iloc[rows]
            return part if columns is None else part.iloc[:, columns]
        part = source[rows] if columns is None else source[rows, columns.tolist()]
        return pd.DataFrame(dict(enumerate(x.to_numpy() for x in part.get_columns())), copy=False)

    def set_aside(self, position: int) -> Array:
        column = self._cells(slice(None), np.array([position]))
        self._kept = np.delete(np.arange(self.shape[1]), position)
        self.shape = (self.shape[0], len(self._kept))
        if self.labels is not None:
            self.labels = self.labels[:position] + self.labels[position + 1 :]
        if isinstance(column, pd.DataFrame):
            return column.iloc[:, 0].to_numpy()
        return (
            np.ma.filled(column.astype(object), np.nan)[:, 0]
            if np.ma.is_masked(column)
            else np.asarray(column)[:, 0]
        )

    def item_cells(self) -> Any:
        cells = self._cells(slice(None), self._kept)
        return cells if self.labels is None else cells.set_axis(self.labels, axis=1)

    def locate(self, row: int, column: int) -> str:
        if self.labels is None and self._kept is not None:
            column = int(self._kept[column])
        return super().locate(row, column)

    def _chunks(self, coding: Coding) -> Iterator[Sequence[Callable[[], Block]]]:
        n_rows, n_columns = self.shape
        most_rows = min(max(_BLOCK_INDICATORS // coding.layout.size, _FEWEST_ROWS), self.block_rows)
        block_rows = ceil(n_rows / ceil(n_rows / most_rows))
        chunk_rows = block_rows * max(2, _CHUNK_CELLS // (block_rows * n_columns))
        for start in range(0, n_rows, chunk_rows):
            cells = self._cells(slice(start, min(start + chunk_rows, n_rows)), self._kept)
            values = to_numbers(cells, coding.missing, partial(self._locate_from, start))
            yield [
                partial(self._encode, coding, values[offset : offset + block_rows], start + offset)
                for offset in range(0, len(values), block_rows)
            ]

    def _locate_from(self, start: int, row: int, column: int) -> str:
        return self.locate(start + row, column)

    def _encode(self, coding: Coding, values: Array, start: int) -> Block:
        skipped = None
        if self.weights is not None and not self.weights[start : start + len(values)].all():
            unused = self.weights[start : start + len(values), None] == 0
            skipped = np.broadcast_to(unused, values.shape)
        codes, complete = coding.encode(
            values, slice(None), skipped, lambda at: (self.locate(start + at[0], at[1]), at[1])
        )
        return self._label(DenseBlock(codes.T, coding.layout, complete), start)
