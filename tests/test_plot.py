import io
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sklirt import GroupDistributionEstimator, LatentDistribution, ThetaScorer, plot
from sklirt.datasets import make_responses

AWKWARD = [r"$\nonsense{$", "_hidden", "<b>&"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def every_display(scorer, X):
    return [
        lambda ax: plot.ItemCurveDisplay.from_estimator(scorer, X, ax=ax),
        lambda ax: plot.CategoryCurveDisplay.from_estimator(scorer, X, ax=ax),
        lambda ax: plot.InformationDisplay.from_estimator(scorer, by_item=True, ax=ax),
        lambda ax: plot.PersonItemMapDisplay.from_estimator(scorer, X, ax=ax),
        lambda ax: plot.DomainScoreDisplay.from_estimator(scorer, ax=ax),
        lambda ax: plot.LatentDistributionDisplay.from_estimator(scorer, name=AWKWARD[0], ax=ax),
        lambda ax: plot.InformationDisplay.from_estimator(scorer, ax=ax),
        lambda ax: plot.PosteriorDisplay.from_estimator(scorer, X, row=3, ax=ax),
        lambda ax: plot.ScoreComparisonDisplay.from_estimator(scorer, X, ax=ax),
    ]


@pytest.mark.parametrize("n_items", [3, 700])
def test_every_display_draws_few_labels_as_plain_text(n_items):
    data = make_responses(120, n_items, model="graded", missing_rate=0.1, random_state=0).data
    X = pd.DataFrame(data, columns=AWKWARD + [f"q{j}" for j in range(3, n_items)])
    X["school"] = np.resize(AWKWARD, 120)
    scorer = ThetaScorer(prior=GroupDistributionEstimator(group_column="school")).fit(X)
    for number, draw in enumerate(every_display(scorer, X)):
        figure, ax = plt.subplots()
        display = draw(ax)
        assert display.ax_ is ax and display.figure_ is figure
        figure.savefig(io.BytesIO())  # a formula that can't be parsed would raise here
        texts = [text.get_text() for text in figure.findobj(plt.Text) if text.get_text()]
        assert len(texts) < 60
        if n_items == 3 and number < 6:
            assert set(AWKWARD[: 1 if number in (1, 5) else 3]) <= set(texts)
        assert display.plot().figure_ is not figure
        plt.close("all")


def test_observed_points_lie_on_curves_that_fit():
    made = make_responses(20_000, 10, model="gpcm", random_state=0)
    scorer = ThetaScorer(made.bank).fit(made.data)
    display = plot.ItemCurveDisplay.from_estimator(scorer, made.data, items=["item2", 4])
    assert display.names == ["item2", "item5"]
    for column, (theta, score) in enumerate(display.observed):
        # The outer bins are wide, so their means lie off the curve where it bends.
        on_curve = np.interp(theta, display.theta, display.scores[:, column])
        assert_allclose(score[1:-1], on_curve[1:-1], atol=0.05)
    theta, shares = plot.CategoryCurveDisplay.from_estimator(scorer, made.data, item=1).observed
    assert_allclose(shares.T, made.bank.probability(theta)[:, 1], atol=0.03)
    with pytest.raises(ValueError, match="nope"):
        plot.ItemCurveDisplay.from_estimator(scorer, items=["nope"])


def test_the_drawn_values_are_the_scorers():
    made = make_responses(5000, 8, random_state=0)
    scorer = ThetaScorer(made.bank).fit(made.data)
    eap = scorer.transform(made.data)[:, 0]
    person = plot.PosteriorDisplay.from_estimator(scorer, made.data, row=4321)
    assert person.estimates["eap"] == pytest.approx(eap[4321])
    assert np.average(person.theta, weights=person.posterior) == pytest.approx(eap[4321], abs=1e-3)
    assert_allclose(plot.ScoreComparisonDisplay.from_estimator(scorer, made.data).y, eap)
    theta, se = plot.InformationDisplay.from_estimator(scorer).se_ax_.lines[0].get_data()
    assert_allclose(se, made.bank.standard_error(theta))


def test_distributions_have_equal_area_on_any_grid():
    grids = {n: np.linspace(-3, 3, n) for n in (7, 50)}
    named = {n: LatentDistribution(x, np.exp(-(x**2))) for n, x in grids.items()}
    ax = plot.LatentDistributionDisplay(named).plot().ax_
    plot.LatentDistributionDisplay({"normal": stats.norm()}).plot(ax)
    assert_allclose([np.trapezoid(*line.get_data()[::-1]) for line in ax.lines], 1, atol=1e-3)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["7", "50", "normal"]


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        plot.LatentDistributionDisplay({}).plot()
