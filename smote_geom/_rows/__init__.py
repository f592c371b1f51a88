"""From parents to cells: interpolation, the rules for each column, and building."""

from .building import build_rows
from .disguise import Disguise
from .drafts import RowsToBuild
from .interpolation import interpolate
from .parent_mix import ParentMix
from .rare_numbers import RareNumbers
from .row_rules import RowRules
from .rule_fitting import fit_rules
from .shifts import ClassEffects, Dummies, Shifts
from .stand_ins import StandIns

__all__ = [
    "ClassEffects",
    "Disguise",
    "Dummies",
    "ParentMix",
    "RareNumbers",
    "RowRules",
    "RowsToBuild",
    "Shifts",
    "StandIns",
    "build_rows",
    "fit_rules",
    "interpolate",
]
