"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002), as an oversampler and as a simulator."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._generation import (
    ClassModel,
    Plan,
    Provenance,
    Segments,
    draw_seed,
    search_width,
    segment_moments,
    smote_segments,
)
from .._space import Neighborhoods, TableNeighborhoods
from .._tables import (
    ColumnTable,
    Recipe,
    SparseTable,
    Table,
    Target,
    class_index,
    one_class,
    read_target,
)
from .._utils import (
    NOT_NEGATIVE,
    POSITIVE,
    SEEDS,
    Array,
    StrOptions,
    accepts,
    check_covariance_fits,
    check_output_fits,
)
from .base import SampledClass, SegmentSampler


class SmoteSimulator(SegmentSampler):
    """Make new rows between real rows and their nearest neighbours of the same class.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes ``fit_resample`` enlarges and by how much, as in imbalanced-learn. A
        float lifts each smaller class to that share of the largest.
    k_neighbors : int or NearestNeighbors-like estimator, default=5
        An estimator is cloned, and its ``n_neighbors`` counts the row itself.
    scaling : {"auto", "standard", "robust", "minmax"}, transformer or None, default="auto"
        Steers who is whose neighbour; the output keeps its units. "auto" is None if all
        columns are numbers, and "standard" otherwise. A transformer is cloned, and is given
        the number columns as an unnamed float matrix.
    categorical_features : "auto", names, positions, mask or callable, default="auto"
        Columns to treat as categories, besides the bool, string and category columns.
    preserve : {"moments", "marginals"} or None, default=None
        None is plain SMOTE, which shrinks variances. "moments" keeps the mean and the
        covariance exactly, and may leave the data's range. "marginals" keeps each column's
        distribution and range.
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=None
        Threads. None follows the BLAS thread limit in force, and -1 uses all cores.
    verbose : bool, default=False
        Show a progress bar during the neighbour search.

    Attributes
    ----------
    sampling_strategy_ : dict
        After ``fit_resample``: the number of new rows of each targeted class.
    provenance_ : Provenance
        After ``fit_resample``: the parents and the gap of each new row.
    k_neighbors_ : dict
        The k used for each modelled class. Without y, the class is None.
    balance_ : dict
        Under ``preserve``: each class's ``extra_edges`` and ``copy_share``.
    scaling_ : str, fitted transformer or None
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if all column names are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smote_geom import SmoteSimulator
    >>> X, y = load_iris(return_X_y=True)
    >>> SmoteSimulator(random_state=0).fit_resample(X[:70], y[:70])[0].shape
    (100, 4)
    >>> SmoteSimulator(preserve="marginals").fit(X, y).sample(1000, label=1).shape
    (1000, 4)
    """

    _parameter_constraints: ClassVar = SegmentSampler._parameter_constraints | {
        "preserve": [StrOptions({"moments", "marginals"}), None]
    }

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: Any = 5,
        scaling: Any = "auto",
        categorical_features: Any = "auto",
        preserve: str | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.k_neighbors = k_neighbors
        self.scaling = scaling
        self.categorical_features = categorical_features
        self.preserve = preserve
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Model every class, or without y all of X as one. ``sampling_strategy`` is not used."""
        table = self._read(X)
        target = one_class(len(table)) if y is None else read_target(y, len(table))
        classes = self._describe(list(range(len(target.labels))), target)
        neighborhoods = self._neighborhoods(table)
        all_segments = self._segments(classes, neighborhoods, target, seed=0)
        parts = [(c.index, c.members, s) for c, s in zip(classes, all_segments, strict=True)]
        self._keep_models(parts, neighborhoods, target)
        return self

    def sample(
        self,
        n_samples: int,
        *,
        label: Any = None,
        random_state: Any = None,
        return_provenance: bool = False,
    ) -> Any:
        """Return new rows only, in the container and dtypes of the fitted X.

        Parameters
        ----------
        n_samples : int
        label : default=None
            The class to simulate. Needed if more than one was modelled.
        random_state : int, RandomState, Generator or None, default=None
            None follows the constructor's, so with an int there two calls give the same rows.
        return_provenance : bool, default=False
            Return ``(rows, provenance)``.
        """
        model, plan = self._plan_sample(n_samples, label, random_state)
        check_output_fits(plan.size, model.rows.bytes_per_row())
        rows = model.build(plan, slice(0, plan.size), self._workers)
        if return_provenance:
            return rows, Provenance([plan], self._n_rows_, keeps_originals=False)
        return rows

    @accepts(batch_size=[POSITIVE])
    def iter_samples(
        self,
        n_samples: int,
        *,
        batch_size: int = 65_536,
        label: Any = None,
        random_state: Any = None,
    ) -> Iterator[Any]:
        """Yield the rows that ``sample`` would return, at most ``batch_size`` at a time."""
        model, plan = self._plan_sample(n_samples, label, random_state)
        check_output_fits(min(int(batch_size), plan.size), model.rows.bytes_per_row())
        return (
            model.build(plan, slice(start, min(start + int(batch_size), plan.size)), self._workers)
            for start in range(0, plan.size, batch_size)
        )

    def moments(self, label: Any = None) -> tuple[Array, Array]:
        """Return the exact mean and covariance of new rows, with no sampling noise.

        They cover the number and time columns in order, with times in seconds, before
        rounding and before the map of ``preserve="marginals"``. Entries of a column with
        missing cells are NaN.

        Returns
        -------
        mean : ndarray of shape (n_numeric,)
        covariance : ndarray of shape (n_numeric, n_numeric)
        """
        model = self._model(label)
        rows, numeric = model.rows, model.rows.schema.numeric
        check_covariance_fits(len(numeric))
        clipped = None
        if self.preserve and isinstance(rows, ColumnTable):
            clipped = np.array([rows.column(at).stays_on_segment for at in numeric], bool)
        return segment_moments(rows.numbers(), model.segments, clipped)

    def _read(self, X: Any) -> Table:
        table = super()._read(X)
        if self.preserve == "marginals" and isinstance(table, SparseTable):
            raise ValueError(
                "preserve='marginals' would densify sparse X. "
                "Use preserve='moments', or pass dense data."
            )
        return table

    def _segments(
        self, classes: list[SampledClass], neighborhoods: Neighborhoods, target: Target, seed: int
    ) -> list[Segments]:
        widths = [search_width(one.k, len(one.members), self.preserve) for one in classes]
        graphs = neighborhoods.within_classes([one.members for one in classes], widths)
        results = {
            one.label: smote_segments(graph, one.k, self.preserve)
            for one, graph in zip(classes, graphs, strict=True)
        }
        if self.preserve:
            self.balance_ = {label: balance for label, (_, balance) in results.items()}
        return [segments for segments, _ in results.values()]

    def _recipes(
        self, plans: list[Plan], neighborhoods: TableNeighborhoods, target: Target
    ) -> list[Recipe]:
        parts = [(plan.class_index, plan.members, plan.segments) for plan in plans]
        self._keep_models(parts, neighborhoods, target)
        return [
            model.recipe(plan, slice(0, plan.size))
            for model, plan in zip(self._models_.values(), plans, strict=True)
        ]

    def _keep_models(
        self,
        parts: list[tuple[int, Array, Segments]],
        neighborhoods: TableNeighborhoods,
        target: Target,
    ) -> None:
        self._n_rows_ = len(target.codes)
        self._models_ = {
            target.labels[index]: ClassModel.fit(
                index,
                members,
                neighborhoods.rows_of(members),
                segments,
                self.preserve,
                self._workers,
            )
            for index, members, segments in parts
        }

    def _model(self, label: Any) -> ClassModel:
        check_is_fitted(self, "_models_", msg="%(name)s holds no rows yet. Call fit first.")
        labels = list(self._models_)
        if label is None and len(labels) == 1:
            return self._models_[labels[0]]
        if label is None and labels:
            raise ValueError(f"Several classes were modelled. Pass label=, one of {labels[:20]}.")
        advice = " fit(X, y) models every class, and fit_resample only those that it enlarges."
        return self._models_[labels[class_index(labels, label, "label", advice)]]

    @accepts(n_samples=[NOT_NEGATIVE], random_state=SEEDS)
    def _plan_sample(
        self, n_samples: int, label: Any, random_state: Any
    ) -> tuple[ClassModel, Plan]:
        model = self._model(label)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        return model, model.plan(int(n_samples), seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
