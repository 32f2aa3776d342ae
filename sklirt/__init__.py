"""Item response theory as scikit-learn estimators."""

from sklirt.core.distribution import LatentDistribution
from sklirt.estimators.calibrator import ItemCalibrator
from sklirt.estimators.group_distribution import GroupDistributionEstimator
from sklirt.estimators.latent_distribution import LatentDistributionEstimator
from sklirt.estimators.scorer import ThetaScorer
from sklirt.items.bank import ItemBank
from sklirt.responses.long import responses_from_long

__version__ = "0.1.0"

__all__ = [
    "GroupDistributionEstimator",
    "ItemBank",
    "ItemCalibrator",
    "LatentDistribution",
    "LatentDistributionEstimator",
    "ThetaScorer",
    "responses_from_long",
]
