import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.exceptions import ConvergenceWarning

from sklirt import ItemBank, LatentDistribution, LatentDistributionEstimator, ThetaScorer
from sklirt.core import rows as core_rows
from sklirt.datasets import make_responses
from tests import literal, shared
from tests.banks import mixed_bank, with_gaps

RNG = np.random.default_rng(0)
BANK = mixed_bank(RNG)
X = with_gaps(BANK.simulate(RNG.normal(0.4, 0.8, 120), RNG), 0.2, RNG)
GRID = np.linspace(-2, 2, 11)
NORMAL = stats.norm.pdf(GRID) / stats.norm.pdf(GRID).sum()
LIKELIHOOD = np.exp(literal.likelihood_and_information(BANK, X, GRID)[0])
EQUATIONS = {6: (0, "mean"), 13: (60, "mode"), 14: (10, "mean")}


def estimator(equation, **settings):
    size, update = EQUATIONS[equation]
    return LatentDistributionEstimator(
        BANK, prior_sample_size=size, update=update, grid=GRID, prior_mean=stats.norm(), **settings
    )


def objective(pi, equation):
    alpha = EQUATIONS[equation][0] * NORMAL - (equation == 13)
    return np.log(LIKELIHOOD @ pi).sum() + alpha @ np.log(pi)


@pytest.mark.parametrize("equation", EQUATIONS)
def test_em_is_the_papers_iteration(equation):
    pi, history = NORMAL, []
    for n_steps in range(1, 8):
        pi = literal.hanson_step(LIKELIHOOD, pi, EQUATIONS[equation][0] * NORMAL, equation)
        history.append(objective(pi, equation))
        with pytest.warns(ConvergenceWarning):
            fitted = estimator(equation, solver="em", max_iter=n_steps, tol=0).fit(X)
        assert_allclose(fitted.weights_, pi, rtol=1e-11)
        assert_allclose(fitted.objective_history_, history, rtol=1e-12)
        assert (fitted.n_iter_, fitted.converged_) == (n_steps, False)
    assert (np.diff(history) > 0).all()


@pytest.mark.parametrize("criterion", ["weights", "objective"])
def test_em_stops_by_the_papers_rules(criterion):
    pi, n_steps, change = NORMAL, 0, 1
    while change >= 1e-6:
        old, pi = pi, literal.hanson_step(LIKELIHOOD, pi, 10 * NORMAL, 14)
        changes = {"weights": pi / old, "objective": objective(pi, 14) / objective(old, 14)}
        n_steps, change = n_steps + 1, np.max(np.abs(changes[criterion] - 1))
    assert estimator(14, solver="em", criterion=criterion, tol=1e-6).fit(X).n_iter_ == n_steps


@pytest.mark.parametrize("equation", EQUATIONS)
def test_newton_reaches_the_maximum_and_the_gap_is_a_bound(equation):
    newton = estimator(equation).fit(X)
    best = objective(newton.weights_, equation)
    assert newton.converged_ and newton.n_iter_ <= 25
    assert newton.optimality_gap_ <= 1e-8 * len(X)
    assert newton.objective_history_[-1] == pytest.approx(best, rel=1e-13)
    for tol in (1e-3, 1e-6, 1e-15):
        em = estimator(equation, solver="em", criterion="objective", tol=tol).fit(X)
        shortfall = best - em.objective_history_[-1]
        assert -newton.optimality_gap_ - 1e-10 <= shortfall <= em.optimality_gap_ + 1e-10


@pytest.mark.parametrize("seed", range(40))
def test_newton_converges_on_awkward_problems(seed):
    rng = np.random.default_rng(seed)
    bank = mixed_bank(rng, 20, (-3, 12))[rng.permutation(100)[: rng.choice([1, 3, 20, 100])]]
    n = rng.choice([1, 2, 30, 3000])
    responses = bank.simulate(rng.standard_t(2, n), rng)
    weights = rng.lognormal(0, rng.choice([0, 3]), n) * rng.choice([1e-3, 1, 1e4])
    fitted = LatentDistributionEstimator(
        bank,
        prior_sample_size=rng.choice([0, 0, 1e-6, 1, 25, 1e9]),
        grid=["auto", 5, np.linspace(-12, 12, 200)][rng.integers(3)],
    ).fit(responses, sample_weight=weights)
    assert fitted.optimality_gap_ <= 1e-8 * weights.sum()
    assert fitted.n_iter_ <= 60


