"""One call of ``sample``, ``iter_samples`` or ``dask.sample``, the same for both simulators."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._generation import Given, draw_seed
from .._io import LabelStorage, Table, class_index
from .._utils import NOT_NEGATIVE, SEEDS, Container, Seed, Workers, check_output_fits

SAMPLE_CONSTRAINTS = {"n_samples": [NOT_NEGATIVE], "random_state": SEEDS, "return_y": ["boolean"]}


class AnySimulation(Protocol):
    """What a simulator keeps in ``simulation_``."""

    @property
    def rows(self) -> Table: ...

    @property
    def labels(self) -> list[object]: ...

    @property
    def label_examples(self) -> LabelStorage | None: ...

    def build(self, plan: Any, part: slice, workers: Workers, return_y: bool) -> Container: ...


@dataclass(frozen=True)
class SampleJob:
    """One call's rows, of which any slice can be built."""

    simulation: AnySimulation
    plan: Any
    size: int
    return_y: bool

    def build(self, part: slice, workers: Workers) -> Container:
        """The rows, or under ``return_y`` the rows and their labels."""
        return self.simulation.build(self.plan, part, workers, self.return_y)

    def build_all(self, workers: Workers) -> Container:
        check_output_fits(self.size, self.simulation.rows.bytes_per_row())
        return self.build(slice(0, self.size), workers)

    def batches(self, batch_size: int, workers: Workers) -> Iterator[Container]:
        size, step = self.size, int(batch_size)
        check_output_fits(min(step, size), self.simulation.rows.bytes_per_row())
        parts = (slice(start, min(start + step, size)) for start in range(0, size, step))
        return (self.build(part, workers) for part in parts)


def plan_sample(
    simulator: BaseEstimator,
    n_samples: int,
    label: object,
    random_state: Seed,
    return_y: bool,
    given: Given = None,
) -> SampleJob:
    """``simulator._plan`` decides the rows from their number, a class's index, a seed and given."""
    simulation = fitted_simulation(simulator)
    if return_y and simulation.label_examples is None:
        raise ValueError("return_y=True needs labels, but fit was given no y. Call fit(X, y).")
    index = index_of_label(simulation, label)
    seed = draw_seed(simulator.random_state if random_state is None else random_state)
    plan = simulator._plan(int(n_samples), index, seed, given)
    return SampleJob(simulation, plan, int(n_samples), return_y)


def fitted_simulation(simulator: BaseEstimator) -> Any:
    message = "%(name)s holds no rows. Call fit(X, y) first"
    message += ": fit_resample keeps none." if hasattr(simulator, "fit_resample") else "."
    check_is_fitted(simulator, "simulation_", msg=message)
    return simulator.simulation_


def index_of_label(simulation: AnySimulation, label: object) -> int | None:
    return None if label is None else class_index(simulation.labels, label, "label")
