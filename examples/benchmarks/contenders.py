"""How each program does each job.

A contender takes the data and a job, and returns a function to time, or None if it can't do the
job. Each gets the table in the form it likes best, made outside the timing. The function returns
scores, weights, or a callable that gives the learned bank.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from shapes import SCORING
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklirt import ItemBank, ItemCalibrator, LatentDistributionEstimator, ThetaScorer

GRID = np.linspace(-4, 4, 61)


def search(scorer, X):
    """Items are learned in every fold; the target is the first item."""
    model = make_pipeline(scorer, LogisticRegression())
    grid = GridSearchCV(model, {"logisticregression__C": [0.1, 1, 10]}, error_score="raise")
    return lambda: grid.fit(X[:, 1:], X[:, 0]).best_score_


def many_fits(calibrate, X):
    """The last fit is of the first rows, and is the one that is checked."""
    return lambda: [calibrate(part) for part in np.split(X, 50)[::-1]][-1]


class PeerScorer(TransformerMixin, BaseEstimator):
    def __init__(self, calibrate, score):
        self.calibrate, self.score = calibrate, score

    def fit(self, X, y=None):
        self.model_ = self.calibrate(X)
        return self

    def transform(self, X):
        return np.column_stack(self.score(self.model_, X))


def sklirt(data, job):
    X, settings = data.X, {}
    if data.form == "sparse":
        cells = np.nonzero(~np.isnan(X))
        X, settings = sparse.csr_array((X[cells], cells), X.shape), {"missing_values": "unstored"}
    elif data.form in ("frame", "pipeline"):
        X = pd.DataFrame(X, columns=data.bank.names)

    def calibrate(X):
        fitted = ItemCalibrator(data.model, **settings).fit(X)
        return lambda: fitted.items_

    if job in SCORING:
        scorer = ThetaScorer(data.bank, method=job, **settings)
        if data.form == "pipeline":
            pipeline = make_pipeline(scorer).set_output(transform="pandas")
            return lambda: pipeline.fit_transform(X)["theta"]
        if data.form == "fitted":
            scorer.fit(X)
            return lambda: scorer.transform(X)[:, 0]
        return lambda: scorer.fit_transform(X)[:, 0]
    ml = LatentDistributionEstimator(data.bank, prior_sample_size=0, grid=GRID)
    return {
        "distribution": lambda: ml.fit(X).weights_,
        "calibrate": lambda: calibrate(X),
        "search": search(ThetaScorer(), X),
        "many fits": many_fits(calibrate, X),
    }[job]


def python_mirt(data, job):
    import mirt

    X, table = np.nan_to_num(data.X, nan=-1).astype(int), data.bank.to_frame()
    name = {"2pl": "2PL", "3pl": "3PL", "graded": "GRM", "gpcm": "GPCM"}[data.model]
    steps = table.filter(regex=r"^b\d+$").to_numpy()
    n_categories = (1 + np.isfinite(steps).sum(axis=1)).tolist()
    places = {"GRM": "thresholds", "GPCM": "steps"}.get(name)

    def fit(X):
        faster = {} if name == "2PL" else {"accelerate": "squarem"}
        sizes = {"n_categories": n_categories} if places else {}
        return mirt.fit_mirt(
            X, model=name, n_quadpts=41, compute_standard_errors=False, **faster, **sizes
        ).model

    def as_bank(model):
        p = model.parameters
        if not places:
            return ItemBank.logistic(p["discrimination"], p["difficulty"], p.get("guessing", 0))
        build = ItemBank.graded if name == "GRM" else ItemBank.partial_credit
        return build(p["discrimination"], np.where(np.isnan(steps), np.nan, p[places]))

    def calibrate(X):
        model = fit(X)
        return lambda: as_bank(model)

    def score(model, X, method="EAP"):
        scores = mirt.fscores(model, X, method=method, n_jobs=-1 if len(X) > 1 else 1)
        return scores.theta, scores.standard_error

    if job in SCORING:
        if places:
            kind = mirt.GradedResponseModel if name == "GRM" else mirt.GeneralizedPartialCredit
            model, known = kind(len(table), n_categories), {places: np.nan_to_num(steps)}
        elif name == "3PL":
            model = mirt.ThreeParameterLogistic(len(table))
            known = {"difficulty": table.b.to_numpy(), "guessing": table.c.to_numpy()}
        else:
            model, known = mirt.TwoParameterLogistic(len(table)), {"difficulty": table.b.to_numpy()}
        model.set_parameters(discrimination=table.a.to_numpy(), **known)._is_fitted = True
        return lambda: score(model, X, "ML" if job == "mle" else job.upper())[0]
    return {
        "calibrate": lambda: calibrate(X),
        "search": search(PeerScorer(fit, score), X),
        "many fits": many_fits(calibrate, X),
    }.get(job)


def theta_irt(data, job):
    import theta

    if data.model not in ("2pl", "3pl"):
        return None
    known = data.bank.to_frame()[["a", "b", "c", "d"]].to_numpy().T

    def fit(X):
        return theta.fit(X, data.model.upper())

    def calibrate(X):
        model = fit(X)
        return lambda: ItemBank.logistic(model.a, model.b, model.c, model.d)

    if job in ("eap", "map", "mle"):
        return lambda: theta.score(data.X, *known, method="ML" if job == "mle" else job.upper())[0]
    return {
        "calibrate": lambda: calibrate(data.X),
        "search": search(PeerScorer(fit, lambda m, X: theta.score(X, m.a, m.b, m.c, m.d)), data.X),
        "many fits": many_fits(calibrate, data.X),
    }.get(job)


def floor(data, job):
    """Reading the table once, and one product of it with a table of 41 points."""
    X, table = np.nan_to_num(data.X), np.ones((data.X.shape[1], 41))
    return lambda: X.sum() if job == "read" else (X @ table)[0, 0]


PYTHON = {"sklirt": sklirt, "mirt": python_mirt, "theta-irt": theta_irt, "floor": floor}
