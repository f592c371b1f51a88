"""How each k did."""

from dataclasses import dataclass

from ..._utils import Array


@dataclass(frozen=True, repr=False, eq=False)
class Standings:
    """The figures that :class:`KSelection` describes, apart from how they are shown."""

    best_k_: int
    k_matters_: bool
    k_values_: Array
    energy_distance_: Array
    standard_error_: Array
    margin_: Array
    is_tied_: Array
    variance_error_: Array
    correlation_error_: Array
    association_error_: Array
    closest_real_distance_: Array
    variance_noise_: float
    keeps_variance_: Array
    fold_scores_: Array
    notes_: list[str]
