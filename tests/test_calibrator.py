import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator

from sklirt import ItemBank, ItemCalibrator, LatentDistributionEstimator, ThetaScorer
from sklirt.datasets import load_colorado_items, load_lsat6, load_lsat7, make_responses
from tests import literal, shared

MODELS = ["rasch", "1pl", "2pl", "3pl", "4pl", "graded", "pcm", "gpcm"]
MADE = make_responses(600, 10, as_frame=True, random_state=0)
Z = np.linspace(-7, 7, 141)


def column(bank, name):
    return bank.to_frame()[name].to_numpy()


def parameters(table):
    return table.filter(regex=r"^([abcd]|b\d+)$")


def literal_log_likelihood(bank, X, mean=0.0, sd=1.0):
    return literal.marginal_log_likelihood(bank, X, mean + sd * Z, stats.norm.pdf(Z) / 10).sum()


def test_lsat_gives_the_published_log_likelihoods():
    for load, model, published in [
        (load_lsat6, "rasch", -2466.938),
        (load_lsat6, "2pl", -2466.653),
        (load_lsat7, "2pl", -2658.805),
    ]:
        fitted = ItemCalibrator(model, item_prior=None).fit(load().data)
        assert fitted.log_likelihood_ == pytest.approx(published, abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_no_single_parameter_can_raise_the_literal_likelihood(model):
    X = make_responses(3000, 8, model=model, n_categories=3, missing_rate=0.1, random_state=1).data
    fitted = ItemCalibrator(model, item_prior=None).fit(X)
    table, population = fitted.items_.to_frame(), fitted.distribution_.args
    best = literal_log_likelihood(fitted.items_, X, *population)
    assert fitted.converged_
    assert fitted.log_likelihood_ == pytest.approx(best, abs=1e-3)
    tied = model in ("rasch", "1pl", "pcm")
    fixed = {"3pl": ["d"], "4pl": []}.get(model, ["c", "d"])
    for name in parameters(table).columns.difference(fixed):
        for step in (-0.003, 0.003):
            nudged = table.copy()
            nudged.loc[slice(None) if tied and name == "a" else 2, name] += step
            if name not in "cd" or 0 < nudged.loc[2, name] < 1:
                assert (
                    literal_log_likelihood(ItemBank.from_frame(nudged), X, *population)
                    < best + 1e-3
                )


def test_standard_errors_equal_the_literal_hessians():
    X = make_responses(400, 4, model="graded", n_categories=3, random_state=2).data
    fitted = ItemCalibrator(item_prior=None).fit(X)
    summary = fitted.summary(X)

    def loss(x):
        return -literal_log_likelihood(ItemBank.graded(x[::3], x.reshape(4, 3)[:, 1:]), X)

    at = parameters(summary).to_numpy().ravel()
    hessian = optimize.approx_fprime(at, lambda x: optimize.approx_fprime(x, loss, 1e-4), 1e-4)
    expected = np.sqrt(np.diag(np.linalg.inv(hessian)))
    assert_allclose(summary[["a_se", "b1_se", "b2_se"]].to_numpy().ravel(), expected, rtol=0.005)
    assert ItemBank.from_frame(summary) == fitted.items_


def test_the_tutorial_from_raw_data():
    X, printed = shared.responses("colorado_math"), load_colorado_items().to_frame()[["a", "b"]]
    summary = ItemCalibrator(item_prior=None).fit(X).summary(X)
    assert_allclose(summary[["a", "b"]], printed, atol=0.003, rtol=0)
    assert_allclose(
        ItemCalibrator().fit(X).items_.to_frame()[["a", "b"]], printed, atol=0.03, rtol=0
    )
    reference = shared.table("reference/colorado_math_2pl")
    assert_allclose(summary[["a_se", "b_se"]], reference[["a_se", "b_se"]], rtol=0.03)


def test_the_priors_leave_steep_promis_slopes_alone():
    X = shared.responses("promis_depression")
    weak, flat = (ItemCalibrator(item_prior=prior).fit(X).items_ for prior in ("weak", None))
    assert_allclose(column(weak, "a"), column(flat, "a"), rtol=0.1)


@pytest.mark.parametrize("row", range(10))
def test_r_mirts_optimum_or_better(row):
    name, model, reference, _ = shared.table("reference/calibration_log_likelihoods").iloc[row]
    fitted = ItemCalibrator(model, item_prior=None).fit(shared.responses(name))
    assert fitted.converged_
    assert fitted.log_likelihood_ > reference - 0.05


def identified_bank(model, rng):
    bank = make_responses(1, 12, model=model, n_categories=3, random_state=rng).bank
    if model in ("3pl", "4pl"):  # asymptotes can be told only from items that reach them
        table = bank.to_frame().assign(a=rng.uniform(2, 3, 12), b=np.linspace(-0.9, 0.9, 12))
        return ItemBank.from_frame(table)
    return bank


@pytest.mark.parametrize("model", MODELS)
def test_error_falls_with_the_root_of_n_and_intervals_cover(model):
    # With fewer persons the 4PL leans on its priors, and its error falls more slowly.
    least, n_replications = (32_000, 12) if model == "4pl" else (2000, 24)
    rng, errors, covered = np.random.default_rng(0), {least: [], 4 * least: []}, []
    for _ in range(n_replications):
        bank = identified_bank(model, rng)
        for n, found in errors.items():
            X = bank.simulate(rng.normal(size=n), rng)
            fitted = ItemCalibrator(model).fit(X)
            found.append(parameters(fitted.items_.to_frame()) - parameters(bank.to_frame()))
        se = fitted.summary(X)[found[-1].columns + "_se"].to_numpy()
        covered.extend((np.abs(found[-1].to_numpy()) < 1.96 * se)[~np.isnan(se)])
    small, large = (np.sqrt(np.mean(np.square(found))) for found in errors.values())
    print(f"{model} error ratio: {small / large:.2f}, coverage: {np.mean(covered):.3f}")
    assert 1.6 < small / large < 2.4
    assert 0.92 <= np.mean(covered) <= 0.98


def test_rasch_has_unit_slopes_and_1pl_one_slope():
    X = ItemBank.logistic(1, np.linspace(-2, 2, 12)).simulate(
        np.random.default_rng(0).normal(0, 1.6, 3000), 1
    )
    rasch, common = (ItemCalibrator(m, item_prior=None).fit(X) for m in ("rasch", "1pl"))
    assert set(column(rasch.items_, "a")) == {1}
    assert rasch.distribution_.std() == pytest.approx(1.6, abs=0.08)
    assert_allclose(column(common.items_, "a"), rasch.distribution_.std(), rtol=1e-3)
    assert rasch.summary(X)["a_se"].isna().all()
    assert rasch.aic(X) == pytest.approx(2 * 13 - 2 * rasch.log_likelihood_)
    assert common.bic(X) == pytest.approx(np.log(3000) * 13 - 2 * common.log_likelihood_)


def test_models_mixed_by_column():
    bank = ItemBank.concat(
        [
            ItemBank.logistic([1, 1, 2, 1.5], [0, 1, -1, 0.5], [0, 0, 0, 0.2], names=list("pqrs")),
            ItemBank.partial_credit([1, 0.7], [[-1, 1], [0, -1, 1]], names=list("tu")),
            ItemBank.graded(1.5, [[-1, 0, 1]], names=["v"]),
        ]
    )
    X = pd.DataFrame(
        bank.simulate(np.random.default_rng(0).normal(0, 1.3, 60_000), 1), columns=bank.names
    )
    fitted = ItemCalibrator({"p": "rasch", "q": "rasch", "s": "3pl", "t": "pcm", 5: "gpcm"}).fit(X)
    assert column(fitted.items_, "model").tolist() == column(bank, "model").tolist()
    assert_allclose(parameters(fitted.items_.to_frame()), parameters(bank.to_frame()), atol=0.08)
    assert fitted.distribution_.std() == pytest.approx(1.3, abs=0.03)


def test_learning_a_skewed_population_improves_the_difficulties():
    rng, errors = np.random.default_rng(0), []
    for _ in range(5):
        bank = make_responses(1, 30, random_state=rng).bank
        theta = rng.gamma(2, size=5000)
        X = bank.simulate(stats.zscore(theta), rng)
        fits = ItemCalibrator().fit(X), LatentDistributionEstimator().fit(X)
        errors.append([column(fitted.items_, "b") - column(bank, "b") for fitted in fits])
        assert fits[1].converged_ and fits[1].optimality_gap_ < 1e-8 * 5000
        assert_allclose(
            [fits[1].distribution_.mean(), fits[1].distribution_.std()], [0, 1], atol=0.03
        )
    normal, learned = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    print(f"RMSE of b: {normal:.3f} under a normal population, {learned:.3f} under a learned one")
    assert learned < 0.7 * normal


@pytest.mark.parametrize("size", [0, 25])
@pytest.mark.parametrize("settings", [{}, {"model": "rasch"}, {"anchors": MADE.bank[:3]}], ids=str)
def test_the_joint_em_beats_two_separate_fits(settings, size):
    X = pd.DataFrame(MADE.bank.simulate(stats.zscore(MADE.theta**2), 0), columns=MADE.bank.names)
    calibrator = ItemCalibrator(item_prior=None, **settings)
    joint, separate = (
        LatentDistributionEstimator(items, prior_sample_size=size).fit(X)
        for items in (calibrator, FrozenEstimator(clone(calibrator).fit(X)))
    )
    assert joint.converged_
    assert joint.score(X) > separate.score(X)


def test_many_items_do_not_drag_the_scale_from_a_few_persons():
    rng = np.random.default_rng(0)
    X = ItemBank.logistic(rng.uniform(1.5, 3, 600), rng.normal(-1, 1, 600)).simulate(
        rng.normal(size=200), rng
    )
    for prior in (None, LatentDistributionEstimator()):
        theta = ThetaScorer(prior=prior).fit_transform(X)[:, 0]
        assert_allclose([theta.mean(), theta.std()], [0, 1], atol=0.1)


@pytest.mark.parametrize(("centre", "unit"), [(0, 1), (50, 10)])
def test_anchors_set_the_scale(centre, unit):
    table = make_responses(1, 20, random_state=0).bank.to_frame()
    bank = ItemBank.from_frame(
        table.assign(a=table.a / unit / 1.7, b=centre + unit * table.b, scaling=1.7)
    )
    theta = centre + unit * np.random.default_rng(0).normal(0.7, 1.3, 20_000)
    X = pd.DataFrame(bank.simulate(theta, 1), columns=bank.names)
    anchors = bank[[13, 2, 7, 5]]
    fitted = ItemCalibrator(anchors=anchors).fit(X)
    assert fitted.items_[list(anchors.names)] == anchors
    assert_allclose(fitted.distribution_.args, [theta.mean(), theta.std()], atol=0.05 * unit)
    assert_allclose(column(fitted.items_, "b"), column(bank, "b"), atol=0.15 * unit)
    assert fitted.summary(X)["b_se"].isna().to_numpy().nonzero()[0].tolist() == [2, 5, 7, 13]
    by_position = ItemCalibrator(anchors={j: bank[j] for j in (13, 2, 7, 5)}).fit(X.to_numpy())
    assert_allclose(column(by_position.items_, "b"), column(fitted.items_, "b"))
    joint = LatentDistributionEstimator(ItemCalibrator(anchors=anchors)).fit(X)
    assert joint.items_[list(anchors.names)] == anchors
    assert joint.distribution_.mean() == pytest.approx(theta.mean(), abs=0.05 * unit)


@pytest.mark.parametrize("n", [1, 3, 50])
def test_anchors_with_identical_persons_give_usable_slopes(n):
    anchors = {j: ItemBank.logistic(1.5, j / 2 - 1) for j in range(5)}
    fitted = ItemCalibrator(anchors=anchors).fit([[1, 1, 1, 0, 0] + [1, 0, 1] * 5] * n)
    assert fitted.converged_
    assert np.abs(column(fitted.items_, "a")).max() < 10


def test_a_small_joint_fit_is_shrunk_toward_the_calibrations_own_normal():
    fitted = LatentDistributionEstimator().fit(make_responses(20, 5, random_state=0).data)
    density = stats.norm.pdf(fitted.grid_)
    assert_allclose(fitted.prior_mean_, density / density.sum())


def test_act_form_y_lands_on_form_xs_scale():
    X, Y = shared.responses("act_form_x"), shared.responses("act_form_y")
    x, y = (shared.table(f"parameters/act_form_{form}").assign(item=X.columns) for form in "xy")
    fitted = ItemCalibrator("3pl", anchors=ItemBank.from_frame(x, D=1.7)[2::3]).fit(Y)
    # An independent link: the line that takes the published common items' curves onto each other.
    on_x, on_y = (ItemBank.from_frame(table, D=1.7) for table in (x, y))
    theta = np.linspace(-2, 2, 21)
    mean, sd = optimize.least_squares(
        lambda link: (
            on_x[2::3].expected_score(link[0] + link[1] * theta) - on_y[2::3].expected_score(theta)
        ).sum(axis=1),
        [0, 1],
    ).x
    print(f"form Y on X's scale: {fitted.distribution_.args}; Stocking-Lord: {mean, sd}")
    assert_allclose(fitted.distribution_.args, [mean, sd], atol=0.07)
    assert np.median(np.abs(column(fitted.items_, "b") - mean - sd * column(on_y, "b"))) < 0.15


@pytest.mark.parametrize("n_reversed", [1, 4, 5, 7])
def test_the_scale_points_the_way_of_most_items_in_every_fold(n_reversed):
    X, sign = MADE.data.copy(), np.where(np.arange(10) < n_reversed, -1, 1)
    X.iloc[:, :n_reversed] = 1 - X.iloc[:, :n_reversed]
    expected = sign if n_reversed < 5 else -sign
    for fold in range(3):
        slopes = column(ItemCalibrator().fit(X[X.index % 3 != fold]).items_, "a")
        assert np.sign(slopes).tolist() == expected.tolist()


@pytest.mark.parametrize("model", ["rasch", "1pl", "pcm"])
def test_equal_slopes_refuse_a_reversed_item_but_not_noise(model):
    with pytest.raises(ValueError, match="^Column 'item4': clearly reversed"):
        ItemCalibrator(model).fit(MADE.data.assign(item4=1 - MADE.data["item4"]))
    for seed in range(5):
        assert (
            ItemCalibrator(model)
            .fit(np.random.default_rng(seed).integers(0, 2, (500, 10)))
            .converged_
        )


def spearman_with_sums(X):
    theta, se = ThetaScorer().fit_transform(X).T
    assert np.isfinite([theta, se]).all()
    return stats.spearmanr(theta, np.nansum(X, axis=1))[0]


@pytest.mark.parametrize(("name", "least"), [("llm_arc_short", 0.95), ("llm_arc_long", 0.75)])
def test_language_model_scores_follow_sum_scores(name, least):
    correlation = spearman_with_sums(shared.responses(name))
    print(f"{name} Spearman: {correlation:.3f}")
    assert correlation >= least


def test_lopsided_and_tiny_tables():
    wide = spearman_with_sums(make_responses(12, 20_000, random_state=0).data)
    tiny = np.median(
        [spearman_with_sums(make_responses(10, 5, random_state=s).data) for s in range(100)]
    )
    print(f"Spearman: {wide:.3f} on 12 by 20,000, {tiny:.3f} on 10 by 5")
    assert wide >= 0.95
    assert tiny >= 0.8


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "X", [[[1, 0, 1]], np.ones((30, 3)), np.zeros((1, 1)), np.eye(2)], ids=np.shape
)
def test_degenerate_tables_give_usable_items(model, X):
    for prior in (None, LatentDistributionEstimator()):
        scorer = ThetaScorer(ItemCalibrator(model), prior=prior).fit(X)
        assert np.abs(scorer.transform(1 - np.asarray(X))).max() < 20


