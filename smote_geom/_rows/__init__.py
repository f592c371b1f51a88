"""From parents to cells: interpolation, the rules for each column, and building."""

from .building import build_rows
from .drafts import RowsToBuild
from .interpolation import interpolate
from .parent_mix import ParentMix
from .row_rules import RowRules
from .rule_fitting import fit_rules
from .stand_ins import n_unused_identifiers

__all__ = [
    "ParentMix",
    "RowRules",
    "RowsToBuild",
    "build_rows",
    "fit_rules",
    "interpolate",
    "n_unused_identifiers",
]
