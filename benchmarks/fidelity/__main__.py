"""How faithful and how new are simulated rows? python -m benchmarks.fidelity [section ...]

Sections: tables, effect, dial, small, arfpy, samples, speed, memory.
"""

import argparse

import numpy as np

from ..printing import print_table
from . import costs, samples, tables

# The middle k of each is the one of the other sections.
DIALS = {"TableSimulator": (5, 20, 80), "cloud": (5, 15, 50)}
PEERS = {"sequential CART": "s", "Gaussian copula": "^", "plain SMOTE": "v"}


def dial(scores, chart):
    """All points are from the first seed."""
    seeds, curves, rows = tables.SEEDS[:1], {}, []
    for method, (low, usual, high) in DIALS.items():
        curves[method] = np.array(
            [scores.mean(method, k=k, seeds=seeds) for k in (low, None, high)]
        )
        for k, values in zip((low, usual, high), curves[method], strict=True):
            rows.append([f"{method}, k = {k}", *tables.formatted(values[:7])])
    print_table(["One seed", *tables.HEADINGS[:7]], rows)
    if chart:
        draw_chart(curves, {peer: scores.mean(peer, seeds=seeds) for peer in PEERS}, chart)


def draw_chart(curves, peers, path):
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(8.5, 4.5), layout="constrained")
    for (name, curve), color in zip(curves.items(), ("#0072B2", "#E69F00"), strict=True):
        ax.plot(curve[:, 2], curve[:, 0], "o-", color=color, label=name)
        for k, place in zip(DIALS[name], curve[:, [2, 0]], strict=True):
            ax.annotate(k, place, (0, -15), textcoords="offset points", ha="center", color=color)
    for name, values in peers.items():
        ax.plot(values[2], values[0], PEERS[name], color="#555555", label=name)
    ax.plot(0.5, 0.5, "*", color="black", markersize=12, label="ideal: fresh real rows")
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set(xlabel="rows closer to training than to the holdout", ylabel="detection AUC")
    ax.set_title("Fidelity against novelty. Numbers are k.")
    figure.legend(loc="outside right upper")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--chart", help="where to save the chart of the dial section")
    parser.add_argument("--cache", help="a folder that keeps the tables' figures between runs")
    arguments = parser.parse_args()
    scores = tables.Scores(arguments.cache)
    sections = {
        "tables": lambda: tables.print_methods(scores),
        "effect": tables.print_treatment_effect,
        "dial": lambda: dial(scores, arguments.chart),
        "small": lambda: tables.print_small_tables(scores),
        "arfpy": lambda: tables.print_beside_arfpy(scores),
        "samples": samples.samples,
        "speed": costs.print_times,
        "memory": costs.print_memory,
    }
    for section in arguments.sections or sections:
        sections[section]()
