"""Parameter checks. The only module that imports private scikit-learn names."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    StrOptions,
    validate_parameter_constraints,
)

_POSITIVE = Interval(Integral, 1, None, closed="left")
_NOT_NEGATIVE = Interval(Integral, 0, None, closed="left")
_CONSTRAINTS: dict[str, list[Any]] = {
    "sampling_strategy": [
        Interval(Real, 0, 1, closed="right"),
        StrOptions({"auto", "minority", "not minority", "not majority", "all"}),
        Mapping,
        callable,
    ],
    "k_neighbors": [_POSITIVE, HasMethods(["fit", "kneighbors"])],
    "m_neighbors": [_POSITIVE, None],
    "scaling": [
        StrOptions({"auto", "standard", "robust", "minmax"}),
        HasMethods(["fit", "transform"]),
        None,
    ],
    "categorical_features": [StrOptions({"auto"}), "array-like", callable, None],
    "preserve": [StrOptions({"moments", "marginals"}), None],
    "single_pass": ["boolean"],
    "random_state": [_NOT_NEGATIVE, np.random.RandomState, np.random.Generator, None],
    "n_jobs": [_POSITIVE, Interval(Integral, None, -1, closed="right"), None],
    "verbose": ["verbose"],
    "n_samples": [_NOT_NEGATIVE],
    "batch_size": [_POSITIVE],
    "chunks": [_POSITIVE, StrOptions({"auto"})],
    "n_neighbors": [_POSITIVE],
    "algorithm": [StrOptions({"auto", "ball_tree", "kd_tree", "brute"})],
    "k_values": [_POSITIVE],
    "sampler": [HasMethods(["fit_resample"])],
    "estimator": [HasMethods(["fit", "predict"])],
}


def constraints_for(*names: str) -> dict[str, list[Any]]:
    return {name: _CONSTRAINTS[name] for name in names}


def check_parameters(caller: str, /, **values: Any) -> None:
    """Raise an error that names the first known parameter with a bad value."""
    validate_parameter_constraints(_CONSTRAINTS, values, caller)
