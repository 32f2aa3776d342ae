import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
import sklearn
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from sklirt import ItemBank, LatentDistribution
from tests import shared
from tests.banks import mixed_bank, named

THETA = np.linspace(-3, 3, 7)[:, None]
STORED = Path(__file__).parent / "stored"
BANK = named(mixed_bank(np.random.default_rng(0), slopes=(-2, 3), D=1.7))


def read(text, **arguments):
    return ItemBank.from_frame(pd.read_csv(io.BytesIO(text.encode())), **arguments)


def assert_same_items(bank, other):
    assert bank.names == other.names
    assert_allclose(bank.probability(THETA[:, 0]), other.probability(THETA[:, 0]), atol=1e-12)


@pytest.mark.parametrize(
    "bank", [BANK, BANK[:3], BANK[-2:], ItemBank.graded(1, [[0]], first_category=1)]
)
def test_the_stored_form_comes_back(bank):
    frame = bank.to_frame()
    assert ItemBank.from_frame(frame) == ItemBank.from_frame(frame.convert_dtypes()) == bank
    for index in (True, False):
        assert_same_items(read(frame.to_csv(index=index)), bank)
    pd.testing.assert_frame_equal(frame, bank.to_frame())


def test_tables_as_spreadsheets_save_them():
    text = BANK.to_frame().to_csv(index=False)
    header, rest = text.split("\n", 1)
    for variant in (
        "\ufeff" + text.replace("\n", "\r\n"),
        header.upper() + "\n" + rest,
        text.replace(",", " , "),
        text.replace("\n", "\n" + "," * header.count(",") + "\n"),
        text.replace("\n", ",,\n"),
    ):
        assert_same_items(read(variant), BANK)


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        (
            "Slope,Difficulty,g\n2,1,.2\n1,0,",
            {"D": 1.7},
            ItemBank.logistic([2, 1], [1, 0], [0.2, 0], D=1.7),
        ),
        ("a,b,c,d,D\n2,1,.2,.9,1.7", {}, ItemBank.logistic(2, 1, 0.2, 0.9, D=1.7)),
        (",a1,d,g,u\nx,2,1,.2,.9", {}, ItemBank.logistic(2, -0.5, 0.2, 0.9, names=["x"])),
        ("question,a,b\nx,2,1", {"D": 1}, ItemBank.logistic(2, 1, names=["x"])),
        ("a1,d1,d2\n2,1,-3", {}, ItemBank.graded(2, [[-0.5, 1.5]])),
        ("a1,ak0,ak1,ak2,d0,d1,d2\n2,0,1,2,0,1,-3", {}, ItemBank.partial_credit(2, [[-0.5, 2]])),
        (
            "a,b,d1,d2\n2,1,.5,-.5",
            {"D": 1, "model": "partial_credit"},
            ItemBank.partial_credit(2, [[0.5, 1.5]]),
        ),
        (
            "item_id,a,cb1,cb2\n7,2,0,1",
            {"D": 1, "first_category": 1},
            ItemBank.graded(2, [[0, 1]], names=[7], first_category=1),
        ),
        (
            "alphaj,deltaj1,deltaj2\nx,2,1,0",
            {"D": 1},
            ItemBank.partial_credit(2, [[1, 0]], names=["x"]),
        ),
        (
            "a,b,b1,b2\n1,0,,\n2,,0,1",
            {"D": 1, "model": "graded"},
            ItemBank.concat([ItemBank.logistic(1, 0), ItemBank.graded(2, [[0, 1]])]),
        ),
    ],
)
def test_other_programs_conventions(text, arguments, expected):
    assert read(text, **arguments) == expected


def test_an_intercept_survives_a_zero_slope():
    assert_allclose(read("a1,d,g\n0,1.5,.2").expected_score([-1, 4]), 0.2 + 0.8 * expit(1.5))


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("a,b\n1,0", {}, "Pass D=1"),
        ("a,b1,b2\n1,0,1", {"D": 1}, "model='graded' or model='partial_credit'"),
        ("a,b,d1,d2\n1,0,1,-1", {"D": 1}, "model="),
        ("a,cb1\n1,0", {"D": 1}, "first_category=1"),
        ("a,d\n1,0.5", {"D": 1}, "meaning of 'd'.*'a1'"),
        ("a1,b,d\n1,0,0.5", {"D": 1}, "meaning of 'd'"),
        ("a,b,D\n1,0,1.7", {}, "scaling constant"),
        ("a1,d\n1,0", {"D": 1.7}, "D"),
        ("a,b,scaling\n1,0,1.7", {"D": 1}, "conflicts"),
        ("a1,d1,d2\n1,1,0", {"model": "partial_credit"}, "conflict"),
        ("a1,a2,d\n1,1,0", {}, "several slopes"),
        ("a1,ak0,ak1,d0,d1\n1,0,2,0,1", {}, "nominal"),
        ("a,b,pseudo\n1,0,0.2", {"D": 1}, "'pseudo'.*may be a parameter"),
        ("a,b,b\n1,0,1", {"D": 1}, "Duplicate"),
        ("a,b1,b3\n1,0,1", {"D": 1, "model": "graded"}, "without gaps"),
        ("item,a,b\nx,1,0\ny,1,", {"D": 1}, r"'y' \(row 1\) has b=nan"),
        ("item,a,b\nx,1,0\nx,1,0", {"D": 1}, "Duplicate item name 'x'"),
        ("item,a,b\nx,1,0\nNA,1,0", {"D": 1}, "keep_default_na"),
        ('item,a,b\nx,"1,5",0', {"D": 1}, r"'a', row 0 \(item 'x'\): '1,5'.*decimal=','"),
        ("item;a;b\nx;1,5;0,2", {"D": 1}, "sep=';'"),
        ("Spring bank,,\nitem,a,b\nx,1,0", {"D": 1}, "skiprows"),
        ("item,a,b\nx,1,0\nTotal,1,0", {"D": 1}, "'Total', looks like a summary"),
        ("a,b1,B2 (top)\n1,0,2", {"D": 1, "model": "graded"}, "may be a parameter"),
        ("b\n0.5", {"D": 1}, "slope"),
    ],
)
def test_nothing_that_changes_the_scores_is_guessed(text, arguments, message):
    with pytest.raises(ValueError, match=message):
        read(text, **arguments)


