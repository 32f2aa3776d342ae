"""Real data and other programs' results, from a folder beside the checkout if it is there."""

from pathlib import Path

import pandas as pd
import pytest

DATA = Path(__file__).parents[2] / "shared" / "data"
NOT_ITEMS = ["IDSCHOOL", "HOUWGT", "ASMMAT01", "schoolid", "pv1read"]


def path(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs ../shared/data/{name}, which can't be shipped")
    return DATA / name


def table(name):
    if name.startswith("parameters/catr"):
        return pd.read_csv(path(name + ".tsv"), sep="\t")
    return pd.read_csv(path(name + ".csv"))


def responses(name):
    return table("responses/" + name).drop(columns=NOT_ITEMS, errors="ignore")