@pytest.mark.parametrize("item_prior", ["weak", None])
def test_constant_empty_and_skipping_columns(item_prior):
    X = make_responses(500, 6, model="graded", n_categories=5, random_state=0).data + 1
    X[:, 0], X[:, 1], X[X[:, 2] == 3, 2] = 1, np.nan, 2
    items = ItemCalibrator(item_prior=item_prior).fit(X).items_
    assert set(column(items, "first_category")) == {1}
    p = items.probability([0])[0]
    assert np.count_nonzero(p, axis=1).tolist() == [2, 2, 5, 5, 5, 5]
    assert 0 < p[0, 1] < 0.01 and 0 < p[2, 2] < 0.01
    assert not items.information(Z)[:, 1].any()


@pytest.mark.parametrize(
    ("value", "message"), [(99, "99 is outside"), (9, "9 stands apart"), (-1, "-1 is outside")]
)
def test_a_stray_code_names_its_column(value, message):
    X = MADE.data.copy()
    X.loc[17, "item3"] = value
    with pytest.raises(ValueError, match=f"'item3', row 17: {message}.*missing_values.*categories"):
        ItemCalibrator().fit(X)
    clean = ItemCalibrator().fit(X.drop(17)).items_.to_frame()
    weightless = ItemCalibrator().fit(X, sample_weight=X.index != 17).items_.to_frame()
    pd.testing.assert_frame_equal(weightless, clean)


