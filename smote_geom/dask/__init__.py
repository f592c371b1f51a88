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

from .._samplers import (
    BaseSampler,
    SampleJob,
    SmoteSimulator,
    check_sampler,
    plan_resampling,
    plan_sample,
    read_labels,
    start_fit,
)
from .._utils import NOT_NEGATIVE, POSITIVE, SEEDS, Seed, StrOptions, accepts, blocks
from ._blocks import Blocks, join, shared, take, task
from ._dtypes import object_contents, writable
from ._labels import LazyLabels
from ._repeatable import paired_partitions
from ._sizes import check_chunk_count, row_bytes, rows_per_block
from ._source import DaskSource
from ._table import SERIAL, DaskTable, first_pass
from ._types import Block, Collection

__all__ = ["fit_resample", "sample"]

_EXAMPLE_ROWS = 500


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
    target = read_labels(sampler, y_values, len(table.blocks))
    table = table.sized_for(target, [one for one, _ in passes if one])
    del passes
    rules, plans = plan_resampling(sampler, DaskSource(table), target)

    shared_rules = shared(rules)
    spans = table.blocks.spans
    labels = LazyLabels(y_values, target.codes, spans)
    X_output, y_output = list(table.blocks.parts), list(labels.originals)
    classes = table.class_blocks([plan.members for plan in plans], lambda _: table.block_rows)
    for plan, parents in zip(plans, classes, strict=True):
        chunks = blocks(plan.size, table.block_rows)
        X_output += table.new_rows(plan, shared_rules, parents, chunks)
        y_output += [labels.repeated(plan.class_index, chunk) for chunk in chunks]
        spans += chunks
    X_meta = np.empty((0, sampler.n_features_in_), X.dtype) if isinstance(X, da.Array) else X._meta
    return (
        Blocks.sized_like(X_output, spans).collection(table.meta(X_meta)),
        Blocks.sized_like(y_output, spans).collection(labels.meta),
    )


@accepts(
    n_samples=[NOT_NEGATIVE],
    random_state=SEEDS,
    return_y=["boolean"],
    chunks=[POSITIVE, StrOptions({"auto"})],
)
def sample(
    simulator: SmoteSimulator,
    n_samples: int,
    chunks: int | str = "auto",
    *,
    label: object = None,
    random_state: Seed = None,
    return_y: bool = False,
) -> Collection | tuple[Collection, Collection]:
    """Return the rows of ``simulator.sample`` as a lazy Dask array or data frame.

    Parameters
    ----------
    simulator : SmoteSimulator
        Fitted in memory, on a NumPy array or a pandas data frame.
    n_samples : int
    chunks : int or "auto", default="auto"
        Rows in each chunk. "auto" is half of Dask's ``array.chunk-size`` setting.
    label, random_state, return_y
        As in :meth:`SmoteSimulator.sample`.
    """
    if not isinstance(simulator, SmoteSimulator):
        raise TypeError(f"simulator must be a fitted SmoteSimulator. Got {simulator!r}.")
    job = plan_sample(simulator, n_samples, label, random_state, return_y)
    builders = [_simulate_rows, _simulate_labels][: 1 + return_y]
    # The first rows show the container, the dtypes and the size of the text.
    examples = [_holdable(build(slice(0, _EXAMPLE_ROWS), job)) for build in builders]
    chunk_rows = rows_per_block(row_bytes(examples[0]).mean()) if chunks == "auto" else int(chunks)
    check_chunk_count(job.plan.size, chunk_rows)
    # They may all lack a cell that others have, so the real rows tell what object columns hold.
    contents = [
        object_contents(job.simulation.rows.to_native()),
        *map(object_contents, examples[1:]),
    ]
    shared_job, spans = shared(job), blocks(job.plan.size, chunk_rows)
    results = [
        Blocks.sized_like([task(build, span)(shared_job) for span in spans], spans).collection(
            writable(take(slice(0, 0), example).copy(), held)
        )
        for build, example, held in zip(builders, examples, contents, strict=True)
    ]
    return (results[0], results[1]) if return_y else results[0]


def _holdable(data: object) -> Block:
    if not isinstance(data, np.ndarray | pd.DataFrame | pd.Series):
        raise TypeError(
            f"The simulator was fitted on a {type(data).__module__}.{type(data).__name__}, "
            "which Dask cannot hold. Fit it on NumPy or pandas data, or use iter_samples."
        )
    return data


def _check_distributable(sampler: BaseSampler) -> None:
    check_sampler(sampler)
    start_fit(sampler)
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


def _as_collection(y: Collection | Block | list[object]) -> Collection:
    if isinstance(y, pd.Series | pd.DataFrame):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_pandas(y.reset_index(drop=True), npartitions=1)
    return da.from_array(np.asarray(y), chunks=-1) if isinstance(y, np.ndarray | list) else y


def _simulate_rows(span: slice, job: SampleJob) -> Block:
    return job.simulation.build(job.plan, span, SERIAL)


def _simulate_labels(span: slice, job: SampleJob) -> Block:
    labels = job.simulation.build_labels(job.plan, span)
    return np.array(labels) if isinstance(labels, list) else labels
