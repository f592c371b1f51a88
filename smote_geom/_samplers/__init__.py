"""The estimators: one file for each sampler, and their base class."""

from .adasyn import AdasynSampler
from .base import BaseSampler, check_sampler
from .borderline import BorderlineSmoteSampler
from .fitting import plan_resampling, read_labels, read_source, start_fit, workers_of
from .safe_cloud import SafeCloudSampler
from .safe_level import SafeLevelSmoteSampler
from .simulator import SampleJob, SmoteSimulator, finish_simulation, plan_sample, start_simulation

__all__ = [
    "AdasynSampler",
    "BaseSampler",
    "BorderlineSmoteSampler",
    "SafeCloudSampler",
    "SafeLevelSmoteSampler",
    "SampleJob",
    "SmoteSimulator",
    "check_sampler",
    "finish_simulation",
    "plan_resampling",
    "plan_sample",
    "read_labels",
    "read_source",
    "start_fit",
    "start_simulation",
    "workers_of",
]
