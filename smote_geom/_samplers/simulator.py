"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002), as an oversampler and as a simulator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._generation import (
    SPARE_NEIGHBORS,
    ClassPlan,
    Clouds,
    Fitting,
    Geometry,
    MixedPlan,
    Model,
    Provenance,
    Segments,
    Settings,
    Simulation,
    balanced_clouds,
    balanced_segments,
    draw_seed,
)
from .._io import class_index, one_class, read_target
from .._space import SampledClass
from .._structure import CONTINUOUS
from .._utils import (
    NOT_NEGATIVE,
    POSITIVE,
    SEEDS,
    Array,
    Container,
    Seed,
    StrOptions,
    Workers,
    accepts,
    check_output_fits,
)
from .base import BaseSampler
from .descriptions import with_shared_descriptions
from .strategy import labels_array

_SAMPLE_CONSTRAINTS = {"n_samples": [NOT_NEGATIVE], "random_state": SEEDS, "return_y": ["boolean"]}


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class SmoteSimulator(BaseSampler):
    """Make new rows from real rows and their nearest neighbours of the same class.

    ``fit_resample`` balances classes. ``fit`` prepares ``sample`` instead, so it sets neither
    ``sampling_strategy_`` nor ``provenance_``. Without y, all rows are of the class None.

    Parameters
    ----------
    $sampler_parameters
    geometry : {"segment", "cloud"}, default="segment"
        A row lies between two parents, as in SMOTE, or in a cloud among several. Clouds make
        rows that are newer, the more so the larger k is. For them, ``scaling="auto"`` means
        "association".
    preserve : {"moments", "marginals"} or None, default=None
        "moments" keeps the mean and the covariance exactly, and may leave the data's range.
        "marginals" keeps each column's distribution and range.

    Attributes
    ----------
    $sampler_attributes
    balance_ : dict
        Under ``preserve``: each class's ``extra_edges`` and ``copy_share``.
    classes_ : ndarray
        After ``fit`` with y: the sorted labels.
    simulation_ : object
        After ``fit``: a copy of the real rows, and all else that ``sample`` needs.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smote_geom import SmoteSimulator
    >>> X, y = load_iris(return_X_y=True)
    >>> SmoteSimulator(random_state=0).fit_resample(X[:70], y[:70])[0].shape
    (100, 4)
    >>> simulator = SmoteSimulator(geometry="cloud", preserve="marginals", k_neighbors=15)
    >>> X_new, y_new = simulator.fit(X, y).sample(1000, return_y=True)
    >>> X_new.shape, y_new.shape
    ((1000, 4), (1000,))
    """

    geometry: Literal["segment", "cloud"] = "segment"
    preserve: Literal["moments", "marginals"] | None = None

    _parameter_constraints: ClassVar = BaseSampler._parameter_constraints | {
        "geometry": [StrOptions({"segment", "cloud"})],
        "preserve": [StrOptions({"moments", "marginals"}), None],
    }

    def choose_geometry(self, rows: SampledClass) -> Geometry:
        is_cloud = self.geometry == "cloud"
        if self.preserve is None:
            return (Clouds if is_cloud else Segments).of_graph(rows.neighbors())
        balanced = balanced_clouds if is_cloud else balanced_segments
        return balanced(rows.neighbors(SPARE_NEIGHBORS), rows.k)

    def fit(self, X: Container, y: Container = None) -> Self:
        """Model every class, or without y all of X as one. ``sampling_strategy`` is not used."""
        source = self._read_source(X)
        n_rows = len(source.table)
        target = one_class(n_rows) if y is None else read_target(y, n_rows)
        model = Fitting(self._settings(), source, target, list(range(len(target.labels)))).model()
        self._record(model, n_rows)
        self.simulation_ = Simulation.of(model, source.table, target)
        if y is not None:
            self.classes_ = labels_array(target)
        return self

    @accepts(**_SAMPLE_CONSTRAINTS)
    def sample(
        self,
        n_samples: int,
        *,
        label: object = None,
        random_state: Seed = None,
        return_y: bool = False,
        return_provenance: bool = False,
    ) -> Container:
        """Return new rows only, in the container and dtypes of the fitted X.

        Parameters
        ----------
        n_samples : int
        label : default=None
            The class to simulate. None mixes all classes in their real proportions.
        random_state : int, RandomState, Generator or None, default=None
            None follows the constructor's, so with an int there two calls give the same rows.
        return_y, return_provenance : bool, default=False
            Return a tuple: the rows, their labels in y's container, and their provenance.
        """
        job = plan_sample(self, n_samples, label, random_state, return_y)
        check_output_fits(job.plan.size, job.simulation.rows.bytes_per_row())
        result = job.build(slice(0, job.plan.size), self._workers())
        if not return_provenance:
            return result
        provenance = Provenance([job.plan], len(job.simulation.rows), keeps_originals=False)
        return (*result, provenance) if return_y else (result, provenance)

    @accepts(**_SAMPLE_CONSTRAINTS, batch_size=[POSITIVE])
    def iter_samples(
        self,
        n_samples: int,
        *,
        batch_size: int = 65_536,
        label: object = None,
        random_state: Seed = None,
        return_y: bool = False,
    ) -> Iterator[Container]:
        """Yield what ``sample`` would return, at most ``batch_size`` rows at a time."""
        job, step = plan_sample(self, n_samples, label, random_state, return_y), int(batch_size)
        size = job.plan.size
        check_output_fits(min(step, size), job.simulation.rows.bytes_per_row())
        parts = (slice(start, min(start + step, size)) for start in range(0, size, step))
        return (job.build(part, self._workers()) for part in parts)

    def moments(self, label: object = None) -> tuple[Array, Array]:
        """Return the exact mean and covariance of new rows, with no sampling noise.

        They cover the number and time columns in order, with times in seconds. They are those of
        the weighted sums: before clipping, column types, links and the map of "marginals".
        Entries of a column with missing cells are NaN. ``label=None`` mixes all classes.

        Returns
        -------
        mean : ndarray of shape (n_numeric,)
        covariance : ndarray of shape (n_numeric, n_numeric)
        """
        simulation = _simulation(self)
        if label is not None or len(simulation.models) == 1:
            return simulation.moments(_index_of(simulation, label) or 0)
        shares = [len(model.members) / len(simulation.rows) for model in simulation.models]
        means, covariances = zip(*map(simulation.moments, range(len(shares))), strict=True)
        mean = np.average(means, axis=0, weights=shares)
        between = (means - mean).T * shares @ (means - mean)
        return mean, np.average(covariances, axis=0, weights=shares) + between

    def _settings(self) -> Settings:
        is_cloud = self.geometry == "cloud"
        return replace(super()._settings(), preserve=self.preserve, prefers_association=is_cloud)

    def _record(self, model: Model, n_rows: int) -> None:
        super()._record(model, n_rows)
        if self.preserve is None:
            return
        self.balance_ = {}
        for index, one in model.classes.items():
            balance = one.geometry.balance
            assert balance is not None
            if not (model.rules.treatments == CONTINUOUS).any():
                balance = replace(balance, copy_share=np.nan)
            self.balance_[model.labels[index]] = balance

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


