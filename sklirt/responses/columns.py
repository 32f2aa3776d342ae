"""Columns to items, and refusals of tables whose headers show a misread file."""

import re
from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from sklirt.arrays import Array
from sklirt.headers import is_unnamed, misread_hint
from sklirt.items.bank import ItemBank
from sklirt.items.parameters import label_text
from sklirt.limits import MAX_LEARNED_CODE
from sklirt.responses.base import Responses
from sklirt.responses.cells import Missing


def column_names(responses: Responses) -> list[str] | None:
    """The columns' names, or None where the labels are only positions."""
    labels = responses.labels
    if labels is None or labels == list(range(len(labels))):
        return None
    return [label_text(label) for label in labels]


def find_columns(labels: list[Any] | None, n_columns: int, keys: Iterable[Any]) -> list[int | None]:
    """Each key's position: that of the column with its label, or else the number itself."""
    named = {label_text(label): at for at, label in enumerate(labels or range(n_columns))}

    def find(key: Any) -> int | None:
        is_position = isinstance(key, Integral) and -n_columns <= int(key) < n_columns
        return named.get(label_text(key), int(key) % n_columns if is_position else None)

    return [find(key) for key in keys]


def check_headers(responses: Responses) -> None:
    names = column_names(responses)
    if names is None:
        return
    hint = misread_hint(names)
    unsplit = len(names) == 1 and "sep" in hint and responses.index is not None
    if unsplit and responses.source.dtypes.iloc[0].kind not in "biuf":
        raise ValueError(f"X has one column, {names[0][:60]!r}, of text.{hint}")
    unnamed = [name for name in names if is_unnamed(name)]
    if unnamed:
        raise ValueError(
            f"Column {unnamed[0]!r} has no header, so it isn't an item.{hint} If it is the file's "
            "index column, read with index_col=0; if it is empty, drop it."
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"Duplicate column name {name!r}: each item needs one column.")
    if _headers_are_responses(names):
        raise ValueError(
            f"The headers {names[:6]} look like a row of responses. If the file has no header "
            "row, read it with header=None."
        )
    if _index_took_a_column(responses):
        raise ValueError(
            f"Column {names[-1]!r} is empty and the index holds response codes, as when each line "
            "of a file ends in a separator. Read it with index_col=False, or reset the index."
        )


def _headers_are_responses(names: list[str]) -> bool:
    """pandas numbers the repeats among headers: 1, 0, 1.1, 0.1, 1.2."""
    seen: Counter[str] = Counter()
    for name in names:
        match = re.fullmatch(r"(\d(?:\.0)?|True|False)(?:\.(\d+))?", name)
        if not match or int(match[2] or 0) != seen[match[1]]:
            return False
        seen[match[1]] += 1
    return max(seen.values()) > 1


def _index_took_a_column(responses: Responses) -> bool:
    index = responses.index
    if index is None or index.name is not None or index.dtype.kind not in "if":
        return False
    if isinstance(index, pd.RangeIndex) or len(index) <= 2 * (MAX_LEARNED_CODE + 1):
        return False
    return bool(index.max() <= MAX_LEARNED_CODE and responses.source.iloc[:, -1].isna().all())


def match_items(responses: Responses, bank: ItemBank) -> Array:
    """The position in the bank of each column's item."""
    n_rows, n_columns = responses.shape
    if bank.names is not None and responses.labels is not None:
        names = [label_text(label) for label in responses.labels]
        known = {name: position for position, name in enumerate(bank.names)}
        strangers = [name for name in names if name not in known]
        if not strangers:
            return np.array([known[name] for name in names])
        if _rows_are_items(responses, known):
            raise ValueError("X looks transposed: its rows are named after items. Pass X.T.")
        if column_names(responses) is not None:
            hint = misread_hint(names)
            if strangers[0].rpartition(".")[0] in names:
                hint = " It looks like a duplicate header that pandas has numbered."
            elif strangers[0].partition("__")[2] in known:
                hint = " Give the ColumnTransformer verbose_feature_names_out=False."
            raise ValueError(
                f"Column {strangers[0]!r} is not in the bank, whose items are "
                f"{', '.join(bank.names[:3])}, ... ({len(strangers)} such in all). Drop the "
                f"columns that aren't items, or rename them.{hint}"
            )
    if n_columns != len(bank):
        hint = " If X is transposed, pass X.T." * (n_rows == len(bank))
        raise ValueError(
            f"X has {n_columns} columns and the bank has {len(bank)} items. Without names on both "
            f"they match by position, so the counts must agree.{hint}"
        )
    return np.arange(n_columns)


def _rows_are_items(responses: Responses, known: dict[str, int]) -> bool:
    index = responses.index
    if index is None or len(index) > len(known):
        return False
    by_index = not isinstance(index, pd.RangeIndex) and set(map(label_text, index)) <= known.keys()
    first = responses.source.iloc[:, 0]
    return by_index or (first.dtype.kind == "O" and set(map(label_text, first)) <= known.keys())


def check_missing_codes(missing: Missing, first: Array, last: Array, responses: Responses) -> None:
    for code in missing.numbers:
        clash = (first <= code) & (code <= last) & float(code).is_integer()
        if clash.any():
            at = int(np.argmax(clash))
            raise ValueError(
                f"{responses.column(at)} has the codes {first[at]} to {last[at]}, but "
                f"missing_values lists {code:g}. Set it to NaN only where it means not answered."
            )
