"""``ResampledClassifier``, and how it keeps fit parameters and validation true to the rows."""

from .resampled_classifier import ResampledClassifier

__all__ = ["ResampledClassifier"]
