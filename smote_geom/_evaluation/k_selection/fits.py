"""Fit a simulator on some rows with each k, and draw rows of one class from it."""

import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from sklearn.base import clone

from ..._generation import Fitting, Simulation
from ..._io import Table, read_table, read_target
from ..._samplers import SmoteSimulator, TableSimulator
from ..._space import MemorySource
from ..._utils import Array, Container, Workers
from ..coding import Coding

Simulator: TypeAlias = SmoteSimulator | TableSimulator
# Takes a class's number and a number of rows.
Draw: TypeAlias = Callable[[int, int], Container]


def read_source(simulator: Simulator, X: Container) -> MemorySource:
    if isinstance(simulator, SmoteSimulator):
        return simulator._read_source(X)
    simulator._validate_params()
    return MemorySource(read_table(X, column_types=simulator.column_types), Workers())


def with_types_declared(table: Table, coding: Coding) -> Table:
    """A fold has fewer rows than X, so it could miss an identifier or take a category for one."""
    declared = table.schema.declared
    if not declared.infers_others:
        return table
    categories = np.intersect1d(coding.types.coded, table.schema.categorical)
    by_position = dict.fromkeys(categories.tolist(), "category") | declared.by_position
    by_position |= dict.fromkeys(coding.identifiers.tolist(), "identifier")
    table = copy(table)
    table.schema = replace(table.schema, declared=replace(declared, by_position=by_position))
    return table


def fits(
    simulator: Simulator, table: Table, classes: Array, ks: list[int], seed: int
) -> Iterator[Draw]:
    """One for each of ``ks``, which must be decreasing. ``classes`` has each row's number."""
    if isinstance(simulator, SmoteSimulator):
        return _smote_fits(simulator, table, classes, ks)
    return _table_fits(simulator, table, classes, ks, seed)


def _smote_fits(
    simulator: SmoteSimulator, table: Table, classes: Array, ks: list[int]
) -> Iterator[Draw]:
    """One search serves every k, and rows on a lattice have less noise than random ones."""
    workers, target = simulator._workers(), read_target(classes, len(table))
    source = MemorySource(table, workers, simulator.k_neighbors)
    # With k = 1 no class is too small, so none is warned of in every fold.
    settings = replace(simulator._settings(), k=1)
    fitting = Fitting(settings, source, target, list(range(len(target.labels))))

    def draw(simulation: Simulation, label: int, size: int) -> Container:
        return simulation.build_lattice(target.labels.index(label), size, workers)

    return (partial(draw, Simulation.of(fitting.model(k), table, target)) for k in ks)


def _table_fits(
    simulator: TableSimulator, table: Table, classes: Array, ks: list[int], seed: int
) -> Iterator[Draw]:
    """Every k gets the same seed, which takes some noise out of their differences."""
    schema, X = table.schema, table.to_native()
    simulator = clone(simulator).set_params(random_state=seed)
    if schema.declared.infers_others:
        # A fold's dates may not show which way round day and month are.
        formats = {at: getattr(one, "format", "") for at, one in schema.spellings.items()}
        types = schema.declared.by_position | {at: text for at, text in formats.items() if text}
        # Counted from the end, a position is not mistaken for a column that is named by a number.
        simulator.set_params(column_types={at - len(schema.names): types[at] for at in types})

    def draw(fitted: TableSimulator, label: int, size: int) -> Container:
        with warnings.catch_warnings():
            # The user never sees these rows.
            warnings.filterwarnings("ignore", "The identifiers")
            return fitted.sample(size, label=label)

    return (partial(draw, clone(simulator).set_params(k_neighbors=k).fit(X, classes)) for k in ks)
