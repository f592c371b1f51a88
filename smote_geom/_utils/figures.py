"""Draw results with matplotlib, which is imported only when something is drawn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Panels: TypeAlias = Sequence["Axes"]

REAL_COLOR, NEW_COLOR, GUIDE_COLOR = "#0072B2", "#E69F00", "#777777"
SECOND_COLOR, FAINT_COLOR = "#009E73", "#BBBBBB"


def new_axes(n_panels: int, size: tuple[float, float]) -> Any:
    """Return one axes object, or an array of several."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib. Install it with: pip install matplotlib "
            "(it is smote_geom's 'plot' extra)."
        ) from error
    return pyplot.subplots(1, n_panels, figsize=size, layout="constrained")[1]


def legend_below(ax: "Axes", n_columns: int = 1) -> None:
    legend = ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.14), frameon=False, ncols=n_columns
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
