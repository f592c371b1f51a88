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

from .._samplers import BaseSampler, check_sampler
from .._utils import blocks
from ._blocks import Blocks, join, shared, task
from ._labels import LazyLabels
from ._repeatable import paired_partitions
from ._sample import sample
from ._source import DaskSource
from ._table import DaskTable, first_pass
from ._types import Block, Collection

__all__ = ["fit_resample", "sample"]


def fit_resample(
    sampler: BaseSampler, X: Collection, y: Collection | Block | list[object]
) -> tuple[Collection, Collection]:
    """Resample a Dask array or data frame. The search runs now, and the rows stay lazy.

    For one seed, the rows are those of ``sampler.fit_resample`` under any partitioning.
    The sampler gets its fitted attributes, but keeps no rows.

    Parameters
    ----------
    sampler : any sampler of smote_geom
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
        list(
            map(
                task(first_pass, sampler.categorical_features, sampler.column_types, is_shuffled),
                X_parts,
            )
        ),
        y_parts,
    )
    table = DaskTable.of(X_parts, passes)
    y_values = join(*y_blocks)
    del y_blocks
    target = sampler._read_labels(y_values, len(table.blocks))
    table = table.sized_for(target, [one for one, _ in passes if one])
    del passes
    source = DaskSource(table)
    model, added = sampler._plan_resampling(source, target)
    table = source.table

    shared_rules = shared(model.rules)
    spans = table.blocks.spans
    labels = LazyLabels(y_values, target.codes, spans)
    X_output, y_output = list(table.blocks.parts), list(labels.originals)
    classes = table.class_blocks([one.plan.members for one in added], lambda _: table.block_rows)
    for rows, parents in zip(added, classes, strict=True):
        chunks = blocks(rows.plan.size, table.block_rows)
        X_output += table.new_rows(rows, shared_rules, parents, chunks)
        y_output += [labels.repeated(rows.plan.class_index, chunk) for chunk in chunks]
        spans += chunks
    X_meta = (
        np.empty((0, sampler.n_features_in_), X.dtype)
        if isinstance(X, da.Array)
        else dd.utils.make_meta(X)
    )
    return (
        Blocks.sized_like(X_output, spans).collection(table.meta(X_meta)),
        Blocks.sized_like(y_output, spans).collection(labels.meta),
    )


def _check_distributable(sampler: BaseSampler) -> None:
    check_sampler(sampler)
    sampler._start_fit()
    if not sampler._runs_on_dask:
        raise ValueError(
            f"{type(sampler).__name__} needs all rows in one process, so it cannot be distributed. "
            "Use another sampler, such as SafeCloudSampler."
        )
    for is_used, option, way_out in [
        (not isinstance(sampler.k_neighbors, Integral), "An estimator as k_neighbors", "an int"),
        (hasattr(vars(sampler).get("m_neighbors"), "fit"), "An estimator as m_neighbors", "an int"),
        (hasattr(sampler.scaling, "transform"), "A transformer as scaling", "a named scaling"),
        (callable(sampler.categorical_features), "A callable categorical_features", "names"),
        (sampler._settings().preserve == "marginals", "preserve='marginals'", "'moments'"),
    ]:
        if is_used:
            raise ValueError(
                f"{option} needs all rows in one process, so it cannot be distributed. "
                f"Pass {way_out} instead."
            )


def _as_collection(y: Collection | Block | list[object]) -> Collection:
    if isinstance(y, pd.Series | pd.DataFrame):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_pandas(y.reset_index(drop=True), npartitions=1)
    return da.from_array(np.asarray(y), chunks=-1) if isinstance(y, np.ndarray | list) else y
