"""Type aliases for rows in memory and in Dask."""

from typing import TypeAlias

import dask.array as da
import dask.dataframe as dd
import pandas as pd

from .._utils import Array

Block: TypeAlias = Array | pd.DataFrame | pd.Series
Collection: TypeAlias = da.Array | dd.DataFrame | dd.Series
