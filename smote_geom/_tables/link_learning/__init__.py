"""Learn the links of a table: relations that hold in every row, in too many to be an accident."""

from ..._utils import Array
from ..links import Link
from ..table import Schema
from ..variables import MOST_VARIABLES, Variables
from .determinations import determinations
from .equations import equations, may_be_dependent
from .evidence import Evidence, one_hot_link
from .orders import never_above, orders

__all__ = ["learn_links", "may_have_links", "one_hot_link"]


def learn_links(variables: Variables, schema: Schema) -> list[Link]:
    evidence = Evidence(variables, schema)
    return [*determinations(evidence), *equations(evidence), *orders(evidence)]


def may_have_links(measurements: Array) -> bool:
    """Tell from a few rows of continuous columns whether learning from all could find anything."""
    cells = measurements[:, :MOST_VARIABLES].T.astype(float, order="C")
    return bool(never_above(cells).any()) or may_be_dependent(cells)
