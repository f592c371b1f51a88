"""The estimators: one file for each sampler, and their base class."""

from .adasyn import AdasynSampler
from .base import BaseSampler, check_sampler
from .borderline import BorderlineSmoteSampler
from .kmeans import KMeansSmoteSampler
from .safe_cloud import SafeCloudSampler
from .safe_level import SafeLevelSmoteSampler
from .sampling import SAMPLE_CONSTRAINTS, SampleJob, plan_sample
from .simulator import SmoteSimulator
from .svm import SvmSmoteSampler
from .table_simulator import TableSimulator
from .under_sampler import TableUnderSampler

__all__ = [
    "SAMPLE_CONSTRAINTS",
    "AdasynSampler",
    "BaseSampler",
    "BorderlineSmoteSampler",
    "KMeansSmoteSampler",
    "SafeCloudSampler",
    "SafeLevelSmoteSampler",
    "SampleJob",
    "SmoteSimulator",
    "SvmSmoteSampler",
    "TableSimulator",
    "TableUnderSampler",
    "check_sampler",
    "plan_sample",
]
