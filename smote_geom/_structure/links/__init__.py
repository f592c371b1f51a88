"""Relations between columns that the real rows keep: their kinds, and how they are found."""

from .finding import LinkChoice, find_links, listed_links
from .kinds import CheckedLink, Equation, Link, OneHot, Order, Product, RangeByLevel
from .terms import Term, last_digits

__all__ = [
    "CheckedLink",
    "Equation",
    "Link",
    "LinkChoice",
    "OneHot",
    "Order",
    "Product",
    "RangeByLevel",
    "Term",
    "find_links",
    "last_digits",
    "listed_links",
]