def logistic(z, c=0.0, d=1.0):
    p = np.asarray(c) + (np.asarray(d) - np.asarray(c)) * expit(z)
    return np.stack([1 - p, p], axis=-1)


def steps(z):
    z = np.concatenate([np.zeros_like(z[..., :1]), z.cumsum(axis=-1)], axis=-1)
    return softmax(np.nan_to_num(z, nan=-np.inf), axis=-1)


def graded(z):
    return -np.diff(expit(z), prepend=1, append=0)


def z_of(a, b):
    return a.to_numpy()[:, None] * (THETA[:, :, None] - np.asarray(b).reshape(len(a), -1))


def naep(t):
    three = np.pad(logistic(z_of(1.7 * t.a, t.b)[..., 0], t.c.fillna(0)), [(0, 0), (0, 0), (0, 4)])
    credit = steps(z_of(1.7 * t.a, t.b.to_numpy()[:, None] - t.filter(regex=r"^d\d").to_numpy()))
    return np.where(t.d1.isna().to_numpy()[:, None], three, credit)


def act(t):
    return logistic(z_of(1.7 * t.discrimination, t.difficulty)[..., 0], t.asymptote)


TABLES = {
    "act_form_x": ({"D": 1.7}, act),
    "act_form_y": ({"D": 1.7}, act),
    "catr_4pl": ({"D": 1}, lambda t: logistic(z_of(t.a, t.b)[..., 0], t.c, t.d)),
    "catr_partial_credit": ({"D": 1}, lambda t: steps(z_of(t.alphaj, t[["deltaj1", "deltaj2"]]))),
    "colorado_math": ({"D": 1}, lambda t: logistic(z_of(t.a, t.b)[..., 0])),
    "llm_arc_short_mirt": ({}, lambda t: logistic(t.a1.to_numpy() * THETA + t.d.to_numpy())),
    "mirt_2pl_traditional": ({"D": 1}, lambda t: logistic(z_of(t.a, t.b)[..., 0])),
    "mirt_gpcm_traditional": (
        {"D": 1, "model": "partial_credit"},
        lambda t: steps(z_of(t.a, t.iloc[:, 2:])),
    ),
    "mirt_graded_traditional": (
        {"D": 1, "model": "graded"},
        lambda t: graded(z_of(t.a, t.iloc[:, 2:])),
    ),
    "naep_math_2015": ({"D": 1.7, "model": "partial_credit"}, naep),
    "promis_depression": (
        {"D": 1, "first_category": 1},
        lambda t: graded(z_of(t.a, t.iloc[:, 3:])),
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_real_tables_give_the_right_probabilities(name):
    table, (arguments, formula) = shared.table("parameters/" + name), TABLES[name]
    bank = ItemBank.from_frame(table, **arguments)
    found = bank.probability(THETA[:, 0])
    assert_allclose(found, formula(table)[..., : found.shape[2]], atol=1e-12)
    assert (bank.names is None) == name.startswith(("act", "catr_4pl"))
    for needed in arguments:
        with pytest.raises(ValueError, match=f"{needed}="):
            ItemBank.from_frame(table, **arguments | {needed: None})
    if name.endswith("traditional"):
        intercepts = shared.table("parameters/" + name.replace("traditional", "intercepts"))
        assert_same_items(ItemBank.from_frame(intercepts), bank)


# The files in tests/stored are what users hold from format 1. They must never be written again.
STORED_BANK = ItemBank.concat(
    [
        ItemBank.logistic(
            [1.25, -0.5], [0.5, -1], [0, 0.25], [1, 0.875], D=1.7, names=["q1", "q2"]
        ),
        ItemBank.graded(2, [[-1, 0, 1.5]], names=["mood"], first_category=1),
        ItemBank.partial_credit(0.75, [[0.5, -0.5]], names=["essay"]),
    ]
)


def test_stored_tables_of_format_1_open():
    assert ItemBank.from_frame(pd.read_csv(STORED / "items_1.csv")) == STORED_BANK
    distribution = LatentDistribution.from_frame(pd.read_csv(STORED / "distribution_1.csv"))
    assert distribution == LatentDistribution([-1.5, 0, 2], [1, 2, 5])


def test_stored_pickles_of_format_1_open():
    bank, distribution = pickle.loads((STORED / "values_1.pickle").read_bytes())
    assert (bank, distribution) == (STORED_BANK, LatentDistribution([-1.5, 0, 2], [1, 2, 5]))
    path = STORED / f"estimators_1_sklearn_{sklearn.__version__}.pickle"
    if not path.exists() or scipy.__version__ < "1.17" or pd.__version__ < "3":
        pytest.skip("estimator pickles are promised only under the libraries that wrote them")
    for estimator, X, log_likelihoods in pickle.loads(path.read_bytes()):
        assert_allclose(estimator.score_samples(X), log_likelihoods, atol=1e-5)
