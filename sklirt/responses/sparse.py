"""Responses in sparse matrices, where a cell that isn't stored wasn't answered."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from sklirt.arrays import Array
from sklirt.core.blocks import MISSING, Block, SparseBlock
from sklirt.responses.base import LocalResponses
from sklirt.responses.cells import UNSTORED
from sklirt.responses.coding import Coding

_BLOCK_ANSWERS = 150_000
_MOST_ROWS = 16_384


class SparseResponses(LocalResponses):
    def __init__(self, source: Any) -> None:
        if source.format in ("bsr", "dia"):
            raise ValueError(
                f"The sparse {source.format} format pads its cells with zeros, which would count "
                "as wrong answers. Build a csr, csc or coo matrix."
            )
        matrix = sparse.csr_array(source)
        if matrix.nnz < source.nnz or not matrix.has_canonical_format:
            _refuse_duplicates(source)
        self.source, self.shape, self._matrix = source, source.shape, matrix

    def stores_only_ones(self) -> bool:
        return bool((self._matrix.data == 1).all())

    def set_aside(self, position: int) -> Array:
        raise ValueError("Group labels can't come in sparse X. Pass a DataFrame or a dense array.")

    def _chunks(self, coding: Coding) -> Iterator[Sequence[Callable[[], Block]]]:
        if UNSTORED not in coding.missing.texts:
            raise ValueError(
                "In sparse X an unstored cell could mean wrong or not answered. If it means not "
                "answered, pass missing_values='unstored' and store the wrong answers as zeros. If "
                "it means wrong, pass X.toarray()."
            )
        # Each block has a cost for every category, which its answers must outweigh.
        size, ends = coding.layout.size, self._matrix.indptr
        most_rows = max(min(size // 2, _MOST_ROWS), self.block_rows)
        makers, start = [], 0
        while start < self.shape[0]:
            full = np.searchsorted(ends, int(ends[start]) + max(_BLOCK_ANSWERS, 4 * size))
            stop = min(int(full), start + most_rows, self.shape[0])
            makers.append(partial(self._encode, coding, start, stop))
            start = stop
        yield makers

    def _encode(self, coding: Coding, start: int, stop: int) -> Block:
        ends = self._matrix.indptr[start : stop + 1]
        stored = slice(ends[0], ends[-1])
        items, row_starts = self._matrix.indices[stored], ends - ends[0]
        skipped = None
        if self.weights is not None:
            skipped = np.repeat(self.weights[start:stop] == 0, np.diff(ends))

        def locate(at: tuple[int, ...]) -> tuple[str, int]:
            row, column = np.searchsorted(row_starts, at[0], side="right") - 1, int(items[at])
            return self.locate(start + int(row), column), column

        codes, complete = coding.encode(self._matrix.data[stored], items, skipped, locate)
        if not complete:
            answered = codes != MISSING
            row_starts = np.append(0, answered.cumsum())[row_starts]
            codes, items = codes[answered], items[answered]
        return self._label(SparseBlock(codes, items, row_starts, coding.layout), start)


def _refuse_duplicates(source: Any) -> None:
    cells = source.tocoo(copy=True)
    keys = np.sort(cells.row.astype(np.int64) * source.shape[1] + cells.col)
    twice = keys[1:][keys[1:] == keys[:-1]]
    if len(twice):
        row, column = divmod(int(twice[0]), source.shape[1])
        raise ValueError(
            f"Column {column}, row {row}: sparse X stores duplicate answers here, which would be "
            "summed. Build it with responses_from_long and choose duplicates='first' or 'last'."
        )
