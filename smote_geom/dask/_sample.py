"""Simulated rows as a lazy collection."""

import numpy as np
import pandas as pd

from .._samplers import SampleJob, SmoteSimulator, plan_sample
from .._utils import NOT_NEGATIVE, POSITIVE, SEEDS, Seed, StrOptions, accepts, blocks
from ._blocks import Blocks, shared, take, task
from ._dtypes import object_contents, writable
from ._sizes import check_chunk_count, row_bytes, rows_per_block
from ._table import SERIAL
from ._types import Block, Collection

_EXAMPLE_ROWS = 500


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


def _simulate_rows(span: slice, job: SampleJob) -> Block:
    return job.simulation.build(job.plan, span, SERIAL)


def _simulate_labels(span: slice, job: SampleJob) -> Block:
    labels = job.simulation.build_labels(job.plan, span)
    return np.array(labels) if isinstance(labels, list) else labels
