"""Draw each new row's parents and weights, and keep the statistics that were asked for."""

from .balance import SPARE_NEIGHBORS, balanced_clouds, balanced_segments
from .clouds import Clouds
from .geometry import Geometry
from .marginals import MarginalMap
from .plans import OWN_DRAWS, ClassPlan, MixedPlan
from .provenance import Provenance
from .segments import Segments
from .simulation import ClassModel, Simulation
from .streams import draw_seed, uniforms

__all__ = [
    "OWN_DRAWS",
    "SPARE_NEIGHBORS",
    "ClassModel",
    "ClassPlan",
    "Clouds",
    "Geometry",
    "MarginalMap",
    "MixedPlan",
    "Provenance",
    "Segments",
    "Simulation",
    "balanced_clouds",
    "balanced_segments",
    "draw_seed",
    "uniforms",
]
