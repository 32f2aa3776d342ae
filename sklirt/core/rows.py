"""A data set as fits see it: blocks whose statistics add up."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sklirt.core.threads import map_in_order
from sklirt.limits import CACHE_BYTES

Statistics = tuple[Any, ...]
Merge = Callable[[Statistics, Statistics], Statistics]


def add(first: Statistics, second: Statistics) -> Statistics:
    return tuple(a + b for a, b in zip(first, second, strict=True))


def merge_all(parts: Iterable[Statistics], merge: Merge) -> Statistics:
    """Merged in order, so that the number of threads changes no digit."""
    remaining = iter(parts)
    total = next(remaining)
    for part in remaining:
        total = merge(total, part)
    return total


class Rows(ABC):
    @abstractmethod
    def total(self, statistics: Callable[[Any], Statistics], merge: Merge = add) -> Statistics:
        """One pass: each block's statistics, merged."""

    @abstractmethod
    def derive(self, function: Callable[[Any], Any], bytes_per_row: int) -> "Rows":
        """The blocks that `function` makes of these, kept as far as the budget goes."""


class LocalRows(Rows):
    def __init__(self, blocks: Sequence[Any], finish: Callable[[Any], Any] = lambda x: x) -> None:
        self.blocks, self._finish = blocks, finish

    def total(self, statistics: Callable[[Any], Statistics], merge: Merge = add) -> Statistics:
        parts = map_in_order(lambda block: statistics(self._finish(block)), self.blocks)
        return merge_all(parts, merge)

    def derive(
        self, function: Callable[[Any], Any], bytes_per_row: int, share: float = 1.0
    ) -> "LocalRows":
        n_kept = int(share * CACHE_BYTES) // (
            bytes_per_row * max(block.n_rows for block in self.blocks)
        )
        kept = [(True, made) for made in map_in_order(function, self.blocks[:n_kept])]
        rest = [(False, block) for block in self.blocks[n_kept:]]
        return LocalRows(kept + rest, lambda entry: entry[1] if entry[0] else function(entry[1]))
