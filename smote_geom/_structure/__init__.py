"""What each column is, and the links between columns."""

from .column_types import CATEGORY, CONTINUOUS, IDENTIFIER, LEVELS, WHOLE, ColumnTypes, TypesByName
from .identifiers import is_blank, is_email
from .links import (
    Bands,
    CheckedLink,
    Determination,
    Link,
    LinkChoice,
    OneHot,
    Order,
    TimeEquation,
    find_links,
    listed_links,
)
from .mutual_information import associations, binned, information_shares
from .one_hot import flags_on
from .point_masses import PointMasses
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
    "Bands",
    "CheckedLink",
    "ColumnTypes",
    "Determination",
    "Link",
    "LinkChoice",
    "OneHot",
    "Order",
    "PointMasses",
    "TimeEquation",
    "TypesByName",
    "ValueCounts",
    "Variables",
    "associations",
    "binned",
    "find_links",
    "flags_on",
    "infer_types",
    "information_shares",
    "is_blank",
    "is_email",
    "listed_links",
    "variable_name",
]