def test_a_total_is_not_taken_for_an_item():
    X = MADE.data.iloc[:, :4].assign(Total=MADE.data.iloc[:, :4].sum(axis=1))
    with pytest.raises(ValueError, match="'Total' looks like a total"):
        ItemCalibrator().fit(X)
    assert len(ItemCalibrator(categories={"Total": range(5)}).fit(X).items_) == 5


def test_likely_mistakes_are_pointed_out():
    X = make_responses(300, 5, model="graded", random_state=0).data + 1
    with pytest.warns(UserWarning, match="average 1"):
        ItemCalibrator().fit(X, sample_weight=np.full(300, 1 / 300))
    with pytest.raises(ValueError, match="doesn't set the scale"):
        ThetaScorer(prior=stats.norm(50, 10)).fit(X)
    X[0, 0] = 0
    with pytest.warns(UserWarning, match="Column 1 and 3 more never use"):
        ItemCalibrator().fit(X)


def test_codes_that_fit_never_saw():
    X = make_responses(300, 4, model="graded", random_state=0).data + 1
    X[:, 0] = np.minimum(X[:, 0], 3)
    for scorer in (ThetaScorer().fit(X), ThetaScorer(prior=LatentDistributionEstimator()).fit(X)):
        with pytest.warns(UserWarning, match="Column 0, row 0: 4 is above"):
            assert (scorer.transform([[4, 1, 1, 1]]) == scorer.transform([[3, 1, 1, 1]])).all()
        for code in (0, 5):
            with pytest.raises(ValueError, match=f"Column 0, row 0: {code} is outside"):
                scorer.transform([[code, 1, 1, 1]])


