"""The tables that the benchmark times, and the jobs on each."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklirt import ItemBank, ItemCalibrator, responses_from_long
from sklirt.datasets import make_responses

REAL = Path(__file__).parents[3] / "shared" / "data" / "responses"
SCORING = ("eap", "map", "mle", "wle")
USUAL = ("eap", "map", "mle", "calibrate")


class Data(NamedTuple):
    """`X` is floats from 0, with NaN for gaps. `form` is how sklirt gets it."""

    X: np.ndarray
    bank: ItemBank
    model: str
    form: str = "array"


def simulated(n_persons, n_items, model="2pl", form="array", missing_rate=0.0):
    made = make_responses(
        n_persons, n_items, model=model, n_categories=5, missing_rate=missing_rate, random_state=7
    )
    return Data(made.data, made.bank, model, form)


def booklets():
    data = simulated(20_000, 175)
    start = 12.5 * (np.arange(20_000) % 14)
    data.X[(np.arange(175) - start[:, None]) % 175 >= 25] = np.nan
    return data


def steep():
    rng = np.random.default_rng(7)
    bank = ItemBank.logistic(rng.uniform(1, 12, 40), rng.normal(size=40))
    return Data(bank.simulate(rng.normal(size=50_000), rng), bank, "2pl")


def real(name, model):
    table = pd.read_csv(REAL / f"{name}.csv")
    if name == "assistments_log":
        columns = "user_id", "item_id", "correct"
        log = responses_from_long(table, *columns, items=None, duplicates="first")[0].tocoo()
        X = np.full(log.shape, np.nan)
        X[log.coords] = log.data
    else:
        others = ["IDSCHOOL", "HOUWGT", "ASMMAT01", "schoolid", "pv1read"]
        X = table.drop(columns=others, errors="ignore").to_numpy(float)
        X = np.ascontiguousarray(X - np.nanmin(X))
    form = "sparse" if name == "assistments_log" else "array"
    return Data(X, ItemCalibrator(model).fit(X).items_, model, form)


MAIN = {
    "100,000 by 40, 2PL": (
        partial(simulated, 100_000, 40),
        (*SCORING, "distribution", "calibrate"),
    ),
    "100,000 by 40, 3PL": (partial(simulated, 100_000, 40, "3pl"), (*SCORING, "calibrate")),
    "100,000 by 40, graded": (partial(simulated, 100_000, 40, "graded"), (*SCORING, "calibrate")),
    "one row by 40": (partial(simulated, 1, 40, form="fitted"), ("eap", "map")),
}
OTHERS = {
    "100,000 by 40, DataFrame": (partial(simulated, 100_000, 40, form="frame"), ("eap", "mle")),
    "100,000 by 40, Pipeline": (partial(simulated, 100_000, 40, form="pipeline"), ("eap",)),
    "100 by 20": (partial(simulated, 100, 20), USUAL),
    "1,500 by 31": (partial(simulated, 1500, 31), (*USUAL, "distribution")),
    "1,000,000 by 100": (partial(simulated, 1_000_000, 100), ("eap", "mle", "calibrate")),
    "300 by 20,000": (partial(simulated, 300, 20_000), USUAL),
    "booklets, 20,000 by 175": (booklets, USUAL),
    "sparse log, 3,000 by 5,000": (partial(simulated, 3000, 5000, "2pl", "sparse", 0.98), USUAL),
    "steep, 50,000 by 40": (steep, USUAL),
    "five categories, 10,000 by 25, GPCM": (partial(simulated, 10_000, 25, "gpcm"), USUAL),
    "grid search, 3,000 by 30": (partial(simulated, 3000, 30), ("search",)),
    "50 fits of 200 by 10": (partial(simulated, 10_000, 10), ("many fits",)),
}
REAL_MODELS = {
    "colorado_math": "2pl",
    "act_form_x": "3pl",
    "act_form_y": "3pl",
    "verbal_aggression": "graded",
    "promis_depression": "graded",
    "timss_austria": "2pl",
    "pisa_usa_reading": "gpcm",
    "llm_arc_short": "2pl",
    "llm_arc_long": "2pl",
    "assistments_log": "2pl",
}
OTHERS |= {
    name: (partial(real, name, model), ("eap", "calibrate"))
    for name, model in REAL_MODELS.items()
    if (REAL / f"{name}.csv").exists()
}
