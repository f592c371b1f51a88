"""The same rows as in memory, on Dask arrays and data frames. Needs the ``dask`` extra."""

from numbers import Integral
from typing import Any

import numpy as np

try:
    import dask
    import dask.array as da
    import dask.dataframe as dd
    import pandas as pd
except ImportError as error:
    raise ImportError(
        'smote_geom.dask needs Dask. Install it with: pip install "dask[array,dataframe,'
        "distributed]\" (it is smote_geom's 'dask' extra)."
    ) from error

from .._generation import ClassModel, Plan
from .._samplers import SegmentSampler, SmoteSimulator, check_sampler, requested_counts
from .._space import named_space
from .._utils import POSITIVE, StrOptions, accepts, blocks
from ._blocks import Blocks, join, partitions, rows_per_block, take, task
from ._neighborhoods import DaskNeighborhoods
from ._table import SERIAL, DaskTable, scan

__all__ = ["fit_resample", "sample"]

_MOST_CHUNKS = 1_000_000


def fit_resample(sampler: SegmentSampler, X: Any, y: Any) -> tuple[Any, Any]:
    """Resample a Dask array or data frame. The search runs now, and the rows stay lazy.

    For one seed, the rows are those of ``sampler.fit_resample`` under any partitioning.
    The sampler gets its fitted attributes, but keeps no rows.

    Parameters
    ----------
    sampler : SmoteSimulator or SafeLevelSmoteSampler
    X : Dask array or data frame of shape (n_samples, n_features)
    y : Dask, NumPy or pandas labels
        They pair up with X by position, and may be partitioned differently.

    Returns
    -------
    X_resampled, y_resampled : Dask collections of the same kinds, partitioned alike
    """
    _check_distributable(sampler)
    X_parts, y = partitions(X, "X"), _as_collection(y)
    y_parts = partitions(y, "y")
    scans, y_blocks = dask.compute(
        list(map(task(scan, sampler.categorical_features), X_parts)), y_parts
    )
    table = DaskTable.of(X_parts, scans)
    labels = Blocks.of(y_parts, list(map(len, y_blocks)))
    y_values = join(*y_blocks)
    del y_blocks
    whole = table.whole
    sampler._record_columns(whole.schema)
    target = sampler._read_target(y_values, whole.n_rows)
    requested = requested_counts(sampler.sampling_strategy, target)
    _check_chunk_count(sampler._most_new_rows(requested, target), table.block_rows)
    space = named_space(whole.schema, sampler.scaling, whole.has_missing, table.statistics)
    sampler.scaling_ = space.scaling
    plans = sampler._plan(requested, DaskNeighborhoods(table, space), target)

    spans = table.blocks.spans
    X_output, y_output = list(table.blocks.parts), list(map(labels.gather, spans))
    for plan in plans:
        chunks, label = blocks(plan.size, table.block_rows), take(plan.members[:1], y_values)
        X_output += table.new_rows(plan, chunks)
        y_output += [task(_repeat, label, chunk.stop - chunk.start)() for chunk in chunks]
        spans += chunks
    X_meta = np.empty((0, sampler.n_features_in_), X.dtype) if isinstance(X, da.Array) else X._meta
    y_meta = y_values[:0].copy() if isinstance(y, da.Array) else y._meta
    return (
        Blocks.sized_like(X_output, spans).collection(X_meta),
        Blocks.sized_like(y_output, spans).collection(y_meta),
    )


@accepts(chunks=[POSITIVE, StrOptions({"auto"})])
def sample(
    simulator: SmoteSimulator,
    n_samples: int,
    chunks: int | str = "auto",
    *,
    label: Any = None,
    random_state: Any = None,
) -> Any:
    """Return the rows of ``simulator.sample`` as a lazy Dask array or data frame.

    Parameters
    ----------
    simulator : SmoteSimulator
        Fitted in memory, on a NumPy array or a pandas data frame.
    n_samples : int
    chunks : int or "auto", default="auto"
        Rows in each chunk. "auto" is half of Dask's ``array.chunk-size`` setting.
    label, random_state
        As in :meth:`SmoteSimulator.sample`.
    """
    if not isinstance(simulator, SmoteSimulator):
        raise TypeError(f"simulator must be a fitted SmoteSimulator. Got {simulator!r}.")
    model, plan = simulator._plan_sample(n_samples, label, random_state)
    meta = model.build(plan, slice(0, 0), SERIAL)
    if not isinstance(meta, np.ndarray | pd.DataFrame):
        raise TypeError(
            f"The simulator was fitted on a {type(meta).__module__}.{type(meta).__name__}, which "
            "Dask cannot hold. Fit it on a NumPy array or a pandas data frame, or use iter_samples."
        )
    chunk_rows = rows_per_block(model.rows.bytes_per_row()) if chunks == "auto" else int(chunks)
    _check_chunk_count(plan.size, chunk_rows)
    shared, spans = dask.delayed((model, plan), traverse=False), blocks(plan.size, chunk_rows)
    parts = [task(_simulate, span)(shared) for span in spans]
    return Blocks.sized_like(parts, spans).collection(meta)


def _check_distributable(sampler: SegmentSampler) -> None:
    check_sampler(sampler)
    sampler._start_fit()
    for is_used, option, way_out in [
        (not isinstance(sampler.k_neighbors, Integral), "An estimator as k_neighbors", "an int"),
        (hasattr(sampler.scaling, "transform"), "A transformer as scaling", "a named scaling"),
        (callable(sampler.categorical_features), "A callable categorical_features", "names"),
        (getattr(sampler, "preserve", None) == "marginals", "preserve='marginals'", "'moments'"),
    ]:
        if is_used:
            raise ValueError(
                f"{option} needs all rows in one process, so it cannot be distributed. "
                f"Pass {way_out} instead."
            )


def _check_chunk_count(n_rows: int, chunk_rows: int) -> None:
    if n_rows > _MOST_CHUNKS * chunk_rows:
        raise MemoryError(
            f"{n_rows:,} rows in chunks of {chunk_rows:,} make more than {_MOST_CHUNKS:,} tasks, "
            "too many for one graph. Use larger chunks, or SmoteSimulator.iter_samples."
        )


def _as_collection(y: Any) -> Any:
    if isinstance(y, pd.Series | pd.DataFrame):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_pandas(y.reset_index(drop=True), npartitions=1)
    return da.from_array(np.asarray(y), chunks=-1) if isinstance(y, np.ndarray | list) else y


def _repeat(label: Any, count: int) -> Any:
    return take(np.zeros(count, np.intp), label)


def _simulate(span: slice, shared: tuple[ClassModel, Plan]) -> Any:
    model, plan = shared
    return model.build(plan, span, SERIAL)
