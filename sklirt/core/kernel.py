"""Densities from discrete distributions, as in kernel equating. `weights` has a row for each."""

import numpy as np

from sklirt.arrays import Array


def moments(points: Array, weights: Array) -> tuple[Array, Array]:
    mean = weights @ points
    return mean, np.sqrt(np.einsum("gk,gk->g", weights, (points - mean[:, None]) ** 2))


def bandwidth(points: Array) -> float:
    return float(np.median(np.diff(points))) if len(points) > 1 else 1.0


def shrinkage(points: Array, sd: Array) -> Array:
    """The factor that takes back the variance which the kernel adds."""
    return np.maximum(sd / np.hypot(sd, bandwidth(points)), 1e-9)


def kernel_log_density(points: Array, weights: Array, theta: Array) -> Array:
    """Row g of the result is distribution g's log-density at row g of `theta`."""
    mean, sd = moments(points, weights)
    width, shrink = bandwidth(points), shrinkage(points, sd)
    z = (theta - mean[:, None]) / (shrink * width)[:, None]
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights)
    centres = (points - mean[:, None]) / width
    owner, flat = np.repeat(np.arange(len(z)), z.shape[1]), np.clip(z.ravel(), -1e100, 1e100)
    density = np.empty(len(flat))
    length = 1 + 100_000 // len(points)
    for start in range(0, len(flat), length):
        run = slice(start, start + length)
        terms = log_weights[owner[run]] - 0.5 * (flat[run, None] - centres[owner[run]]) ** 2
        top = terms.max(axis=1)
        density[run] = top + np.log(np.exp(terms - top[:, None]).sum(axis=1))
    return density.reshape(z.shape) - np.log(shrink * width * np.sqrt(2 * np.pi))[:, None]
