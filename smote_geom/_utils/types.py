"""Type aliases shared by all modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A two-dimensional NumPy array or SciPy CSR array. SciPy ships no types.
Matrix: TypeAlias = Any
# The caller's own table, column or labels, from any of the libraries that are supported.
Container: TypeAlias = Any
