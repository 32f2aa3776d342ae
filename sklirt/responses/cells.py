"""Cells of any type to numbers, with NaN for the blank ones."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklirt.arrays import Array

UNSTORED = "unstored"
_WORDS = dict.fromkeys(("", "na", "n/a", "nan", "<na>"), np.nan) | {"true": 1.0, "false": 0.0}

# Says where a cell is, from its row and column.
Locate = Callable[[int, int], str]


class Missing(NamedTuple):
    """What `missing_values` lists beside NaN, which is always missing."""

    numbers: tuple[float, ...] = ()
    texts: tuple[str, ...] = ()

    @classmethod
    def parse(cls, missing_values: Any) -> "Missing":
        listed = missing_values if pd.api.types.is_list_like(missing_values) else [missing_values]
        numbers, texts = set(), set()
        for value in listed:
            if not pd.api.types.is_scalar(value) or not (
                pd.isna(value) or isinstance(value, str | Real)
            ):
                raise ValueError(f"missing_values takes numbers and strings; got {value!r}.")
            try:
                numbers.add(np.nan if pd.isna(value) else float(value))
            except ValueError:
                texts.add(value.strip())
        return cls(tuple(sorted(x for x in numbers if not np.isnan(x))), tuple(sorted(texts)))


def is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def to_numbers(part: Array | pd.DataFrame, missing: Missing, locate: Locate) -> Array:
    if isinstance(part, np.ndarray):
        if not is_plain(part.dtype):
            cells = np.ma.filled(part.astype(object), np.nan)
            return _parse(cells, missing, locate)
        if np.ma.isMaskedArray(part):
            return np.where(np.ma.getmaskarray(part), np.nan, np.ma.getdata(part))
        return part
    dtypes = part.dtypes.tolist()
    if is_plain(dtypes[0]) and dtypes.count(dtypes[0]) == len(dtypes):
        return part.to_numpy()
    if all(map(is_plain, dtypes)):
        return part.to_numpy(dtype=float)
    numbers = np.empty(part.shape, order="F")
    for at, (_, column) in enumerate(part.items()):
        if column.dtype.kind in "biuf":
            numbers[:, at] = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            numbers[:, at] = _parse(column, missing, locate, at)
    return numbers


def _parse(cells: Array | pd.Series, missing: Missing, locate: Locate, column: int = 0) -> Array:
    """Each distinct value is parsed once."""
    flat = cells.ravel() if isinstance(cells, np.ndarray) else cells
    try:
        which, distinct = pd.factorize(flat)
    except TypeError as error:
        raise TypeError(f"Each cell's argument must be a string or a number: {error}") from None
    numbers = np.full(len(distinct) + 1, np.nan)
    for at, value in enumerate(distinct):
        try:
            numbers[at] = _number(value, missing)
        except (TypeError, ValueError):
            row, offset = divmod(int(np.argmax(which == at)), cells.size // len(cells))
            raise ValueError(
                f"{locate(row, column + offset)}: {value!r} is not a number. {_advice(value)}"
            ) from None
    return numbers[which].reshape(cells.shape)


def _number(value: Any, missing: Missing) -> float:
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        text = value.strip()
        if text in missing.texts:
            return np.nan
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
    elif np.iscomplexobj(value):
        raise TypeError
    return float(value)


def _advice(value: Any) -> str:
    text = str(value).strip()
    if text.replace(",", "", 1).isdigit():
        return "If it has a decimal comma, read the file with decimal=','."
    return (
        "Responses are scored whole-number codes: score letters against the key and map labels to "
        "codes first. If the value means not answered, list it in missing_values. If the column "
        "isn't an item, drop it; if a title row stands above the headers, read with skiprows."
    )
