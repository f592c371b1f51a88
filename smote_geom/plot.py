"""Draw a sampler's geometry. Needs matplotlib, the ``plot`` extra."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA

from ._generation import ClassPlan, Segments
from ._io import Table, positions_of, read_table, read_target
from ._samplers import BaseSampler, SmoteSimulator, check_sampler
from ._space import MemorySource, SearchSpace, fit_space
from ._structure import CATEGORY, CONTINUOUS, ColumnTypes
from ._utils import (
    GUIDE_COLOR,
    NEW_COLOR,
    REAL_COLOR,
    Array,
    Container,
    Matrix,
    dense,
    new_axes,
    spread_positions,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot_geometry"]

_MOST_DRAWN = 3_000
_MOST_ANNOTATED = 80
_CLASS_COLORS = (REAL_COLOR, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")


def plot_geometry(
    sampler: BaseSampler,
    X: Container,
    y: Container = None,
    *,
    ax: "Axes | None" = None,
    columns: Sequence[object] | None = None,
    n_samples: int = 300,
) -> "Axes":
    """Draw the real rows, the lines from each base to its neighbours, and the new rows.

    Also draw safe levels and the allowed part of each segment, where the sampler has them.
    Return the axes.

    Parameters
    ----------
    sampler : any over-sampler of smote_geom
        A clone is fitted; the sampler itself is left as it is.
    X : array, list, sparse matrix or data frame of shape (n_samples, n_features)
    y : array-like, default=None
        With y, the new rows are those of ``fit_resample``.
    ax : matplotlib Axes, default=None
    columns : two names or positions, default=None
        The columns to draw. By default, more than two numeric columns are drawn by PCA.
    n_samples : int, default=300
        The number of rows to simulate without y.
    """
    check_sampler(sampler)
    sampler = clone(sampler)
    source = sampler._read_source(X)
    real = source.table
    if y is None and isinstance(sampler, SmoteSimulator):
        output, provenance = sampler.fit(X).sample(n_samples, return_provenance=True)
        target = None
    else:
        output, provenance = sampler.fit_resample(X, y)[0], sampler.provenance_
        target = read_target(y, len(real))
    project, axis_names = _projection(source, columns, sampler.scaling_ is not None)
    ax = new_axes(1, (7, 5.5)) if ax is None else ax
    points, thinned = project(real), False

    def some(rows: Array) -> Array:
        nonlocal thinned
        thinned |= len(rows) > _MOST_DRAWN
        return rows[spread_positions(len(rows), _MOST_DRAWN)]

    def scatter(places: Array, **style: Any) -> None:
        ax.scatter(places[:, 0], places[:, 1], **style)

    plans = [plan for plan in provenance.plans if isinstance(plan, ClassPlan)]
    levels = getattr(sampler, "safe_levels_", None)
    for order, plan in enumerate(plans):
        _draw_lines(ax, points, plan, some, labelled=order == 0)
        color = _CLASS_COLORS[order % len(_CLASS_COLORS)]
        name = "" if target is None else f", class {target.labels[plan.class_index]}"
        scatter(points[some(plan.members)], c=color, s=32, zorder=4, label=f"real rows{name}")
    sampled = np.concatenate([np.empty(0, np.intp), *(plan.members for plan in plans)])
    if len(others := np.setdiff1d(np.arange(len(real)), sampled)):
        scatter(points[some(others)], c="#AAAAAA", s=16, marker="x", label="other real rows")
    if len(provenance):
        new = read_table(output, real.schema.is_category, spellings=real.schema.spellings).take(
            some(np.flatnonzero(provenance.is_synthetic))
        )
        scatter(project(new), c=NEW_COLOR, s=9, zorder=3, label="new rows")
    if levels is not None:
        ax.scatter([], [], c="black", marker="$3$", linewidths=0, label="safe level")
        for row in sampled[spread_positions(len(sampled), _MOST_ANNOTATED)]:
            ax.annotate(
                levels[row], tuple(points[row]), (4, 4), textcoords="offset points", zorder=5
            )

    ax.set_title(
        type(sampler).__name__ + f" (at most {_MOST_DRAWN:,} of each kind drawn)" * thinned
    )
    ax.set_xlabel(axis_names[0], parse_math=False)
    ax.set_ylabel(axis_names[1], parse_math=False)
    for text in ax.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax


def _draw_lines(
    ax: "Axes", points: Array, plan: ClassPlan, some: Callable[[Array], Array], labelled: bool
) -> None:
    from matplotlib.collections import LineCollection

    geometry, pairs = plan.geometry, plan.geometry.pairs()
    chosen = some(np.arange(len(pairs)))
    lines = points[plan.members[pairs[chosen]]]
    name = "segments" if isinstance(geometry, Segments) else "neighbourhoods"
    layers = [(lines, GUIDE_COLOR, 0.6 if isinstance(geometry, Segments) else 0.25, name)]
    if isinstance(geometry, Segments) and np.any(np.less(geometry.width, 1)):
        low, width = (
            np.broadcast_to(v, len(pairs))[chosen] for v in (geometry.low, geometry.width)
        )
        gaps = np.column_stack([low, low + width])[:, :, None]
        allowed = lines[:, :1] + gaps * (lines[:, 1:] - lines[:, :1])
        layers.append((allowed, "#F7DFA8", 5, "allowed part"))
    for depth, (parts, color, thickness, name) in enumerate(layers):
        label = name if labelled else None
        ax.add_collection(
            LineCollection(
                list(parts), colors=color, linewidths=thickness, zorder=2 - depth, label=label
            )
        )


def _projection(
    source: MemorySource, columns: Sequence[object] | None, scaled: bool
) -> tuple[Callable[[Table], Array], list[str]]:
    """Return a linear map from a table to the plane, and the names of its axes."""
    schema = source.table.schema
    chosen = list(schema.numeric)
    if columns is not None:
        chosen = [at for entry in columns for at in positions_of(entry, schema.names, "columns")]
    if (
        len(chosen) < 2
        or (columns is not None and len(chosen) > 2)
        or {*chosen} - {*schema.numeric}
    ):
        raise ValueError(
            "A plot needs exactly two numeric columns in columns=, or at least two in X. "
            f"The numeric columns are {[schema.names[at] for at in schema.numeric[:10]]}."
        )
    if len(chosen) > 2:
        types = ColumnTypes(np.where(schema.is_category, CATEGORY, CONTINUOUS))
        space = fit_space(source, types, "standard" if scaled else None)
        numbers = space.scaled_numbers(source.table)
        # Rows that are all alike have no principal components.
        if np.any(dense(numbers.max(axis=0)) > dense(numbers.min(axis=0))):
            return _principal_components(space, numbers)
    names = [f"{schema.names[at]}" for at in chosen[:2]]
    return (
        lambda table: np.column_stack([table.column(at).floats() for at in chosen[:2]]),
        [f"column {name}" for name in names] if isinstance(schema.names, range) else names,
    )


def _principal_components(
    space: SearchSpace, numbers: Matrix
) -> tuple[Callable[[Table], Array], list[str]]:
    # The sparse solver needs more rows than components.
    pca = PCA(2, random_state=0).fit(numbers if numbers.shape[0] > 2 else dense(numbers))
    return (
        lambda table: np.asarray(pca.transform(space.scaled_numbers(table))),
        [
            f"principal component {index + 1} ({share:.0%} of the variance)"
            for index, share in enumerate(pca.explained_variance_ratio_)
        ],
    )
