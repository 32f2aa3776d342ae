"""Slow, literal rewrites of the formulas. They share no code with sklirt."""

import numpy as np
from scipy.special import expit, logsumexp, softmax


def item_curves(item, theta):
    """Probabilities and their derivatives, by category, for a row of `ItemBank.to_frame`."""
    slope = item["a"] * item["scaling"]
    if item["model"] == "logistic":
        z, c, d = slope * (theta - item["b"]), item["c"], item["d"]
        rise = (d - c) * slope * expit(z) * expit(-z)
        return np.array([1 - d + (d - c) * expit(-z), c + (d - c) * expit(z)]), np.array(
            [-rise, rise]
        )
    b = np.array([item[f"b{k}"] for k in range(1, 102) if not np.isnan(item.get(f"b{k}", np.nan))])
    z = slope * (theta - b[:, None])
    if item["model"] == "graded":
        ends = np.full((1, len(theta)), np.inf)
        z = np.vstack([ends, z, -ends])
        # Subtract on the side where the numbers are small.
        p = np.where(z[1:] > 0, expit(-z[1:]) - expit(-z[:-1]), expit(z[:-1]) - expit(z[1:]))
        rise = slope * expit(z) * expit(-z)
        return p, rise[:-1] - rise[1:]
    p = softmax(np.vstack([0 * theta, z.cumsum(axis=0)]), axis=0)
    k = np.arange(len(p))[:, None]
    return p, slope * p * (k - (k * p).sum(axis=0))


def likelihood_and_information(bank, X, theta):
    """Both by person and point. `theta` is a vector, or has a row for each person."""
    X, theta = np.asarray(X, dtype=float), np.asarray(theta, dtype=float)
    shape = (len(X), theta.shape[-1])
    log_likelihood, information = np.zeros((2, *shape))
    for item, column in zip(bank.to_frame().to_dict("records"), X.T, strict=True):
        p, rise = item_curves(item, theta.ravel())
        p = np.maximum(p, 1e-300)
        rows = np.flatnonzero(~np.isnan(column))
        chosen = (column[rows] - item["first_category"]).astype(int)
        logs = np.broadcast_to(np.log(p).reshape(len(p), -1, shape[1]), (len(p), *shape))
        log_likelihood[rows] += logs[chosen, rows]
        own = (rise / p * rise).sum(axis=0).reshape(-1, shape[1])
        information[rows] += np.broadcast_to(own, shape)[rows]
    return log_likelihood, information


def objective(method, prior, theta, log_likelihood, information):
    if method == "wle":
        return log_likelihood + 0.5 * np.log(information + 1e-300)
    if method == "mle":
        return log_likelihood
    with np.errstate(divide="ignore"):
        log_prior = prior.logpdf(theta) if hasattr(prior, "logpdf") else np.log(prior.pdf(theta))
    return log_likelihood + log_prior


def posterior_moments(theta, log_mass):
    mass = softmax(log_mass, axis=1)
    mean = mass @ theta
    return mean, np.sqrt((mass * (theta - mean[:, None]) ** 2).sum(axis=1))


def maximum(bank, X, method, prior, theta, heights):
    """The best point of a dense grid, refined on three finer grids. Gives θ and its height."""
    best, step = theta[heights.argmax(axis=1)], np.diff(theta).max()
    for _ in range(3):
        near = np.clip(best[:, None] + step * np.linspace(-1, 1, 41), theta[0], theta[-1])
        heights = objective(method, prior, near, *likelihood_and_information(bank, X, near))
        best, step = near[np.arange(len(near)), heights.argmax(axis=1)], step / 20
    return best, heights.max(axis=1)


def marginal_log_likelihood(bank, X, points, weights):
    return logsumexp(likelihood_and_information(bank, X, points)[0], b=weights, axis=1)


def hanson_step(likelihood, pi, beta, equation):
    """Eq. 5, then Eq. 6, 13 or 14."""
    n, n_points = likelihood.shape
    counts = np.zeros(n_points)
    for row in likelihood:
        counts += row * pi / np.sum(row * pi)
    if equation == 6:
        return counts / n
    if equation == 13:
        return (counts + beta - 1) / (n + beta.sum() - n_points)
    return (counts + beta) / (n + beta.sum())
