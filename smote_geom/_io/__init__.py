"""Read the caller's table and labels, and give the same kind of container back."""

from .columns import Column, NumpyColumn, ObjectColumn
from .labels import LabelStorage, Target, class_index, one_class, read_target
from .reading import ColumnSelection, TypeChoice, positions_of, read_table
from .spelled_columns import SpelledColumn, read_spellings, with_spellings
from .subset import SUBSET_ROWS, FixedSubset, find_fractions
from .table import ColumnTable, DeclaredTypes, DenseTable, Schema, SparseTable, Table
from .values import LARGEST_EXACT_FLOAT, SECONDS_PER_DAY, WIDE_DECIMALS, has_hard_limits, to_floats

__all__ = [
    "LARGEST_EXACT_FLOAT",
    "SECONDS_PER_DAY",
    "SUBSET_ROWS",
    "WIDE_DECIMALS",
    "Column",
    "ColumnSelection",
    "ColumnTable",
    "DeclaredTypes",
    "DenseTable",
    "FixedSubset",
    "LabelStorage",
    "NumpyColumn",
    "ObjectColumn",
    "Schema",
    "SparseTable",
    "SpelledColumn",
    "Table",
    "Target",
    "TypeChoice",
    "class_index",
    "find_fractions",
    "has_hard_limits",
    "one_class",
    "positions_of",
    "read_spellings",
    "read_table",
    "read_target",
    "to_floats",
    "with_spellings",
]
