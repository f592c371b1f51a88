"""Draw each new row's parents and weights, and keep the statistics that were asked for."""

from .balance import SPARE_NEIGHBORS, balanced_clouds, balanced_segments
from .chain import ChainPlan, ChainSimulation, Given
from .clouds import Clouds
from .fitting import Fitting, Settings
from .geometry import Geometry
from .model import ClassRows, Model
from .plans import OWN_DRAWS, ClassPlan, MixedPlan
from .provenance import Provenance
from .segments import Segments
from .simulation import Simulation
from .streams import draw_seed, uniforms

__all__ = [
    "OWN_DRAWS",
    "SPARE_NEIGHBORS",
    "ChainPlan",
    "ChainSimulation",
    "ClassPlan",
    "ClassRows",
    "Clouds",
    "Fitting",
    "Geometry",
    "Given",
    "MixedPlan",
    "Model",
    "Provenance",
    "Segments",
    "Settings",
    "Simulation",
    "balanced_clouds",
    "balanced_segments",
    "draw_seed",
    "uniforms",
]
