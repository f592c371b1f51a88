"""Read the caller's table and labels, and build new rows in the same container and dtypes."""

from .column_table import ColumnTable
from .columns import Column, ObjectColumn
from .interpolation import Blend, interpolate
from .labels import Target, class_index, one_class, read_target
from .matrix_table import DenseTable, SparseTable
from .reading import positions_of, read_table
from .table import Recipe, Schema, Table

__all__ = [
    "Blend",
    "Column",
    "ColumnTable",
    "DenseTable",
    "ObjectColumn",
    "Recipe",
    "Schema",
    "SparseTable",
    "Table",
    "Target",
    "class_index",
    "interpolate",
    "one_class",
    "positions_of",
    "read_table",
    "read_target",
]
