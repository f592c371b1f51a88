"""What each column is, and the links between columns."""

from .column_types import CATEGORY, CONTINUOUS, IDENTIFIER, LEVELS, WHOLE, ColumnTypes, TypesByName
from .identifiers import is_blank, is_email
from .links import (
    CheckedLink,
    Equation,
    Link,
    LinkChoice,
    OneHot,
    Order,
    Product,
    RangeByLevel,
    Term,
    find_links,
    last_digits,
    listed_links,
)
from .mutual_information import associations, binned, information_shares
from .one_hot import flags_on
from .point_masses import PointMasses
from .term_matrices import columns_beside_terms
from .type_inference import infer_types
from .value_counts import ValueCounts
from .variables import MOST_VARIABLES, Variables, variable_name

__all__ = [
    "CATEGORY",
    "CONTINUOUS",
    "IDENTIFIER",
    "LEVELS",
    "MOST_VARIABLES",
    "WHOLE",
    "CheckedLink",
    "ColumnTypes",
    "Equation",
    "Link",
    "LinkChoice",
    "OneHot",
    "Order",
    "PointMasses",
    "Product",
    "RangeByLevel",
    "Term",
    "TypesByName",
    "ValueCounts",
    "Variables",
    "associations",
    "binned",
    "columns_beside_terms",
    "find_links",
    "flags_on",
    "infer_types",
    "information_shares",
    "is_blank",
    "is_email",
    "last_digits",
    "listed_links",
    "variable_name",
]
