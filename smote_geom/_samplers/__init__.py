"""The estimators: one file for each sampler, and their base class."""

from .adasyn import AdasynSampler
from .base import BaseSampler, check_sampler
from .borderline import BorderlineSmoteSampler
from .kmeans import KMeansSmoteSampler
from .safe_cloud import SafeCloudSampler
from .safe_level import SafeLevelSmoteSampler
from .simulator import SampleJob, SmoteSimulator, plan_sample
from .svm import SvmSmoteSampler
from .under_sampler import TableUnderSampler

__all__ = [
    "AdasynSampler",
    "BaseSampler",
    "BorderlineSmoteSampler",
    "KMeansSmoteSampler",
    "SafeCloudSampler",
    "SafeLevelSmoteSampler",
    "SampleJob",
    "SmoteSimulator",
    "SvmSmoteSampler",
    "TableUnderSampler",
    "check_sampler",
    "plan_sample",
]
