"""The estimators: one file for each sampler, and their base class."""

from .adasyn import AdasynSampler
from .base import BaseSampler, check_sampler
from .borderline import BorderlineSmoteSampler
from .safe_cloud import SafeCloudSampler
from .safe_level import SafeLevelSmoteSampler
from .simulator import SampleJob, SmoteSimulator, plan_sample

__all__ = [
    "AdasynSampler",
    "BaseSampler",
    "BorderlineSmoteSampler",
    "SafeCloudSampler",
    "SafeLevelSmoteSampler",
    "SampleJob",
    "SmoteSimulator",
    "check_sampler",
    "plan_sample",
]
