"""Sizes past which input is refused, before memory is taken. See docs/limits.md."""

import math

MAX_CATEGORIES = 101
MAX_CODE = 127  # codes are held in one byte
MAX_LEARNED_CODE = 10
MAX_GRID_POINTS = 5_000
MAX_OUTPUT_VALUES = 1_000_000_000
MAX_SUMMARY_PARAMETERS = 4_000
MAX_SUM_SCORE = 5_000
MAX_ITEM_FIT_SUM_SCORE = 1_000
MAX_CORRELATED_ITEMS = 5_000

# Likelihoods that a fit may keep between passes; the rest are computed again each pass.
CACHE_BYTES = 1 << 30


def check_output_size(what: str, *shape: int) -> None:
    if math.prod(shape) > MAX_OUTPUT_VALUES:
        raise ValueError(
            f"{what} would hold {' by '.join(f'{side:,}' for side in shape)} values, past the "
            f"limit of {MAX_OUTPUT_VALUES:,}. Ask for it in parts."
        )


def check_grid_size(n_points: int) -> None:
    if n_points > MAX_GRID_POINTS:
        raise ValueError(f"A grid of {n_points:,} points is past the limit of {MAX_GRID_POINTS:,}.")


def check_category_count(n_categories: int) -> None:
    if n_categories > MAX_CATEGORIES:
        raise ValueError(
            f"An item of {n_categories:,} categories is past the limit of {MAX_CATEGORIES}."
        )
