"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002), as an oversampler and as a simulator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from sklearn.utils import Tags

from .._generation import (
    SPARE_NEIGHBORS,
    ClassPlan,
    Clouds,
    Fitting,
    Geometry,
    Given,
    MixedPlan,
    Model,
    Provenance,
    Segments,
    Settings,
    Simulation,
    balanced_clouds,
    balanced_segments,
)
from .._io import one_class, read_target
from .._space import SampledClass
from .._structure import CONTINUOUS
from .._utils import (
    POSITIVE,
    Array,
    Container,
    Seed,
    StrOptions,
    accepts,
)
from .base import BaseSampler
from .descriptions import with_shared_descriptions
from .sampling import SAMPLE_CONSTRAINTS, fitted_simulation, index_of_label, plan_sample
from .strategy import labels_array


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

    @accepts(**SAMPLE_CONSTRAINTS)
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
        result = job.build_all(self._workers())
        if not return_provenance:
            return result
        provenance = Provenance([job.plan], len(job.simulation.rows), keeps_originals=False)
        return (*result, provenance) if return_y else (result, provenance)

    @accepts(**SAMPLE_CONSTRAINTS, batch_size=[POSITIVE])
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
        job = plan_sample(self, n_samples, label, random_state, return_y)
        return job.batches(batch_size, self._workers())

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
        simulation = fitted_simulation(self)
        if label is not None or len(simulation.models) == 1:
            return simulation.moments(index_of_label(simulation, label) or 0)
        shares = [len(model.members) / len(simulation.rows) for model in simulation.models]
        means, covariances = zip(*map(simulation.moments, range(len(shares))), strict=True)
        mean = np.average(means, axis=0, weights=shares)
        between = (means - mean).T * shares @ (means - mean)
        return mean, np.average(covariances, axis=0, weights=shares) + between

    def _plan(self, size: int, index: int | None, seed: int, given: Given) -> ClassPlan | MixedPlan:
        if given is not None:
            raise TypeError("SmoteSimulator cannot draw rows on condition. Use TableSimulator.")
        return self.simulation_.plan(size, index, seed)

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
