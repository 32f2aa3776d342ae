"""Responses in a Dask array or DataFrame. Only this file knows of Dask.

Each partition is read and summed by the code that serves one machine.
"""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from sklirt.core.blocks import Block
from sklirt.core.rows import Merge, Rows, Statistics, add, merge_all
from sklirt.responses.base import (
    FrameBuilder,
    LocalResponses,
    Responses,
    RowFunction,
    check_weights,
)
from sklirt.responses.coding import Coding

_FAN_IN = 8


def _apply(function: Callable[[Any], Any], part: Any) -> Any:
    return None if part is None else function(part)


def _map(function: Callable[[Any], Any], parts: list[Any]) -> list[Any]:
    """None stands for an empty partition. The function and its tables enter the graph once."""
    shared = dask.delayed(function, traverse=False, pure=False)
    return [dask.delayed(_apply, pure=False)(shared, part) for part in parts]


def _reduce(parts: list[Any], merge: Merge) -> Statistics:
    def merge_some(*some: Statistics | None) -> Statistics | None:
        present = [statistics for statistics in some if statistics is not None]
        return merge_all(present, merge) if present else None

    task = dask.delayed(merge_some, pure=False)
    while len(parts) > 1:
        parts = [task(*parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    total = parts[0].compute()
    if total is None:
        raise ValueError("X has no rows.")
    return total


class DaskRows(Rows):
    """The workers keep the blocks. If one is lost, Dask makes its blocks again from X."""

    def __init__(self, parts: list[Any]) -> None:
        self._parts = list(dask.persist(*parts))

    def total(self, statistics: Callable[[Any], Statistics], merge: Merge = add) -> Statistics:
        return _reduce(_map(lambda rows: rows.total(statistics, merge), self._parts), merge)

    def derive(self, function: Callable[[Any], Any], bytes_per_row: int) -> "DaskRows":
        share = 1 / len(self._parts)
        return DaskRows(_map(lambda rows: rows.derive(function, bytes_per_row, share), self._parts))


class DaskResponses(Responses):
    def __init__(self, X: Any, read_local: Callable[[Any], LocalResponses]) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must be a table of persons by items; got {X.ndim} dimensions.")
        if isinstance(X, da.Array):
            X = X.rechunk({1: -1})
            self.source, self._lengths = np.zeros((1, X.shape[1])), X.chunks[0]
            self._cells = list(X.to_delayed().ravel())
        else:
            self.source, self.labels, self._cells = X._meta, X.columns.tolist(), X.to_delayed()
            self._lengths = (np.nan,) * len(self._cells)
        self.shape = (sum(self._lengths), self.source.shape[1])
        self._read_local, self._weights = read_local, [None] * len(self._cells)

    def weigh(self, sample_weight: Any) -> None:
        if sample_weight is None:
            return
        if np.isnan(self.shape[0]):
            self._lengths = dask.compute(*_map(lambda cells: cells.shape[0], self._cells))
        n_rows = sum(self._lengths)
        if not dask.is_dask_collection(sample_weight):
            weights = da.from_array(check_weights(sample_weight, n_rows))
        elif isinstance(sample_weight, da.Array):
            weights = sample_weight.copy().compute_chunk_sizes()
        else:
            weights = sample_weight.to_dask_array(lengths=True)
        if weights.shape != (n_rows,) or not weights.any().compute():
            raise ValueError(f"sample_weight needs {n_rows} entries, and not all zero.")
        self._weights = list(weights.rechunk((self._lengths,)).to_delayed())

    def _parts(self) -> list[Any]:
        read_local, block_rows = self._read_local, self.block_rows

        def read(cells: Any, weights: Any, first_row: int) -> LocalResponses | None:
            if not cells.shape[0]:
                return None
            part = read_local(cells)
            part.first_row, part.block_rows = first_row, block_rows
            if weights is not None:
                part.weights = check_weights(weights, cells.shape[0], allow_all_zero=True)
            return part

        starts = np.nan_to_num(np.cumsum([0, *self._lengths[:-1]])).astype(int).tolist()
        return list(map(dask.delayed(read, pure=False), self._cells, self._weights, starts))

    def total(
        self, coding: Coding, statistics: Callable[[Block], Statistics], merge: Merge = add
    ) -> Statistics:
        return _reduce(
            _map(lambda part: part.total(coding, statistics, merge), self._parts()), merge
        )

    def rows(self, coding: Coding) -> DaskRows:
        return DaskRows(_map(lambda part: part.rows(coding), self._parts()))

    def _results(self, function: Callable[[Any], Any], empty: Any) -> list[Any]:
        or_empty = dask.delayed(lambda result: empty if result is None else result, pure=False)
        return list(map(or_empty, _map(function, self._parts())))

    def stack(self, coding: Coding, function: RowFunction, width: int | None) -> Any:
        sides = () if width is None else (width,)
        empty = np.empty((0, *sides))
        results = self._results(lambda part: part.stack(coding, function, width), empty)
        pairs = zip(results, self._lengths, strict=True)
        arrays = [da.from_delayed(result, (length, *sides), meta=empty) for result, length in pairs]
        return da.concatenate(arrays)

    def frame(self, coding: Coding, function: RowFunction, width: int, build: FrameBuilder) -> Any:
        import dask.dataframe as dd

        def one(part: LocalResponses) -> Any:
            frame = part.frame(coding, function, width, build)
            return frame if part.labels else frame.set_axis(frame.index + part.first_row)

        empty = build(np.empty((0, width)), getattr(self.source, "index", None))
        return dd.from_delayed(self._results(one, empty), meta=empty, verify_meta=False)
