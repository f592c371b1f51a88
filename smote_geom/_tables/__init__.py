"""Read the caller's table, learn its column types and links, and build rows in its own dtypes."""

from .column_types import (
    CATEGORY,
    CONTINUOUS,
    IDENTIFIER,
    TYPE_NAMES,
    ColumnTypes,
    Flags,
    TypesByName,
)
from .columns import Column, ObjectColumn
from .interpolation import interpolate
from .labels import LabelStorage, Target, class_index, one_class, read_target
from .links import Bands, CheckedLink, Determination, Link, OneHot, TimeEquation
from .matrix_table import DenseTable, SparseTable
from .mutual_information import associations, binned, information_shares
from .one_hot import flags_on
from .parent_mix import ParentMix
from .reading import ColumnSelection, positions_of, read_table
from .row_rules import RowRules
from .rule_fitting import LinkChoice, find_links, fit_rules, listed_links
from .subset import SUBSET_ROWS, FixedSubset, find_fractions
from .table import RowsToBuild, Schema, Table
from .type_inference import TypeChoice, infer_types
from .value_counts import ValueCounts
from .variables import MOST_VARIABLES, Variables

__all__ = [
    "CATEGORY",
    "CONTINUOUS",
    "IDENTIFIER",
    "MOST_VARIABLES",
    "SUBSET_ROWS",
    "TYPE_NAMES",
    "Bands",
    "CheckedLink",
    "Column",
    "ColumnSelection",
    "ColumnTypes",
    "DenseTable",
    "Determination",
    "FixedSubset",
    "Flags",
    "LabelStorage",
    "Link",
    "LinkChoice",
    "ObjectColumn",
    "OneHot",
    "ParentMix",
    "RowRules",
    "RowsToBuild",
    "Schema",
    "SparseTable",
    "Table",
    "Target",
    "TimeEquation",
    "TypeChoice",
    "TypesByName",
    "ValueCounts",
    "Variables",
    "associations",
    "binned",
    "class_index",
    "find_fractions",
    "find_links",
    "fit_rules",
    "flags_on",
    "infer_types",
    "information_shares",
    "interpolate",
    "listed_links",
    "one_class",
    "positions_of",
    "read_table",
    "read_target",
]
