"""Responses simulated from random items."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from sklirt.arrays import as_generator, check_choice, check_count
from sklirt.core.calibration.design import MODELS, Role
from sklirt.items.bank import ItemBank
from sklirt.limits import check_category_count, check_output_size


def make_responses(
    n_persons: int = 500,
    n_items: int = 20,
    *,
    model: str = "2pl",
    n_categories: int = 4,
    missing_rate: float = 0.0,
    as_frame: bool = False,
    random_state: Any = None,
) -> Bunch:
    """Simulate a standard normal population that answers random items.

    Parameters
    ----------
    n_persons, n_items : int
    model : str, default="2pl"
        Any of :class:`~sklirt.ItemCalibrator`'s models.
    n_categories : int, default=4
        For the polytomous models.
    missing_rate : float, default=0
        The chance that a response is NaN.
    as_frame : bool, default=False
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    Bunch
        ``data``, ``feature_names``, and the true ``theta`` and ``bank`` of items.
    """
    check_choice(model, "model", tuple(MODELS))
    check_output_size("X", check_count(n_persons, "n_persons"), check_count(n_items, "n_items"))
    check_category_count(check_count(n_categories, "n_categories", minimum=2))
    if not 0 <= missing_rate <= 1:
        raise ValueError(f"missing_rate must lie in [0, 1]; got {missing_rate}.")
    rng, (family, role, asymptotes) = as_generator(random_state), MODELS[model]
    names = [f"item{number}" for number in range(1, n_items + 1)]
    a, b = rng.lognormal(0.2, 0.3, n_items), rng.normal(size=n_items)
    if role is not Role.FREE:
        a[:] = 1.0 if role is Role.UNIT_SLOPE else a[0]
    if family.name == "logistic":
        c, d = rng.uniform(0.1, 0.25, n_items), rng.uniform(0.9, 0.98, n_items)
        bank = ItemBank.logistic(a, b, *(c, d)[: len(asymptotes)], names=names)
    else:
        steps = rng.uniform(1.5, 3.5, (n_items, n_categories - 1)).cumsum(axis=1) / n_categories
        steps += 0.7 * b[:, None] - steps.mean(axis=1, keepdims=True)
        bank = getattr(ItemBank, family.name)(a, steps, names=names)
    theta = rng.normal(size=n_persons)
    data = bank.simulate(theta, rng)
    if missing_rate:
        data[rng.random(data.shape) < missing_rate] = np.nan
    table = pd.DataFrame(data, columns=names) if as_frame else data
    return Bunch(data=table, feature_names=names, theta=theta, bank=bank)
