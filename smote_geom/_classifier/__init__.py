"""The classifiers that resample, and how they keep parameters and validation true to the rows."""

from .resampled_classifier import ResampledClassifier
from .resampled_classifier_cv import ResampledClassifierCV

__all__ = ["ResampledClassifier", "ResampledClassifierCV"]
