"""Draw each new row's parents and weights, and keep the statistics that were asked for."""

from .class_model import ClassModel, search_width, smote_segments
from .moments import segment_moments
from .provenance import Provenance
from .segments import Plan, Segments, class_stream, draw_seed, uniforms

__all__ = [
    "ClassModel",
    "Plan",
    "Provenance",
    "Segments",
    "class_stream",
    "draw_seed",
    "search_width",
    "segment_moments",
    "smote_segments",
    "uniforms",
]
