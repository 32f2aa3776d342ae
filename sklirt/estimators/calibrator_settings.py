"""The calibrator's column-by-column settings: anchors, categories and models."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from sklirt.arrays import Array, check_choice
from sklirt.core.calibration.design import MODELS
from sklirt.items.bank import ItemBank
from sklirt.items.logistic import Logistic
from sklirt.items.parameters import Parameters, join
from sklirt.limits import MAX_CODE, check_category_count
from sklirt.responses.base import Responses
from sklirt.responses.columns import find_columns

ANCHOR = "anchor"


def _by_column(responses: Responses, setting: Any, name: str) -> dict[int, Any]:
    n_columns = responses.shape[1]
    if not isinstance(setting, Mapping):
        return dict.fromkeys(range(n_columns), setting)
    by_column = {}
    for key, at in zip(setting, find_columns(responses.labels, n_columns, setting), strict=True):
        if at is None:
            raise ValueError(f"{name} names the column {key!r}, which X doesn't have.")
        by_column[at] = setting[key]
    return by_column


def find_anchors(responses: Responses, anchors: Any) -> tuple[Array, Parameters | None]:
    """The columns that hold anchors, in rising order, and their parameters."""
    if anchors is None:
        return np.empty(0, dtype=int), None
    if isinstance(anchors, ItemBank) and anchors.names:
        found = find_columns(responses.labels, responses.shape[1], anchors.names)
        rows = [row for row, at in enumerate(found) if at is not None]
        if not rows:
            raise ValueError(
                f"None of the anchors ({', '.join(anchors.names[:3])}, ...) is a column of X. Pass "
                "a DataFrame with their names, or a mapping from column to a one-item bank."
            )
        columns, items = (
            np.array([found[row] for row in rows]),
            anchors._parameters.take(np.array(rows)),
        )
    elif isinstance(anchors, Mapping) and {
        len(bank) if isinstance(bank, ItemBank) else 0 for bank in anchors.values()
    } == {1}:
        banks = _by_column(responses, anchors, "anchors")
        columns, items = np.array(list(banks)), join([bank._parameters for bank in banks.values()])
    else:
        raise ValueError(
            "anchors must be an ItemBank with names, or a mapping from column to a one-item bank."
        )
    order = np.argsort(columns)
    return columns[order], items.take(order)


def declared_ranges(
    responses: Responses, categories: Any, columns: Array, anchors: Parameters | None
) -> dict[int, tuple[int, int]]:
    """The first and last code of each column that is an anchor or has `categories`."""
    given = {} if categories is None else _by_column(responses, categories, "categories")
    ranges = {column: _code_range(codes) for column, codes in given.items()}
    if anchors is not None:
        for column, first, size in zip(
            columns, anchors.first_category, anchors.n_categories, strict=True
        ):
            ranges[int(column)] = int(first), int(first + size - 1)
    return ranges


def _code_range(codes: Any) -> tuple[int, int]:
    if isinstance(codes, range | list | tuple | np.ndarray) and len(codes) >= 2:
        check_category_count(len(codes))
        if all(isinstance(code, Integral) for code in codes):
            first, last = int(codes[0]), int(codes[-1])
            is_pair = isinstance(codes, tuple) and len(codes) == 2 and first < last
            check_category_count(last - first + 1)
            if max(-first, last) > MAX_CODE:
                raise ValueError(f"categories must lie within the limit of ±{MAX_CODE}.")
            if is_pair or list(codes) == list(range(first, last + 1)):
                return first, last
    raise ValueError(
        "categories takes two or more consecutive whole numbers, as range(1, 6) or the pair "
        f"(1, 5), or a mapping from column to those; got {codes!r}."
    )


def column_models(responses: Responses, model: Any, n_categories: Array, anchors: Array) -> Array:
    models = np.full(len(n_categories), "auto", dtype="U8")
    given = _by_column(responses, model, "model")
    for name in given.values() if isinstance(model, Mapping) else [model]:
        check_choice(name, "model", ("auto", *MODELS))
    models[list(given)] = list(given.values())
    models = np.where(models == "auto", np.where(n_categories > 2, "graded", "2pl"), models)
    models[anchors] = ANCHOR
    for name, (family, _, _) in MODELS.items():
        if family is Logistic and (wide := (models == name) & (n_categories > 2)).any():
            at = int(np.argmax(wide))
            raise ValueError(
                f"{responses.column(at)} has {n_categories[at]} categories, and model {name!r} is "
                "for two. Use 'graded', 'pcm', 'gpcm' or 'auto' for it, or if a code means not "
                "answered, list it in missing_values."
            )
    return models
