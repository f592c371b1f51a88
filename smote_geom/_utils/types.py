"""Type aliases shared by all modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A two-dimensional NumPy array or SciPy CSR array. SciPy ships no types.
Matrix: TypeAlias = Any
