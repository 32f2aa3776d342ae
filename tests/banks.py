"""Random banks and responses for tests."""

import numpy as np

from sklirt import ItemBank


def mixed_bank(rng, n_each=3, slopes=(0.5, 2.5), centre=0.0, unit=1.0, D=1.0):
    """2PL, 3PL, 4PL, graded and partial credit items, the last two with 3 to 6 categories."""

    def a():
        return rng.uniform(*slopes, n_each) / unit

    def b(size=n_each):
        return centre + unit * rng.normal(size=size)

    def ragged():
        return [b(rng.integers(2, 6)) for _ in range(n_each)]

    graded = a()
    ordered = [np.sort(row)[:: int(np.sign(s))] for row, s in zip(ragged(), graded, strict=True)]
    c, d = rng.uniform(0.05, 0.3, (2, n_each)), rng.uniform(0.85, 0.99, n_each)
    return ItemBank.concat(
        [
            ItemBank.logistic(a(), b(), D=D),
            ItemBank.logistic(a(), b(), c[0], D=D),
            ItemBank.logistic(a(), b(), c[1], d, D=D),
            ItemBank.graded(graded, ordered, D=D),
            ItemBank.partial_credit(a(), ragged(), D=D),
        ]
    )


def named(bank):
    return ItemBank.from_frame(bank.to_frame().assign(item=[f"q{j}" for j in range(len(bank))]))


def with_gaps(X, rate, rng):
    return np.where(rng.random(X.shape) < rate, np.nan, X)


def hard_rows(bank, rng, n, centre=0.0, unit=1.0):
    """Rows from the model, then rows that contradict it, then the two extreme rows."""
    X = bank.simulate(centre + unit * 1.3 * rng.normal(size=2 * n), rng)
    X[n:] = rng.permuted(X[n:], axis=0)
    extremes = bank.expected_score([centre - 1e4 * unit, centre + 1e4 * unit]).round()
    return np.vstack([X, extremes])
