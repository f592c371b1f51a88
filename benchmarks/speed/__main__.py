"""Time smote_geom beside its peers: python -m benchmarks.speed [section ...] [--chart FILE].

Contenders take turns within one run, and each figure is a median. A call of over 1.5 seconds is
timed once. A ~ marks a peer of over 4 seconds, extrapolated from samples of the rows.
"""

import argparse
import time
import warnings

from . import family, interfaces, real_tables, synthetic

SECTIONS = {
    section.__name__: section
    for section in (
        synthetic.shapes,
        real_tables.one_hot,
        real_tables.real,
        real_tables.large_tables,
        family.other_samplers,
        family.safe_level,
        family.namesakes,
        synthetic.variants,
        interfaces.frames,
        interfaces.containers,
        interfaces.simulator,
        synthetic.memory,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--chart", help="where to save the chart of the shapes section")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.sections) - set(SECTIONS)):
        parser.error(f"unknown sections {unknown}; choose from {', '.join(SECTIONS)}")
    warnings.filterwarnings("ignore", "Class .* (is nearly all noise|has no )")
    for name in arguments.sections:
        start = time.perf_counter()
        SECTIONS[name](*([arguments.chart] if name == "shapes" else []))
        print(f"({name} took {time.perf_counter() - start:.0f} s)\n", flush=True)
