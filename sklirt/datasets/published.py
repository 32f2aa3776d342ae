"""Figures from the literature."""

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from sklirt.items.bank import ItemBank

# Counts of the patterns 00000, 00001, ..., 11111 (Bock and Lieberman, 1970).
_LSAT_COUNTS = {
    6: "3 6 2 11 1 1 3 4 1 8 0 16 0 3 2 15 10 29 14 81 3 28 15 80 16 56 21 173 11 61 28 298",
    7: "12 19 1 7 3 19 3 17 10 5 3 7 7 23 8 28 7 39 11 34 14 51 15 90 6 25 7 35 18 136 32 308",
}
_COLORADO_SLOPES = """
    1.0211422 0.7825516 1.4241184 1.2041302 0.9336941 0.8671079 0.7142823 0.9259754 1.9660439
    1.1842197 1.1815007 1.9352373 1.1259578 0.7613313 1.2847495 2.0923349 1.0318098 0.7838470
    1.5143618 1.2181657 1.2647873 1.1222375 0.3470280 0.9412101 0.9776519 1.5042345 1.0028072
    0.6360303 0.9980535 0.9011089 0.5065158
"""
_COLORADO_DIFFICULTIES = """
    -1.05990398 -1.31109802 -0.58480336 -1.02047790 -0.38150283 0.03393734 -0.65593915
    -0.05083560 -0.84714913 -0.61070835 -1.47967286 -1.02575238 -1.49222661 -0.23334423
    -2.25061241 -1.49677594 -1.00092441 -0.61447743 -1.37192331 1.31635095 -0.58202952
    -0.58356842 -0.12049909 -0.09441439 -1.15062054 0.63980674 0.20895607 0.54449773 1.62306946
    0.85502285 1.90097806
"""


def _load_lsat(section: int, as_frame: bool) -> Bunch:
    patterns = (np.arange(32)[:, None] >> np.arange(4, -1, -1)) & 1
    data = np.repeat(patterns, np.array(_LSAT_COUNTS[section].split(), dtype=int), axis=0)
    # In the published order, every unshuffled fold would be a different population.
    data = data[np.arange(len(data)) * 847 % len(data)]
    names = [f"item{number}" for number in range(1, 6)]
    return Bunch(
        data=pd.DataFrame(data, columns=names) if as_frame else data,
        feature_names=names,
        DESCR=(
            f"Law School Admission Test, section {section}: 1,000 persons by 5 items, 1 for right. "
            "From the pattern counts of Bock and Lieberman (1970), in a fixed mixed order."
        ),
    )


def load_lsat6(*, as_frame: bool = False) -> Bunch:
    """Section 6 of the LSAT (Bock and Lieberman, 1970): 1,000 persons by 5 items.

    Returns a Bunch of ``data`` (a DataFrame if `as_frame`), ``feature_names`` and ``DESCR``.
    """
    return _load_lsat(6, as_frame)


def load_lsat7(*, as_frame: bool = False) -> Bunch:
    """Section 7 of the LSAT, in the form of :func:`load_lsat6`."""
    return _load_lsat(7, as_frame)


def load_colorado_items() -> ItemBank:
    """The 31 2PL items of a Colorado mathematics test, V1 to V31.

    The parameters are those printed in Derek Briggs' (University of Colorado) scoring tutorial.
    """
    a, b = (np.array(text.split(), float) for text in (_COLORADO_SLOPES, _COLORADO_DIFFICULTIES))
    return ItemBank.logistic(a, b, names=[f"V{number}" for number in range(1, 32)])
