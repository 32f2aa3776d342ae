"""Numerics on arrays. Nothing here knows of estimators."""