@pytest.mark.parametrize("solver", ["newton", "em"])
def test_the_limits_of_the_prior(solver):
    common = {"items": BANK, "grid": GRID, "solver": solver, "prior_mean": "uniform"}
    flat = LatentDistributionEstimator(prior_sample_size=len(GRID), update="mode", **common).fit(X)
    for update in ("mean", "mode"):
        ml = LatentDistributionEstimator(prior_sample_size=0, update=update, **common).fit(X)
        assert_allclose(flat.weights_, ml.weights_, atol=1e-12)
    common["prior_mean"] = stats.norm()
    huge = LatentDistributionEstimator(prior_sample_size=1e12, **common).fit(X)
    assert_allclose(huge.weights_, NORMAL, atol=1e-9)


def test_a_missing_mode_names_a_size_that_works():
    enough = int(np.ceil(1 / NORMAL.min()))
    with pytest.raises(ValueError, match=f"update='mean'.*at least {enough}"):
        estimator(13).set_params(prior_sample_size=enough - 1).fit(X)
    assert estimator(13).set_params(prior_sample_size=enough).fit(X).converged_


def test_every_form_of_prior_mean():
    for form in (stats.norm(), 7 * NORMAL, list(NORMAL), LatentDistribution(GRID, NORMAL)):
        assert_allclose(estimator(14).set_params(prior_mean=form).fit(X).prior_mean_, NORMAL)
    for form in (stats.norm(-3, 0.5), LatentDistribution(GRID - 3, NORMAL)):
        fitted = LatentDistributionEstimator(BANK, prior_mean=form).fit(X)
        assert fitted.prior_mean_ @ fitted.grid_ == pytest.approx(-3, abs=0.02)


def test_both_solvers_agree_where_the_prior_mean_is_zero():
    settings = {"prior_mean": stats.uniform(-2, 2.1), "tol": 1e-10}
    newton, em = (estimator(14, solver=x).set_params(**settings).fit(X) for x in ("newton", "em"))
    assert_allclose(em.weights_, newton.weights_, atol=1e-6)


def test_the_default_prior_mean_is_the_fitted_normal_and_the_grid_covers_it():
    made = make_responses(1, 15, model="3pl", random_state=0)
    responses = made.bank.simulate(np.random.default_rng(0).normal(-1, 0.7, 4000), 0)
    theta = np.linspace(-8, 6, 281)
    likelihood = np.exp(literal.likelihood_and_information(made.bank, responses, theta)[0])
    mean, sd = optimize.minimize(
        lambda x: -np.log(likelihood @ stats.norm.pdf(theta, *x)).mean(),
        [-0.5, 1],
        bounds=[(-3, 3), (0.2, 3)],
    ).x
    fitted = LatentDistributionEstimator(made.bank).fit(responses)
    centre = LatentDistribution(fitted.grid_, fitted.prior_mean_)
    assert_allclose([centre.mean(), centre.std()], [mean, sd], atol=0.01)
    eap, se = ThetaScorer(made.bank, prior=stats.norm(mean, sd)).fit_transform(responses).T
    ends = min(mean - 4 * sd, min(eap - 2 * se)), max(mean + 4 * sd, max(eap + 2 * se))
    assert_allclose(fitted.grid_[[0, -1]], ends, atol=0.05)
    assert np.diff(fitted.grid_).max() <= se.min()
    assert len(LatentDistributionEstimator(made.bank, grid=17).fit(responses).grid_) == 17


@pytest.mark.parametrize("rows", [[[1, 0, 1]], [[1, 1, 1]] * 500, [[np.nan] * 3]])
def test_degenerate_samples_give_usable_answers_on_any_scale(rows):
    fitted = LatentDistributionEstimator(ItemBank.logistic(0.1, [40, 50, 60])).fit(rows)
    assert 40 < fitted.distribution_.mean() < 160
    assert 3 < fitted.distribution_.std() < 60


