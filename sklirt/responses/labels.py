"""Labels of persons, items and groups, to positions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sklirt.arrays import Array
from sklirt.items.parameters import label_text


def label_codes(labels: Any, locate: Callable[[int], str]) -> tuple[Array, pd.Index]:
    """Each label's position among the distinct ones, sorted and without stray spaces."""
    codes, distinct = pd.factorize(np.asarray(labels), sort=True)
    if distinct.dtype.kind in "OUT":
        cleaned = distinct.tolist()
        if any(isinstance(label, str) for label in cleaned):  # then 7 and "7" are one label
            cleaned = [label_text(label) or None for label in cleaned]
        merged, distinct = pd.factorize(np.array(cleaned, dtype=object), sort=True)
        codes = np.append(merged, -1)[codes]
    if (codes < 0).any():
        raise ValueError(f"{locate(int(np.argmax(codes < 0)))}: the label is missing.")
    return codes, pd.Index(distinct).infer_objects()
