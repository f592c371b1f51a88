"""Simulated rows as a lazy collection."""

import numpy as np
import pandas as pd

from .._generation import Given
from .._samplers import SAMPLE_CONSTRAINTS, SampleJob, SmoteSimulator, TableSimulator, plan_sample
from .._utils import POSITIVE, Seed, StrOptions, accepts, blocks
from ._blocks import Blocks, shared, take, task
from ._dtypes import object_contents, writable
from ._sizes import check_chunk_count, row_bytes, rows_per_block
from ._table import SERIAL
from ._types import Block, Collection

_EXAMPLE_ROWS = 500


@accepts(**SAMPLE_CONSTRAINTS, chunks=[POSITIVE, StrOptions({"auto"})])
def sample(
    simulator: TableSimulator | SmoteSimulator,
    n_samples: int,
    chunks: int | str = "auto",
    *,
    given: Given = None,
    label: object = None,
    random_state: Seed = None,
    return_y: bool = False,
) -> Collection | tuple[Collection, Collection]:
    """Return the rows of ``simulator.sample`` as a lazy Dask array or data frame.

    Parameters
    ----------
    simulator : TableSimulator or SmoteSimulator
        Fitted in memory, on a NumPy array or a pandas data frame.
    n_samples : int
    chunks : int or "auto", default="auto"
        Rows in each chunk. "auto" is half of Dask's ``array.chunk-size`` setting.
    given, label, random_state, return_y
        As in :meth:`TableSimulator.sample`. Only that simulator takes ``given``.
    """
    if not isinstance(simulator, TableSimulator | SmoteSimulator):
        raise TypeError(
            f"simulator must be a fitted SmoteSimulator or TableSimulator. Got {simulator!r}."
        )
    job = plan_sample(simulator, n_samples, label, random_state, return_y, given)
    # The first rows show the container, the dtypes and the size of the text.
    examples = list(map(_holdable, _simulate(slice(0, _EXAMPLE_ROWS), job)))
    chunk_rows = rows_per_block(row_bytes(examples[0]).mean()) if chunks == "auto" else int(chunks)
    check_chunk_count(job.size, chunk_rows)
    # They may all lack a cell that others have, so the real rows tell what object columns hold.
    contents = [
        object_contents(job.simulation.rows.to_native()),
        *map(object_contents, examples[1:]),
    ]
    shared_job, spans = shared(job), blocks(job.size, chunk_rows)
    built = [task(_simulate, span)(shared_job) for span in spans]
    results = [
        Blocks.sized_like(list(map(task(_output, index), built)), spans).collection(
            writable(take(slice(0, 0), example).copy(), held)
        )
        for index, (example, held) in enumerate(zip(examples, contents, strict=True))
    ]
    return (results[0], results[1]) if return_y else results[0]


def _holdable(data: object) -> Block:
    if not isinstance(data, np.ndarray | pd.DataFrame | pd.Series):
        raise TypeError(
            f"The simulator was fitted on a {type(data).__module__}.{type(data).__name__}, "
            "which Dask cannot hold. Fit it on NumPy or pandas data, or use iter_samples."
        )
    return data


def _output(index: int, outputs: list[Block]) -> Block:
    return outputs[index]


def _simulate(span: slice, job: SampleJob) -> list[Block]:
    """The rows, and their labels if asked."""
    if not job.return_y:
        return [job.build(span, SERIAL)]
    rows, labels = job.build(span, SERIAL)
    return [rows, np.array(labels) if isinstance(labels, list) else labels]
