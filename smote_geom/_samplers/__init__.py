"""The estimators: one file for each sampler, their base class, and a resampling classifier."""

from .base import SegmentSampler, check_sampler
from .classifier import ResampledClassifier
from .safe_level import SafeLevelSmoteSampler
from .simulator import SmoteSimulator
from .strategy import requested_counts

__all__ = [
    "ResampledClassifier",
    "SafeLevelSmoteSampler",
    "SegmentSampler",
    "SmoteSimulator",
    "check_sampler",
    "requested_counts",
]
