"""The fitted attributes that every estimator of tables has."""

import numpy as np
from sklearn.base import BaseEstimator

from .._io import Schema
from .._structure import ColumnTypes, TypesByName


def start_fit(estimator: BaseEstimator) -> None:
    """Check the parameters, and forget any earlier fit."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[-2] != "_"]:
        delattr(estimator, name)
    estimator._validate_params()


def record_columns(estimator: BaseEstimator, schema: Schema, types: ColumnTypes) -> None:
    estimator.n_features_in_ = len(schema.names)
    if all(isinstance(name, str) for name in schema.names):
        estimator.feature_names_in_ = np.array(schema.names, object)
    estimator.column_types_ = TypesByName(schema.names, types.public_codes)
