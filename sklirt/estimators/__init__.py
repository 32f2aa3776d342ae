"""The estimators: each validates, calls the numerics, names the results and warns."""
