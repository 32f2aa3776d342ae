"""What every iterative fit does around its loop: show progress, and warn if it stops early."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning

from sklirt.core.threads import own_threads
from sklirt.extras import import_extra


@contextmanager
def iterating(verbose: bool, task: str) -> Iterator[Callable[[], object]]:
    """Yields the function to call after each iteration."""
    with own_threads():
        if not verbose:
            yield lambda: None
            return
        with import_extra("tqdm.auto", "progress").tqdm(desc=task, unit=" cycles") as bar:
            yield bar.update


def warn_unconverged(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
