"""The entry point: any X to `Responses`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from sklirt.responses.base import LocalResponses, Responses
from sklirt.responses.dense import DenseResponses
from sklirt.responses.sparse import SparseResponses


def read_responses(X: Any) -> Responses:
    if hasattr(X, "__dask_graph__") and hasattr(X, "to_delayed"):
        from sklirt.responses.distributed import DaskResponses  # Dask is an extra

        return DaskResponses(X, _read_local)
    return _read_local(X)


def _read_local(X: Any) -> LocalResponses:
    package = type(X).__module__.partition(".")[0]
    if package == "pyarrow":
        X = X.to_pandas()
    elif getattr(getattr(X, "dtype", None), "names", None):
        X = pd.DataFrame(X)
    if package == "polars" and hasattr(X, "collect"):
        raise TypeError("X is a lazy frame. Pass X.collect().")
    is_frame = isinstance(X, pd.DataFrame) or (package == "polars" and hasattr(X, "get_columns"))
    if not (is_frame or sparse.issparse(X) or np.ma.isMaskedArray(X)):
        try:
            X = np.asarray(X)
        except ValueError:
            raise ValueError("The rows of X differ in length. Use NaN for a gap.") from None
    if len(X.shape) != 2 or not all(X.shape) or (not is_frame and X.dtype.kind == "c"):
        check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False, input_name="X")
        raise ValueError(f"X must be a table of persons by items; got shape {X.shape}.")
    return SparseResponses(X) if sparse.issparse(X) else DenseResponses(X)
