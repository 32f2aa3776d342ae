"""Small published data sets, and simulated ones."""

from sklirt.datasets.published import load_colorado_items, load_lsat6, load_lsat7
from sklirt.datasets.simulated import make_responses

__all__ = ["load_colorado_items", "load_lsat6", "load_lsat7", "make_responses"]
