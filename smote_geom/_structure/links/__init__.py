"""Relations between columns that the real rows keep: their kinds, and how they are found."""

from .finding import LinkChoice, find_links, listed_links
from .kinds import Bands, CheckedLink, Determination, Link, OneHot, Order, TimeEquation

__all__ = [
    "Bands",
    "CheckedLink",
    "Determination",
    "Link",
    "LinkChoice",
    "OneHot",
    "Order",
    "TimeEquation",
    "find_links",
    "listed_links",
]
