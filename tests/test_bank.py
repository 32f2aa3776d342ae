import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate
from sklearn.base import clone

from sklirt import ItemBank, LatentDistribution, ThetaScorer
from sklirt.datasets import load_colorado_items, load_lsat6, load_lsat7, make_responses
from tests import literal
from tests.banks import mixed_bank, named

THETA = np.linspace(-6, 6, 25)


@pytest.fixture
def bank():
    return named(mixed_bank(np.random.default_rng(0), slopes=(-3, 6), D=1.7))


def test_curves_equal_the_formulas(bank):
    for j, item in enumerate(bank.to_frame().to_dict("records")):
        p, rise = literal.item_curves(item, THETA)
        assert_allclose(bank.probability(THETA)[:, j, : len(p)], p.T, rtol=1e-9)
        assert not bank.probability(THETA)[:, j, len(p) :].any()
        assert_allclose(bank.expected_score(THETA)[:, j], np.arange(len(p)) @ p, rtol=1e-9)
        assert_allclose(bank.information(THETA)[:, j], (rise**2 / p).sum(axis=0), 1e-7, 1e-25)
    assert_allclose(bank.standard_error(THETA), bank.information(THETA).sum(axis=1) ** -0.5)


def test_every_family_knows_its_derivatives(bank):
    for _, family in bank._curves.families:
        log_p = family.log_probability(THETA)
        for row, score in enumerate(family.scores(THETA, log_p), start=1):
            nudge = 1e-7 * (np.arange(len(family.parameters)) == row)[:, None]
            if row > family.n_steps:  # an asymptote at its limit can't be nudged both ways
                nudge = nudge * (family.parameters[row] % 1 > 0)
            up, down = (family.with_parameters(family.parameters + s * nudge) for s in (1, -1))
            numerical = (up.log_probability(THETA) - down.log_probability(THETA)) / 2e-7
            assert_allclose(score * (nudge[row, :, None] > 0), numerical, rtol=1e-5, atol=1e-5)


def test_far_tails_stay_finite(bank):
    far = [-1e4, 1e4]
    assert_allclose(bank.probability(far).sum(axis=2), 1)
    assert np.isfinite(bank.information(far)).all()


def test_simulated_frequencies_follow_the_probabilities(bank):
    X = bank.simulate(np.full(20_000, 0.3), random_state=0)
    observed = (X[:, :, None] == np.arange(6)).mean(axis=0)
    p = bank.probability([0.3])[0]
    assert_allclose(observed[:, : p.shape[1]], p, atol=0.012)
    assert (bank.simulate(np.full(20_000, 0.3), random_state=0) == X).all()
    likert = ItemBank.graded(1, [[-1, 1]], first_category=1)
    assert set(likert.simulate(THETA, np.random.RandomState(0)).ravel()) == {1, 2, 3}


def test_ragged_and_padded_rows_are_the_same():
    assert ItemBank.graded(1, [[0], [-1, 1]]) == ItemBank.graded([1, 1], [[0, np.nan], [-1, 1]])
    assert ItemBank.logistic(1, [0, 1], 0.2) == ItemBank.logistic([1, 1], [0, 1], [0.2, 0.2])


def test_indexing(bank):
    assert bank[0] == bank["q0"] == bank[[0]] == bank[:1] == bank[np.arange(len(bank)) == 0]
    assert bank[["q9", "q2"]].names == ("q9", "q2")
    assert bank[-1].names == ("q14",)
    assert ItemBank.concat([bank[:4], bank[4:]]) == ItemBank.concat(list(bank)) == bank
    assert bank != bank[::-1]
    with pytest.raises(KeyError, match="nope"):
        bank["nope"]
    with pytest.raises(IndexError):
        bank[99]


@pytest.mark.parametrize("kind", ["bank", "distribution"])
def test_values_survive_copies_unchanged_and_read_only(bank, kind):
    value = bank if kind == "bank" else LatentDistribution(THETA, np.exp(-(THETA**2) / 3))
    before = joblib.hash(value)
    scorer = ThetaScorer(bank, prior=None if kind == "bank" else value)
    scorer.fit_transform(bank.simulate(THETA, 0))
    setting = "items" if kind == "bank" else "prior"
    copies = (
        pickle.loads(pickle.dumps(value)),
        copy.deepcopy(value),
        getattr(clone(scorer), setting),
    )
    for other in (value, *copies):
        assert (other, hash(other), joblib.hash(other)) == (value, hash(value), before)
        array = other._parameters.a if kind == "bank" else other.weights
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 9
        with pytest.raises(AttributeError, match="immutable"):
            other.points = 1
    assert len(repr(value)) < 80


