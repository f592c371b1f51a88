"""The steps of a fit, and the fitted attributes, that the estimators of tables share."""

import numpy as np
from sklearn.base import BaseEstimator

from .._io import Schema, Target, read_target
from .._structure import ColumnTypes, TypesByName
from .._utils import Container


def start_fit(estimator: BaseEstimator) -> None:
    """Check the parameters, and forget any earlier fit."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[-2] != "_"]:
        delattr(estimator, name)
    estimator._validate_params()


def read_required_target(estimator: BaseEstimator, y: Container, n_rows: int) -> Target:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    return read_target(y, n_rows)


def record_columns(estimator: BaseEstimator, schema: Schema, types: ColumnTypes) -> None:
    estimator.n_features_in_ = len(schema.names)
    if all(isinstance(name, str) for name in schema.names):
        estimator.feature_names_in_ = np.array(schema.names, object)
    estimator.column_types_ = TypesByName(schema.names, types.public_codes)
