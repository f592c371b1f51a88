"""The same rows as in memory, on Dask arrays and data frames. Needs the ``dask`` extra."""

from numbers import Integral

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
from ._blocks import Blocks, join, shared, take, task
from ._dtypes import object_contents, writable
from ._labels import LazyLabels
from ._neighborhoods import DaskNeighborhoods
from ._repeatable import paired_partitions
from ._sizes import row_bytes, rows_per_block
from ._table import SERIAL, DaskTable, first_pass
from ._types import Block, Collection

__all__ = ["fit_resample", "sample"]

_MOST_CHUNKS = 1_000_000


def fit_resample(
    sampler: SegmentSampler, X: Collection, y: Collection | Block | list[object]
) -> tuple[Collection, Collection]:
    """Resample a Dask array or data frame. The search runs now, and the rows stay lazy.

    For one seed, the rows are those of ``sampler.fit_resample`` under any partitioning.
    The sampler gets its fitted attributes, but keeps no rows.

    Parameters
    ----------
    sampler : SmoteSimulator or SafeLevelSmoteSampler
    X : Dask array or data frame of shape (n_samples, n_features)
    y : Dask, NumPy or pandas labels
        They pair up with X by position, and may be partitioned differently. After a shuffle,
        such as a merge or a sort, X and y must be columns of one Dask data frame.

    Returns
    -------
    X_resampled, y_resampled : Dask collections of the same kinds, partitioned alike
    """
    _check_distributable(sampler)
    X_parts, y_parts, is_shuffled = paired_partitions(X, _as_collection(y))
    passes, y_blocks = dask.compute(
        list(map(task(first_pass, sampler.categorical_features, is_shuffled), X_parts)), y_parts
    )
    table = DaskTable.of(X_parts, passes)
    y_values = join(*y_blocks)
    del y_blocks
    whole = table.whole
    sampler._record_columns(whole.schema)
    target = sampler._read_target(y_values, whole.n_rows)
    requested = requested_counts(sampler.sampling_strategy, target)
    table = table.sized_for(list(requested), target, [one for one, _ in passes if one])
    del passes
    _check_chunk_count(sampler._most_new_rows(requested, target), table.block_rows)
    space = named_space(whole.schema, sampler.scaling, whole.has_missing, table.statistics)
    sampler.scaling_ = space.scaling
    plans = sampler._plan(requested, DaskNeighborhoods(table, space), target)

    spans = table.blocks.spans
    labels = LazyLabels(y_values, target.codes, spans)
    X_output, y_output = list(table.blocks.parts), list(labels.originals)
    classes = table.class_blocks([plan.members for plan in plans], lambda _: table.block_rows)
    for plan, parents in zip(plans, classes, strict=True):
        chunks = blocks(plan.size, table.block_rows)
        X_output += table.new_rows(plan, parents, chunks)
        y_output += [labels.repeated(plan.class_index, chunk) for chunk in chunks]
        spans += chunks
    X_meta = np.empty((0, sampler.n_features_in_), X.dtype) if isinstance(X, da.Array) else X._meta
    return (
        Blocks.sized_like(X_output, spans).collection(table.meta(X_meta)),
        Blocks.sized_like(y_output, spans).collection(labels.meta),
    )


@accepts(chunks=[POSITIVE, StrOptions({"auto"})])
def sample(
    simulator: SmoteSimulator,
    n_samples: int,
    chunks: int | str = "auto",
    *,
    label: object = None,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
) -> Collection:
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
    parents = model.rows.build([], True, SERIAL)
    if not isinstance(parents, np.ndarray | pd.DataFrame):
        raise TypeError(
            f"The simulator was fitted on a {type(parents).__module__}.{type(parents).__name__}, "
            "which Dask cannot hold. Fit it on a NumPy array or a pandas data frame, or use "
            "iter_samples."
        )
    chunk_rows = rows_per_block(row_bytes(parents).mean()) if chunks == "auto" else int(chunks)
    _check_chunk_count(plan.size, chunk_rows)
    source, spans = shared((model, plan)), blocks(plan.size, chunk_rows)
    parts = [task(_simulate, span)(source) for span in spans]
    meta = writable(take(slice(0, 0), parents).copy(), object_contents(parents))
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


def _as_collection(y: Collection | Block | list[object]) -> Collection:
    if isinstance(y, pd.Series | pd.DataFrame):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_pandas(y.reset_index(drop=True), npartitions=1)
    return da.from_array(np.asarray(y), chunks=-1) if isinstance(y, np.ndarray | list) else y


def _simulate(span: slice, source: tuple[ClassModel, Plan]) -> object:
    model, plan = source
    return model.build(plan, span, SERIAL)