def test_declared_categories_may_be_negative_or_large():
    X = make_responses(300, 5, model="graded", n_categories=5, random_state=0).data
    expected = ThetaScorer().fit_transform(X)
    for shift, categories in [
        (-2, range(-2, 3)),
        (20, (20, 24)),
        (np.eye(5)[1] * 50, {1: range(50, 55)}),
    ]:
        assert_allclose(
            ThetaScorer(ItemCalibrator(categories=categories)).fit_transform(X + shift), expected
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "5pl"}, "model must be one of"),
        ({"model": {"nope": "2pl"}}, "'nope', which X doesn't have"),
        ({"model": "2pl", "categories": range(3)}, "'item1' has 3 categories"),
        ({"categories": [0, 2, 4]}, "consecutive"),
        ({"categories": range(10**12)}, "limit"),
        ({"anchors": ItemBank.logistic(1, 0)}, "with names"),
        ({"anchors": ItemBank.logistic(1, 0, names=["z"])}, "None of the anchors"),
        ({"item_prior": "strong"}, "item_prior"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        ItemCalibrator(**settings).fit(MADE.data)


def test_stopping_early_warns():
    for estimator in (
        ItemCalibrator(max_iter=2),
        LatentDistributionEstimator(ItemCalibrator(max_iter=2)),
    ):
        with pytest.warns(ConvergenceWarning, match="2 cycles"):
            assert not estimator.fit(MADE.data).converged_


def test_an_unbounded_slope_is_not_called_converged():
    X = MADE.data.assign(twin=MADE.data["item1"], triplet=MADE.data["item1"])
    with pytest.warns(ConvergenceWarning):
        assert not ItemCalibrator(item_prior=None).fit(X).converged_


@pytest.mark.parametrize("model", ["2pl", "3pl", "4pl", "graded"])
def test_converged_means_near_the_optimum(model):
    X = make_responses(2000, 15, model=model, random_state=3).data
    usual, strict = (ItemCalibrator(model, tol=tol).fit(X) for tol in (1e-4, 1e-9))
    assert usual.log_likelihood_ == pytest.approx(strict.log_likelihood_, abs=0.01)


def test_verbose_shows_progress(capsys):
    LatentDistributionEstimator(verbose=True).fit(MADE.data)
    shown = capsys.readouterr().err
    assert "Calibrating" in shown and "Learning weights" in shown
    LatentDistributionEstimator().fit(MADE.data)
    assert capsys.readouterr().err == ""


def test_frozen_estimators_keep_their_scale():
    abler = pd.DataFrame(MADE.bank.simulate(MADE.theta + 1, 1), columns=MADE.feature_names)
    for scorer in (
        ThetaScorer(prior=FrozenEstimator(LatentDistributionEstimator().fit(MADE.data))),
        ThetaScorer(FrozenEstimator(ItemCalibrator().fit(MADE.data))),
    ):
        assert scorer.fit_transform(abler)[:, 0].mean() > 0.5
    assert abs(ThetaScorer().fit_transform(abler)[:, 0].mean()) < 0.05
