"""Pictures of items, persons and populations, as scikit-learn Displays. Needs matplotlib."""

from sklirt.plot.curves import CategoryCurveDisplay, InformationDisplay, ItemCurveDisplay
from sklirt.plot.persons import PosteriorDisplay, ScoreComparisonDisplay
from sklirt.plot.populations import (
    DomainScoreDisplay,
    LatentDistributionDisplay,
    PersonItemMapDisplay,
)

__all__ = [
    "CategoryCurveDisplay",
    "DomainScoreDisplay",
    "InformationDisplay",
    "ItemCurveDisplay",
    "LatentDistributionDisplay",
    "PersonItemMapDisplay",
    "PosteriorDisplay",
    "ScoreComparisonDisplay",
]
