"""Responses as people really hold them give the clean result, or an error that names the cause."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklirt import (
    GroupDistributionEstimator,
    ItemBank,
    ItemCalibrator,
    LatentDistribution,
    LatentDistributionEstimator,
    ThetaScorer,
    diagnostics,
    responses_from_long,
)
from sklirt.datasets import make_responses
from tests import shared

MADE = make_responses(80, 6, missing_rate=0.15, as_frame=True, random_state=0)
BANK, FRAME = MADE.bank, MADE.data.copy()
FRAME.iloc[5], FRAME["item3"] = np.nan, np.nan
GAPS, FULL = FRAME.to_numpy(), FRAME.fillna(0).to_numpy()
GROUPS = np.arange(80) % 2


def text(blank, form="{:.0f}"):
    return FRAME.map(lambda x: blank if np.isnan(x) else form.format(x))


def stored(values, kind=sparse.csr_array):
    rows, columns = np.nonzero(~np.isnan(values))
    return kind(sparse.coo_array((values[rows, columns], (rows, columns)), values.shape))


def mapped(path):
    np.save(path / "X.npy", FULL.astype(np.int8))
    return np.load(path / "X.npy", mmap_mode="r")


# Each form: the table, the clean array that it stands for, and its missing_values.
FORMS = {
    "bool": (FULL > 0, FULL, np.nan),
    "uint8": (FULL.astype(np.uint8), FULL, np.nan),
    "int64 by column": (np.asfortranarray(FULL, dtype=int), FULL, np.nan),
    "float32 by row": (np.ascontiguousarray(GAPS, dtype=np.float32), GAPS, np.nan),
    "big-endian strided": (np.repeat(GAPS, 2, axis=0).astype(">f8")[::2], GAPS, np.nan),
    "memory map": (mapped, FULL, np.nan),
    "masked": (np.ma.array(FRAME.fillna(7).to_numpy(int), mask=np.isnan(GAPS)), GAPS, np.nan),
    "objects with None": (np.where(np.isnan(GAPS), None, GAPS), GAPS, np.nan),
    "list with pd.NA": (np.where(np.isnan(GAPS), pd.NA, GAPS).tolist(), GAPS, np.nan),
    "text array": (text("").to_numpy(str), GAPS, np.nan),
    "one code": (FRAME.fillna(-1).to_numpy(int), GAPS, -1),
    "several codes": (
        FRAME.fillna({"item1": 999, "item2": -9.5, "item3": 255}),
        GAPS,
        [999, -9.5, 255],
    ),
    "text code": (text(" . "), GAPS, ["."]),
    "mixed dtypes": (FRAME.fillna(0).astype({"item1": bool, "item2": "int8"}), FULL, np.nan),
    "nullable": (
        FRAME.astype("Int8").astype({"item1": "boolean", "item2": "Float64"}),
        GAPS,
        np.nan,
    ),
    "arrow": (FRAME.astype("int64[pyarrow]").astype({"item1": "bool[pyarrow]"}), GAPS, None),
    "categorical": (FRAME.astype(pd.CategoricalDtype([1, 5, 0])), GAPS, np.nan),
    "categorical text": (text(None).astype("category"), GAPS, pd.NA),
    "spaced text": (text("  ", " {:.1f} ").add_suffix(" "), GAPS, np.nan),
    "string dtype": (text(None).astype("string"), GAPS, np.nan),
    "polars": (
        pl.from_pandas(FRAME).cast(pl.Int8).cast({"item1": pl.Boolean, "item2": pl.String}),
        GAPS,
        np.nan,
    ),
    "arrow table": (pa.Table.from_pandas(FRAME), GAPS, np.nan),
    "csr": (stored(GAPS), GAPS, "unstored"),
    "csc matrix": (stored(GAPS, sparse.csc_matrix), GAPS, "unstored"),
    "coo with a code": (
        stored(FRAME.fillna({"item1": 9}).to_numpy(), sparse.coo_array),
        GAPS,
        ["unstored", 9],
    ),
}


def everything(X, missing_values, bank=BANK):
    """The result of every method of every estimator that takes responses alone."""
    results = []
    for items in (bank, None):
        scorer = ThetaScorer(items, method="wle", missing_values=missing_values).fit(X)
        results += [scorer.transform(X), scorer.report(X)["n_answered"], scorer.score_samples(X)]
        results += [scorer.plausible_values(X, random_state=0), scorer.score(X)]
        population = LatentDistributionEstimator(items, missing_values=missing_values).fit(X)
        results += [population.transform(X), population.domain_score()]
    results += [scorer.expected_responses(X) - bank.to_frame()["first_category"][0]]
    results += [diagnostics.reliability(scorer, X), diagnostics.item_fit(scorer, X)]
    results += [diagnostics.person_fit(scorer, X), diagnostics.residual_correlations(scorer, X)]
    known = LatentDistributionEstimator(bank, missing_values=missing_values).fit(X)
    calibrator = ItemCalibrator(missing_values=missing_values).fit(X)
    return [
        *results,
        known.sample_posterior(X, 2, 0),
        calibrator.bic(X),
        calibrator.summary(X)["a_se"],
    ]


def snapshot(X):
    parts = (X.tocoo().data, *X.tocoo().coords) if sparse.issparse(X) else [X]
    return [repr(np.asanyarray(part).tolist()) for part in parts]


def assert_all_close(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert_allclose(result, wanted, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_result_and_is_left_unchanged(name, tmp_path):
    X, clean, missing_values = FORMS[name]
    X = X(tmp_path) if callable(X) else X
    before = snapshot(X)
    assert_all_close(everything(X, missing_values), everything(clean, np.nan))
    assert snapshot(X) == before


@pytest.mark.parametrize("name", [n for n, form in FORMS.items() if "unstored" not in str(form[2])])
def test_each_dense_form_takes_a_group_column(name, tmp_path):
    X, clean, missing_values = FORMS[name]
    X = X(tmp_path) if callable(X) else X
    if isinstance(X, pd.DataFrame):
        X = X.assign(group=GROUPS)
    elif isinstance(X, pl.DataFrame):
        X = X.with_columns(group=GROUPS)
    elif isinstance(X, pa.Table):
        X = X.append_column("group", [GROUPS])
    else:
        X = (np.ma if np.ma.isMaskedArray(X) else np).column_stack([X, GROUPS > 0])
    for items in (BANK, None):
        estimator = GroupDistributionEstimator(
            items, group_column=-1, missing_values=missing_values
        )
        found = estimator.fit_transform(X), estimator.domain_scores()
        labelled = np.column_stack([clean, GROUPS])
        assert_all_close(found, (estimator.fit_transform(labelled), estimator.domain_scores()))


def test_codes_that_start_at_one():
    from_one = ItemBank.from_frame(BANK.to_frame().assign(first_category=1))
    assert_all_close(everything(FRAME.fillna(-1) + 1, 0, from_one), everything(GAPS, np.nan))


@pytest.mark.parametrize(
    "estimator", [ThetaScorer(BANK), ItemCalibrator(), LatentDistributionEstimator(BANK)]
)
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (0.5, "0.5 is not a whole number"),
        (np.inf, "inf is infinite"),
        (-np.inf, "-inf is infinite"),
        ("B", "'B' is not a number.*score letters"),
        ("1,0", "'1,0' is not a number.*decimal"),
        (256, "256 is"),
        (99, "99 is.*missing_values"),
        (-1, "-1 is"),
        (1e300, "1"),
    ],
)
def test_a_bad_cell_is_named(estimator, value, message):
    X = FRAME.set_axis([f"p{row}" for row in range(80)]).astype(object)
    X.loc["p7", "item2"] = value
    for table, where in ((X.infer_objects(), "'item2', row 'p7'"), (X.to_numpy(), "1, row 7")):
        with pytest.raises(ValueError, match=f"Column {where}: {message}"):
            estimator.fit(table)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME.T, "transposed"),
        (FRAME.T.add_prefix("p").reset_index(), "transposed"),
        (GAPS.T, "transposed"),
        (
            FRAME.set_axis(["item1", "item1 ", *FRAME.columns[2:]], axis=1),
            "Duplicate column name 'item1'",
        ),
        (FRAME.assign(item1=pd.Timestamp(0)), "'item1', row 0.*not a number"),
        ([[1, 0], [1]], "differ in length"),
        (FULL[0], "Reshape your data"),
        (FRAME[:0], "0 sample"),
        (
            FULL + 2 * (np.arange(6) == 4),
            "Column 4, row 0: [23] is not one of the item's codes, 0 to 1",
        ),
        (stored(GAPS), "missing_values='unstored'"),
        (sparse.coo_array(([1, 1], ([3, 3], [2, 2])), (5, 6)), "Column 2, row 3.*duplicate"),
        (sparse.csr_array(([1, 1], [2, 2], [0, 2]), (1, 6)), "Column 2, row 0.*duplicate"),
    ],
)
def test_a_bad_table_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        ThetaScorer(BANK).fit(X)


def test_sparse_and_weight_refusals():
    with pytest.raises(ValueError, match="only ones"):
        ItemCalibrator(missing_values="unstored").fit(sparse.csr_array(FULL))
    with pytest.raises(ValueError, match="Column 5, row 79: 3 is not"):
        ThetaScorer(BANK, missing_values="unstored").fit(
            stored(np.vstack([GAPS[:-1], [0] * 5 + [3]]))
        )
    for bad in (-2, np.nan):
        with pytest.raises(ValueError, match=f"row 4 holds {bad}"):
            ItemCalibrator().fit(GAPS, sample_weight=np.where(np.arange(80) == 4, bad, 1))


CSV = FRAME.drop(columns="item3").to_csv(index=False, float_format="%.0f")
SAME_FILES = {
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "stray spaces": CSV.replace(",", " , "),
    "blank lines": CSV.replace("\n", "\n\n"),
    "empty rows": CSV + ",,,,\n,,,,\n",
    "spreadsheet booleans": CSV[:30] + CSV[30:].replace("1", "TRUE").replace("0", "FALSE"),
}
REFUSED_FILES = {
    "sep=';'": FRAME.to_csv(index=False, sep=";", decimal=","),
    r"sep='\\t'": CSV.replace(",", "\t"),
    "skiprows": "Spring test,,,,\n" + CSV,
    "title row": "Spring test\n" + CSV,
    "index_col=0": FRAME[:4].to_csv(),
    "header=None": pd.DataFrame(FULL).astype(int).to_csv(index=False, header=False),
    "index_col=False": CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
}


@pytest.mark.parametrize("items", [BANK, None])
@pytest.mark.parametrize("name", SAME_FILES)
def test_files_that_read_cleanly(name, items):
    X = pd.read_csv(io.BytesIO(SAME_FILES[name].encode()))
    expected = ThetaScorer(items).fit_transform(FRAME.drop(columns="item3"))
    assert_allclose(ThetaScorer(items).fit_transform(X)[:80], expected, atol=1e-9)


@pytest.mark.parametrize("items", [BANK, None])
@pytest.mark.parametrize("fix", REFUSED_FILES)
def test_misread_files_name_their_fix(fix, items):
    content = REFUSED_FILES[fix]
    X = pd.read_csv(io.StringIO(content), usecols=[0] if ";" in content else None)
    with pytest.raises(ValueError, match=fix):
        ThetaScorer(items).fit(X)


LOG = pd.DataFrame(
    {
        "who": ["b", "a", "b ", "a", "a"],
        "what": [20, 10, 20, 20, 30],
        "right": ["1", "0", "0", "1", ""],
    }
)


@pytest.mark.parametrize("frame", [LOG, pl.from_pandas(LOG)], ids=["pandas", "polars"])
def test_a_log_becomes_sparse_with_its_zeros(frame):
    X, persons, names = responses_from_long(
        frame, "who", "what", "right", items=None, duplicates="first"
    )
    assert isinstance(X, sparse.csr_array)
    assert (X.nnz, persons.tolist(), names.tolist()) == (3, ["a", "b"], [10, 20, 30])
    assert X.toarray().tolist() == [[0, 1, 0], [0, 1, 0]]
    bank = ItemBank.logistic(1, [0, 1, 2, 3], names=[40, 30, 20, 10])
    X, _, names = responses_from_long(frame, "who", "what", "right", items=bank, duplicates="last")
    assert tuple(names) == bank.names
    dense = [[np.nan, np.nan, 1, 0], [np.nan, np.nan, 0, np.nan]]
    scorer = ThetaScorer(bank, missing_values="unstored")
    assert_allclose(scorer.fit_transform(X), scorer.fit_transform(dense))


@pytest.mark.parametrize(
    ("frame", "items", "message"),
    [
        (LOG, None, "row 2: a duplicate answer of person 'b' to item '20'"),
        (LOG, [10, 20], "'what', row 4: '30' is not in items"),
        (LOG, [10, 10], "Duplicate name"),
        (LOG, ItemBank.logistic(1, 0), "no names"),
        (LOG.assign(who=["a", None, "b", "c", "d"]), None, "'who', row 1: the label is missing"),
        (LOG.assign(right="yes"), None, "'right', row 0: 'yes' is not a number"),
        (LOG.drop(columns="who"), None, "needs one column 'who'"),
    ],
)
def test_a_bad_log_is_refused(frame, items, message):
    with pytest.raises(ValueError, match=message):
        responses_from_long(frame, "who", "what", "right", items=items)


def test_a_logs_missing_codes_are_not_duplicates():
    log = LOG.assign(right=["skipped", 0, 1, 9, 1])
    X, _, _ = responses_from_long(
        log, "who", "what", "right", items=None, missing_values=["skipped", 9]
    )
    assert (X.nnz, X.toarray().tolist()) == (3, [[0, 0, 1], [0, 1, 0]])


def peak_bytes(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_sparse_responses_are_never_made_dense():
    rng, n = np.random.default_rng(0), 30_000
    columns = (np.arange(n)[:, None] + [0, 11, 257]) % n
    X = sparse.csr_array((rng.integers(0, 2, 3 * n), columns.ravel(), 3 * np.arange(n + 1)), (n, n))
    scorer = ThetaScorer(ItemCalibrator(tol=0.1), missing_values="unstored")
    scores, peak = peak_bytes(lambda: scorer.fit_transform(X))
    assert np.isfinite(scores).all()
    assert peak < n * n / 2


def test_the_assistments_log():
    def from_log_to_scores():
        log = shared.table("responses/assistments_log")
        X, _, _ = responses_from_long(
            log, "user_id", "item_id", "correct", items=None, duplicates="first"
        )
        return X, ThetaScorer(missing_values="unstored").fit_transform(X)

    (X, scores), peak = peak_bytes(from_log_to_scores)
    assert peak < 1e9
    assert np.corrcoef(scores[:, 0], X.sum(axis=1) / np.diff(X.indptr))[0, 1] > 0.7


def test_limits_are_refused_before_memory_is_taken():
    scorer, population = ThetaScorer(BANK).fit(GAPS), LatentDistributionEstimator(BANK).fit(GAPS)
    endless = np.broadcast_to(np.int8(1), (10**9, 6))
    long_test = ThetaScorer(ItemBank.logistic(1, np.zeros(5001))).fit(np.ones((1, 5001)))
    for call in (
        lambda: scorer.plausible_values(GAPS, 10**9),
        lambda: scorer.expected_responses(endless),
        lambda: population.transform(endless),
        lambda: population.sample_posterior(GAPS, 10**9),
        lambda: population.distribution_.sample(10**10),
        lambda: make_responses(10**6, 10**6),
        lambda: LatentDistribution(np.arange(5001), np.ones(5001)),
    ):
        assert peak_bytes(lambda call=call: pytest.raises(ValueError, call).match("limit"))[1] < 5e6
    with pytest.raises(ValueError, match="limit"):
        long_test.sum_score_table()