def test_a_bank_keeps_no_link_to_its_arguments_or_tables():
    b = np.zeros(2)
    bank = ItemBank.logistic(1, b)
    b[0] = 5
    table = bank.to_frame()
    table.loc[0, "b"] = 7
    assert bank == ItemBank.logistic(1, [0, 0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ItemBank.logistic([1, np.nan], 0, names=["A", "B"]), r"'B' \(row 1\) has a=nan"),
        (lambda: ItemBank.logistic(1, [0, np.nan]), "Item 1 has b=nan"),
        (lambda: ItemBank.logistic(1, np.inf), "finite"),
        (lambda: ItemBank.logistic(1, 0, 0.6, 0.5), "c=0.6, d=0.5.*below"),
        (lambda: ItemBank.logistic(1, 0, 20), r"c=20"),
        (lambda: ItemBank.logistic(1, 0, D=0), "positive"),
        (lambda: ItemBank.logistic([1, 2], [0, 1, 2]), "shapes"),
        (lambda: ItemBank.logistic([], []), "at least one"),
        (lambda: ItemBank.logistic("x", 0), "a must hold numbers"),
        (lambda: ItemBank.logistic(1, [0, 1], names=["x", "x "]), "Duplicate.*'x'.*0 and 1"),
        (lambda: ItemBank.logistic(1, [0, 1], names=["x"]), "1 names for 2"),
        (lambda: ItemBank.logistic(1, 0, first_category=0.5), "whole"),
        (lambda: ItemBank.graded(1, [[0, 1], [1, 0]]), r"Item 1.*\[1.0, 0.0\].*ordered"),
        (lambda: ItemBank.graded(-1, [[0, 1]]), "ordered"),
        (lambda: ItemBank.graded(0, [[0, 1]]), "zero"),
        (lambda: ItemBank.partial_credit(1, [[0, np.nan, 1]]), "pad"),
        (lambda: ItemBank.partial_credit(1, [np.zeros(101)]), "limit of 101"),
        (lambda: ItemBank.concat([load_colorado_items(), ItemBank.logistic(1, 0)]), "names"),
        (lambda: LatentDistribution([0, 1], [1, -1]), "row 1 holds -1"),
        (lambda: LatentDistribution([0, 1], [0, 0]), "zero"),
        (lambda: LatentDistribution([0, 0], [1, 1]), "duplicate"),
        (lambda: LatentDistribution([0, np.nan], [1, 1]), "finite"),
    ],
)
def test_bad_parameters_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_distribution_summaries():
    population = LatentDistribution([2, -1, 0, 5], [1, 1, 2, 0])
    assert population.points.tolist() == [-1, 0, 2, 5]
    assert population.mean() == 0.25
    assert population.std() == pytest.approx(np.std([2, -1, 0, 0]))
    assert population.cdf([-2, -1, 1, 9]).tolist() == [0, 0.25, 0.75, 1]
    assert population.ppf([0, 0.25, 0.26, 1]).tolist() == [-1, -1, 0, 2]
    assert (population.sample(4000, 0) == 0).mean() == pytest.approx(0.5, abs=0.03)
    assert LatentDistribution.from_frame(population.to_frame()) == population
    moments = [
        integrate.quad(lambda x, k=k: x**k * population.pdf(x), -15, 15)[0] for k in range(3)
    ]
    assert_allclose(moments, [1, 0.25, 1.25])


def test_domain_score_counts_from_zero():
    population = LatentDistribution([-1, 1], [1, 1])
    likert = ItemBank.graded(1, [[-1, 1], [-2, 0, 2]], first_category=1)
    assert_allclose(population.item_means(likert), [1, 1.5])
    assert population.domain_score(likert) == pytest.approx(1.25)


def test_lsat_has_its_published_margins_in_a_mixed_order():
    assert load_lsat6().data.sum(axis=0).tolist() == [924, 709, 553, 763, 870]
    X = load_lsat7(as_frame=True).data
    assert isinstance(X, pd.DataFrame)
    assert X.sum().tolist() == [828, 658, 772, 606, 843]
    assert_allclose(X[:200].mean(), X.mean(), atol=0.05)


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl", "3pl", "4pl", "graded", "pcm", "gpcm"])
def test_made_responses_are_seeded_and_follow_theta(model):
    made, again = (make_responses(model=model, missing_rate=0.1, random_state=0) for _ in range(2))
    np.testing.assert_array_equal(made.data, again.data)
    assert np.isnan(made.data).mean() == pytest.approx(0.1, abs=0.02)
    assert np.corrcoef(np.nanmean(made.data, axis=1), made.theta)[0, 1] > 0.75