def test_only_perfect_and_zero_rows_give_a_scale_that_does_not_grow_with_n():
    estimator = LatentDistributionEstimator(ItemBank.logistic(1.5, np.linspace(-2, 2, 10)))
    ends = [estimator.fit([[1] * 10, [0] * 10], sample_weight=n).grid_[-1] for n in (1e2, 1e5)]
    assert ends[0] == pytest.approx(ends[1])
    assert ends[1] < 100


def test_transform_score_and_domain_score():
    fitted = estimator(14).fit(X)
    joint = LIKELIHOOD * fitted.weights_
    assert_allclose(fitted.transform(X), joint / joint.sum(axis=1, keepdims=True), atol=1e-12)
    assert fitted.score(X) == pytest.approx(np.log(joint.sum(axis=1)).mean())
    assert len(fitted.get_feature_names_out()) == len(GRID)
    made = make_responses(100, 12, as_frame=True, random_state=0)
    fitted = LatentDistributionEstimator(made.bank).fit(made.data.iloc[:, ::3])
    right = fitted.weights_ @ made.bank.probability(fitted.grid_)[:, :, 1]
    assert fitted.domain_score() == pytest.approx(right.mean())
    assert fitted.domain_score(made.bank[:2]) == pytest.approx(right[:2].mean())


def test_likelihoods_past_the_memory_budget_give_the_same_answer(monkeypatch):
    made = make_responses(7000, 8, random_state=0)
    kept = LatentDistributionEstimator(made.bank).fit(made.data)
    monkeypatch.setattr(core_rows, "CACHE_BYTES", 500_000)
    assert LatentDistributionEstimator(made.bank).fit(made.data).distribution_ == kept.distribution_


@pytest.mark.parametrize("form", "xy")
def test_kolen_and_brennan(form):
    bank = ItemBank.from_frame(shared.table(f"parameters/act_form_{form}"), D=1.7)
    one_step = LatentDistributionEstimator(
        bank,
        prior_sample_size=0,
        prior_mean=stats.norm(),
        grid=np.linspace(-4, 4, 10),
        solver="em",
        max_iter=1,
    )
    with pytest.warns(ConvergenceWarning):
        one_step.fit(shared.responses(f"act_form_{form}"))
    published = shared.table("reference/act_latent_weights")[f"weight_{form}"]
    assert_allclose(one_step.weights_, published, atol=5e-4, rtol=0)


POPULATIONS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "shifted": lambda rng, n: rng.normal(-1, 1, n),
    "skewed": lambda rng, n: (rng.gamma(3, size=n) - 3) / 3**0.5,
    "bimodal": lambda rng, n: rng.choice([-1, 1], n) + rng.normal(0, 0.5, n),
}


@pytest.mark.parametrize("name", POPULATIONS)
def test_intervals_are_honest_after_fifty_persons(name):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        bank, theta = make_responses(1, 40, random_state=rng).bank, POPULATIONS[name](rng, 250)
        responses = bank.simulate(theta, rng)
        scorer = ThetaScorer(bank, prior=LatentDistributionEstimator()).fit(responses[:50])
        estimate, se = scorer.transform(responses[50:]).T
        covered.append(np.abs(estimate - theta[50:]) < 1.96 * se)
    print(f"{name} coverage: {np.mean(covered):.3f}")
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prior_sample_size": -1}, "at least 0"),
        ({"prior_sample_size": np.inf}, "finite"),
        ({"update": "median"}, "update"),
        ({"solver": "lbfgs"}, "solver"),
        ({"criterion": None}, "criterion"),
        ({"max_iter": 0}, "max_iter"),
        ({"grid": 1}, "at least 2"),
        ({"grid": 10**12}, "limit"),
        ({"grid": range(10**12)}, "limit"),
        ({"grid": [1, 0]}, "increasing"),
        ({"prior_mean": NORMAL}, "explicit grid"),
        ({"prior_mean": -NORMAL, "grid": GRID}, "negative"),
        ({"prior_mean": stats.uniform(50), "grid": GRID}, "zero everywhere"),
        ({"prior_mean": 0.2}, "list the candidates"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        LatentDistributionEstimator(BANK, **settings).fit(X)
