"""A table that stands in for the real one, drawn cell by cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .._generation import ChainPlan, ChainSimulation, Given
from .._io import FixedSubset, Target, TypeChoice, one_class, read_table, read_target
from .._rows import fit_rules
from .._structure import LinkChoice, find_links, infer_types, listed_links
from .._utils import POSITIVE, Constraints, Container, SavedSafely, Seed, Workers, accepts
from .attributes import record_columns, start_fit
from .base import BaseSampler
from .descriptions import with_shared_descriptions
from .sampling import SAMPLE_CONSTRAINTS, plan_sample
from .strategy import labels_array

_SHARED = ("column_types", "linked_columns", "random_state", "n_jobs", "verbose")


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class TableSimulator(SavedSafely, BaseEstimator):
    """Make a table that stands in for the real one, with its distributions, effects and links.

    A new row is drawn one column at a time. Each cell has a parent of its own: one of about k real
    rows that are nearest to the new row so far, with nearness learned for that column. A number
    then moves by what a regression on the whole table expects of the difference between the two.

    It learns from at most 100,000 rows, spread over the table. It is not anonymization.

    Parameters
    ----------
    k_neighbors : int, default=20
        About how many real rows a cell's parent is drawn from. A larger k makes rows that are
        newer, and slowly less faithful.
    $column_types
    $linked_columns
    $random_state
    $n_jobs
    verbose : bool, default=False
        Show progress bars while learning the columns and drawing the rows.

    Attributes
    ----------
    $column_types_
    $links_
    $n_features_in_
    $feature_names_in_
    classes_ : ndarray
        After ``fit`` with y: the sorted labels.
    simulation_ : object
        A copy of the real rows, and all else that ``sample`` needs.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smote_geom import TableSimulator
    >>> simulator = TableSimulator(random_state=0).fit(load_iris().data)
    >>> simulator.sample(1000).shape
    (1000, 4)
    >>> bool(simulator.sample(1000, given={0: (7, None)})[:, 0].min() >= 7)
    True
    """

    k_neighbors: int = 20
    column_types: TypeChoice = "auto"
    linked_columns: LinkChoice = "auto"
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    _parameter_constraints: ClassVar[Constraints] = {
        "k_neighbors": [POSITIVE],
        **{name: BaseSampler._parameter_constraints[name] for name in _SHARED},
    }

    def fit(self, X: Container, y: Container = None) -> Self:
        """Learn the table. The result does not depend on ``random_state``.

        Parameters
        ----------
        X : array, list or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), default=None
            Classes to return beside the rows. A label can just as well be a column of X.
        """
        start_fit(self)
        table, workers = read_table(X, column_types=self.column_types), self._workers()
        if table.schema.storage == "sparse":
            raise TypeError(
                "TableSimulator draws every cell, so it would densify sparse X. "
                "Use SmoteSimulator, or pass dense data."
            )
        if len(table) == 1:
            raise ValueError("X has only 1 sample, which could only be copied. Pass more rows.")
        table.check_and_find_missing(workers)
        target = one_class(len(table)) if y is None else _read_classes(y, len(table))
        subset = FixedSubset.of(table)
        links, types = listed_links(self.linked_columns, table.schema), infer_types(subset)
        if self.linked_columns is not None:
            links += find_links(subset, types)
        rules, k = fit_rules(subset, types, links), int(self.k_neighbors)
        self.simulation_ = ChainSimulation.fit(table, rules, target, k, workers)
        record_columns(self, table.schema, types)
        self.links_ = [link.description for link in links]
        if y is not None:
            self.classes_ = labels_array(target)
        return self

    @accepts(**SAMPLE_CONSTRAINTS)
    def sample(
        self,
        n_samples: int,
        *,
        given: Given = None,
        label: object = None,
        random_state: Seed = None,
        return_y: bool = False,
    ) -> Container:
        """Return new rows only, in the container and dtypes of the fitted X.

        Parameters
        ----------
        n_samples : int
        given : dict or table, default=None
            A dict maps a column's name or position to a value, a list of values, or a tuple
            ``(low, high)``. A range includes its ends, and None leaves one open. As a value, None
            asks for a missing cell. A table holds some of the columns, and its rows are completed
            in order; ``n_samples`` is then its length, or a multiple to go through it again.
            The first call with a condition learns the other columns anew. Some real row must have
            all of a dict's categories, and numbers within half a standard deviation of it.
        label : default=None
            The class to simulate. None mixes all classes in their real proportions.
        random_state : int, RandomState, Generator or None, default=None
            None follows the constructor's, so with an int there two calls give the same rows.
        return_y : bool, default=False
            Return a tuple: the rows, and their labels in y's container.
        """
        job = plan_sample(self, n_samples, label, random_state, return_y, given)
        return job.build_all(self._workers())

    @accepts(**SAMPLE_CONSTRAINTS, batch_size=[POSITIVE])
    def iter_samples(
        self,
        n_samples: int,
        *,
        batch_size: int = 65_536,
        given: Given = None,
        label: object = None,
        random_state: Seed = None,
        return_y: bool = False,
    ) -> Iterator[Container]:
        """Yield what ``sample`` would return, at most ``batch_size`` rows at a time."""
        job = plan_sample(self, n_samples, label, random_state, return_y, given)
        return job.batches(batch_size, self._workers())

    def _plan(self, size: int, index: int | None, seed: int, given: Given) -> ChainPlan:
        return self.simulation_.plan(size, index, seed, given, self._workers())

    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        return tags


def _read_classes(y: Container, n_rows: int) -> Target:
    try:
        target = read_target(y, n_rows)
        target.refuse_if_continuous()
    except ValueError as reason:
        raise ValueError(f"{reason} An outcome of any kind can be a column of X instead.") from None
    return target
