"""A log with one row an answer, to a sparse response matrix."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklirt.arrays import check_choice
from sklirt.headers import misread_hint
from sklirt.items.bank import ItemBank
from sklirt.items.parameters import label_text
from sklirt.responses.cells import Missing, to_numbers
from sklirt.responses.labels import label_codes


def responses_from_long(
    frame: Any,
    person: Hashable,
    item: Hashable,
    response: Hashable,
    *,
    items: ItemBank | Iterable[Any] | None,
    duplicates: str = "error",
    missing_values: Any = np.nan,
) -> tuple[sparse.csr_array, pd.Index, pd.Index]:
    """Turn a log into sparse responses, for estimators with ``missing_values="unstored"``.

    Parameters
    ----------
    frame : DataFrame
        One row an answer. Rows with a blank response count as not answered.
    person, item, response : column labels
    items : ItemBank, list of names or None
        Fixes the columns, since a sparse matrix has no names. None takes the log's own, sorted.
    duplicates : {"error", "first", "last"}, default="error"
        Which answer to keep, in the log's order, where a person answered an item twice.
    missing_values : number, str or a list of them, default=nan
        Responses that mean not answered. They are dropped before duplicates are looked for.

    Returns
    -------
    X : csr_array of shape (n_persons, n_items)
        Wrong answers are stored zeros.
    persons, item_names : Index
        The labels of the rows, sorted, and of the columns.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklirt import responses_from_long
    >>> log = pd.DataFrame({"user": [7, 7, 3], "task": ["b", "a", "b"], "right": [1, 0, 1]})
    >>> X, persons, names = responses_from_long(log, "user", "task", "right", items=None)
    >>> X.nnz, list(persons), list(names)
    (3, [3, 7], ['a', 'b'])
    """
    check_choice(duplicates, "duplicates", ("error", "first", "last"))
    headers = list(frame.columns)
    for label in (person, item, response):
        if headers.count(label) != 1:
            hint = misread_hint([str(header) for header in headers])
            raise ValueError(f"The log needs one column {label!r}; it has {headers[:8]}.{hint}")
    log = pd.DataFrame(
        {
            role: frame[label] if isinstance(frame, pd.DataFrame) else frame[label].to_numpy()
            for role, label in (("person", person), ("item", item), ("response", response))
        }
    ).dropna(how="all")

    def locate(row: int, _: int = 0, label: Hashable = response) -> str:
        return f"Column {label!r}, row {log.index[[row]].tolist()[0]!r}"

    if log.empty:
        raise ValueError("The log has no rows.")
    missing = Missing.parse(missing_values)
    values = to_numbers(log[["response"]], missing, locate)[:, 0].astype(float)
    rows, persons = label_codes(log["person"], lambda row: locate(row, label=person))
    columns, names = label_codes(log["item"], lambda row: locate(row, label=item))
    if items is not None:
        wanted = _wanted_names(items)
        place = pd.Index(map(label_text, wanted)).get_indexer([label_text(x) for x in names])
        if (place < 0).any():
            row = int(np.argmax(place[columns] < 0))
            raise ValueError(
                f"{locate(row, label=item)}: {label_text(names[columns[row]])!r} is not in items. "
                "Drop its rows, or add it."
            )
        columns, names = place[columns], wanted
    answers = np.flatnonzero(~np.isnan(values) & ~np.isin(values, missing.numbers))
    cells = pd.Index(rows[answers].astype(np.int64) * len(names) + columns[answers])
    repeats = cells.duplicated(keep="last" if duplicates == "last" else "first")
    if duplicates == "error" and repeats.any():
        row = int(answers[np.argmax(repeats)])
        raise ValueError(
            f"{locate(row)}: a duplicate answer of person {label_text(persons[rows[row]])!r} to "
            f"item {label_text(names[columns[row]])!r}, one of {repeats.sum():,}. Pass "
            "duplicates='first' or 'last'."
        )
    kept = answers[~repeats]
    X = sparse.csr_array((values[kept], (rows[kept], columns[kept])), (len(persons), len(names)))
    return X, persons.rename(person), names.rename(item)


def _wanted_names(items: ItemBank | Iterable[Any]) -> pd.Index:
    names = items.names if isinstance(items, ItemBank) else items
    if names is None:
        raise ValueError("The bank has no names to match the log's items to. Pass a list of names.")
    wanted = pd.Index(list(names))
    twice = wanted.map(label_text).duplicated()
    if twice.any():
        raise ValueError(f"Duplicate name in items: {label_text(wanted[np.argmax(twice)])!r}.")
    return wanted
