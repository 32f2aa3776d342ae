"""The immutable bank of items."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklirt.arrays import Array, as_floats, as_generator, finite_vector, read_only
from sklirt.items import frames, parameters
from sklirt.items.curves import Curves
from sklirt.items.parameters import Parameters, label_text
from sklirt.limits import check_category_count, check_output_size


class ItemBank:
    """Items of mixed models on one scale. Immutable and hashable.

    Build one with :meth:`logistic`, :meth:`graded`, :meth:`partial_credit`, :meth:`from_frame`
    or :meth:`concat`. Indexing by names, positions, a slice or a mask gives another bank.

    Examples
    --------
    >>> from sklirt import ItemBank
    >>> items = ItemBank.logistic(a=[1, 2], b=[0, 2], names=["easy", "hard"])
    >>> items
    ItemBank(2 items: 2 logistic)
    >>> items["easy"].expected_score([0, 1]).round(3).tolist()
    [[0.5], [0.731]]
    """

    __slots__ = ("_curves", "_key", "_names", "_parameters")
    _parameters: Parameters
    _names: tuple[str, ...] | None
    _key: tuple[Any, ...]
    _curves: Curves

    def __init__(self, fields: Sequence[Array], names: Iterable[Any] | None = None) -> None:
        if len(fields) != len(Parameters._fields) or not isinstance(fields, tuple):
            raise TypeError("Build a bank with ItemBank.logistic, graded or partial_credit.")
        items = Parameters(*fields)
        labels = _check_names(names, len(items.a))
        parameters.check(items, labels)
        # One spelling for each value, so that equal banks have equal bytes.
        b = items.b[:, : items.n_categories.max() - 1]
        items = Parameters(
            items.model.astype(f"U{max(map(len, parameters.FAMILIES))}"),
            items.a + 0.0,
            np.where(np.isnan(b), np.nan, b + 0.0),
            items.c + 0.0,
            items.d + 0.0,
            items.scaling + 0.0,
            items.first_category.astype(np.int64),
        )
        items = Parameters(*map(read_only, items))
        key = (labels, *(field.tobytes() for field in items))
        state = (parameters.to_curves(items), key, labels, items)
        for slot, value in zip(self.__slots__, state, strict=True):
            object.__setattr__(self, slot, value)

    @classmethod
    def logistic(
        cls,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike = 0,
        d: ArrayLike = 1,
        *,
        D: float = 1,
        names: Iterable[Any] | None = None,
        first_category: int = 0,
    ) -> "ItemBank":
        """Items with ``P(right) = c + (d - c) * expit(D * a * (theta - b))``.

        Parameters
        ----------
        a, b, c, d : float or array-like of shape (n_items,)
            Slope, difficulty, and lower and upper asymptote. Scalars broadcast.
        D : float, default=1
            The scaling constant; 1.7 for the normal-ogive metric.
        names : iterable, optional
            Unique names, by which a DataFrame's columns are matched. They are held as text.
        first_category : int, default=0
            The code of the lowest category.
        """
        difficulty = np.atleast_1d(as_floats(b, "b"))
        if difficulty.ndim != 1:
            raise ValueError(f"b must be one-dimensional; got shape {difficulty.shape}.")
        return cls._build("logistic", a, difficulty[:, None], c, d, D, first_category, names)

    @classmethod
    def graded(
        cls,
        a: ArrayLike,
        thresholds: Any,
        *,
        D: float = 1,
        names: Iterable[Any] | None = None,
        first_category: int = 0,
    ) -> "ItemBank":
        """Samejima's items, with ``P(score >= k) = expit(D * a * (theta - thresholds[k]))``.

        `thresholds` has a row an item, ragged or padded with NaN, and ordered in the slope's
        direction. The other arguments are those of :meth:`logistic`.
        """
        rows = _ragged(thresholds, "thresholds")
        return cls._build("graded", a, rows, 0, 1, D, first_category, names)

    @classmethod
    def partial_credit(
        cls,
        a: ArrayLike,
        steps: Any,
        *,
        D: float = 1,
        names: Iterable[Any] | None = None,
        first_category: int = 0,
    ) -> "ItemBank":
        """Masters' and Muraki's items, with ``log(P(k) / P(k - 1)) = D * a * (theta - steps[k])``.

        `steps` has a row an item, ragged or padded with NaN, in any order. The other arguments
        are those of :meth:`logistic`.
        """
        rows = _ragged(steps, "steps")
        return cls._build("partial_credit", a, rows, 0, 1, D, first_category, names)

    @classmethod
    def _build(
        cls, model: str, a: Any, b: Array, c: Any, d: Any, D: Any, first: Any, names: Any
    ) -> "ItemBank":
        given = {"a": a, "c": c, "d": d, "D": D, "first_category": first}
        arrays = {name: as_floats(value, name) for name, value in given.items()}
        shapes = {"b": b.shape[:1]} | {name: x.shape for name, x in arrays.items() if x.ndim}
        sizes = set(shapes.values()) - {(1,)} or {(1,)}
        shape = sizes.pop()
        if sizes or len(shape) != 1:
            raise ValueError(
                f"Each parameter needs one value, or one an item; got shapes {shapes}."
            )
        a, c, d, D, first = (np.broadcast_to(x, shape) for x in arrays.values())
        b = np.broadcast_to(b, (*shape, b.shape[1]))
        return cls(Parameters(np.full(shape, model), a, b, c, d, D, first), names)

    @classmethod
    def concat(cls, banks: Iterable["ItemBank"]) -> "ItemBank":
        """Join banks end to end. Either all have names or none has."""
        banks = list(banks)
        if not banks or not all(isinstance(bank, ItemBank) for bank in banks):
            raise ValueError("concat takes one or more ItemBanks.")
        if len({bank.names is None for bank in banks}) > 1:
            raise ValueError("Either all of the banks have names or none has.")
        names = [name for bank in banks for name in bank.names or ()]
        return cls(parameters.join([bank._parameters for bank in banks]), names or None)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        model: str | None = None,
        D: float | None = None,
        first_category: int | None = None,
    ) -> "ItemBank":
        """Read a table with one row an item: sklirt's own, or another program's.

        Parameters
        ----------
        frame : DataFrame
            Its headers decide how it is read.
        model : {"graded", "partial_credit"}, optional
            The model of the polytomous rows, where the table doesn't say.
        D : float, optional
            The scaling constant, where the table doesn't say.
        first_category : int, optional
            The code of the lowest category. Tables with ``cb1`` need it; otherwise it is 0.
        """
        return cls(*frames.read(frame, model, D, first_category))

    def to_frame(self) -> pd.DataFrame:
        """The stored form: one row an item."""
        return frames.write(self._parameters, self._names)

    @property
    def names(self) -> tuple[str, ...] | None:
        """The items' names, or None."""
        return self._names

    def probability(self, theta: ArrayLike) -> Array:
        """Probabilities by θ, item and category; 0 for a category that an item lacks."""
        layout = self._curves.layout
        width = int(layout.n_categories.max())
        points = self._points(theta, width)
        table = np.zeros((len(points), len(self), width))
        table[:, layout.item, layout.category] = np.exp(self._curves.log_probability(points)).T
        return table

    def expected_score(self, theta: ArrayLike) -> Array:
        """The expected item score, counted from 0, by θ and item."""
        return self._curves.expected_score(self._points(theta)).T

    def information(self, theta: ArrayLike) -> Array:
        """Fisher information by θ and item."""
        return self._curves.information(self._points(theta)).T

    def standard_error(self, theta: ArrayLike) -> Array:
        """One over the square root of the test information, at each θ."""
        with np.errstate(divide="ignore"):
            return 1 / np.sqrt(self.information(theta).sum(axis=1))

    def simulate(self, theta: ArrayLike, random_state: Any = None) -> Array:
        """Draw a response matrix with a row for each θ, in the items' own codes."""
        points = self._points(theta)
        rng = as_generator(random_state)
        responses = np.empty((len(points), len(self)))
        for start in range(0, len(points), 2048):
            rows = slice(start, start + 2048)
            draws = rng.random(responses[rows].shape).T
            for items, _, log_p in self._curves.evaluate(points[rows]):
                below = np.exp(log_p[:-1]).cumsum(axis=0)
                responses[rows, items] = (draws[items] > below).sum(axis=0).T
        responses += self._parameters.first_category
        return responses

    def _points(self, theta: ArrayLike, depth: int = 1) -> Array:
        points = finite_vector(theta, "theta")
        check_output_size("The table", len(points), len(self) * depth)
        return points

    def __len__(self) -> int:
        return len(self._parameters.a)

    def __iter__(self) -> Iterator["ItemBank"]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, key: Any) -> "ItemBank":
        if not isinstance(key, slice):
            key = np.atleast_1d(np.asarray(key))
            if not key.size:
                raise ValueError("An ItemBank needs at least one item.")
            if key.dtype.kind in "OUT":
                wanted = [label_text(name) for name in key]
                key = pd.Index(self._names or ()).get_indexer(wanted)
                if (key < 0).any():
                    raise KeyError(f"The bank has no item named {wanted[np.argmin(key)]!r}.")
        at = np.arange(len(self))[key]
        names = self._names and [self._names[position] for position in at]
        return ItemBank(self._parameters.take(at), names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ItemBank) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("An ItemBank is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return ItemBank, (tuple(self._parameters), self._names)

    def __deepcopy__(self, memo: Any) -> "ItemBank":
        return self

    def __repr__(self) -> str:
        kinds = Counter(self._parameters.model.tolist())
        listed = ", ".join(f"{count} {model}" for model, count in kinds.items())
        return f"ItemBank({len(self)} item{'s' * (len(self) > 1)}: {listed})"


def check_bank(items: Any) -> ItemBank:
    if not isinstance(items, ItemBank):
        raise TypeError(f"items must be an ItemBank; got {type(items).__name__}.")
    return items


def _ragged(rows: Any, name: str) -> Array:
    if not isinstance(rows, list | tuple | pd.Series) or not any(map(np.ndim, rows)):
        table = as_floats(rows, name)
        if table.ndim not in (1, 2) or not table.size:
            raise ValueError(f"{name} needs a row of numbers for each item.")
        return np.atleast_2d(table)
    vectors = [as_floats(row, name).reshape(1, -1) for row in rows]
    width = max(1, *(vector.size for vector in vectors))
    check_category_count(width + 1)
    return np.vstack([parameters.pad(vector, width) for vector in vectors])


def _check_names(names: Iterable[Any] | None, n_items: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    labels = tuple(map(label_text, [names] if isinstance(names, str) else names))
    if len(labels) != n_items:
        raise ValueError(f"There are {len(labels)} names for {n_items} items.")
    if len(set(labels)) < n_items:
        twice = Counter(labels).most_common(1)[0][0]
        rows = [row for row, label in enumerate(labels) if label == twice]
        raise ValueError(f"Duplicate item name {twice!r}, in rows {rows[0]} and {rows[1]}.")
    return labels