@dataclass(frozen=True)
class SampleJob:
    """One call's rows, of which any slice can be built."""

    simulation: Simulation
    plan: ClassPlan | MixedPlan
    return_y: bool

    def build(self, part: slice, workers: Workers) -> Container:
        rows = self.simulation.build(self.plan, part, workers)
        return (rows, self.simulation.build_labels(self.plan, part)) if self.return_y else rows


def plan_sample(
    simulator: SmoteSimulator, n_samples: int, label: object, random_state: Seed, return_y: bool
) -> SampleJob:
    simulation = _simulation(simulator)
    if return_y and simulation.label_examples is None:
        raise ValueError("return_y=True needs labels, but fit was given no y. Call fit(X, y).")
    seed = draw_seed(simulator.random_state if random_state is None else random_state)
    plan = simulation.plan(int(n_samples), _index_of(simulation, label), seed)
    return SampleJob(simulation, plan, return_y)


def _simulation(simulator: SmoteSimulator) -> Simulation:
    message = "%(name)s holds no rows. Call fit(X, y) first: fit_resample keeps none."
    check_is_fitted(simulator, "simulation_", msg=message)
    return simulator.simulation_


def _index_of(simulation: Simulation, label: object) -> int | None:
    return None if label is None else class_index(simulation.labels, label, "label")
