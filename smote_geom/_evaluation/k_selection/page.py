"""Put the choice of k into words and a table."""

import math

from ..rendering import Grid, Page, formatted
from .standings import Standings


def selection_page(selection: Standings) -> Page:
    columns = {
        "Energy distance": (selection.energy_distance_, ".4f"),
        "Variance error": (selection.variance_error_, ".1%"),
        "Correlation error": (selection.correlation_error_, ".3f"),
        "Association error": (selection.association_error_, ".3f"),
        "Closest real row": (selection.closest_real_distance_, "#.3g"),
    }
    columns = {name: one for name, one in columns.items() if not all(map(math.isnan, one[0]))}
    rows = [["k", *columns, ""]]
    otherwise = "worse" if selection.k_matters_ else "nearly tied"
    for index, k in enumerate(selection.k_values_):
        cells = [formatted(values[index], form) for values, form in columns.values()]
        standing = "tied" if selection.is_tied_[index] else otherwise
        standing = standing if selection.keeps_variance_[index] else "ruled out"
        rows.append([str(k), *cells, "chosen" if k == selection.best_k_ else standing])
    chosen = 1 + selection.k_values_.tolist().index(selection.best_k_)
    grid = Grid(">" * (len(columns) + 1) + "<", rows, (chosen,))
    rule = "The largest k that ties with the lowest energy distance to held-out rows is chosen."
    if not selection.keeps_variance_.all():
        rule += (
            " A k is ruled out by its variance error; the data's own sampling noise is "
            f"{formatted(selection.variance_noise_, '.1%')}."
        )
    return Page(
        f"Best k: {selection.best_k_}",
        selection_verdict(selection),
        [grid],
        [rule, *selection.notes_],
    )


def selection_verdict(selection: Standings) -> str:
    noise, errors = selection.variance_noise_, selection.variance_error_
    error = errors[selection.k_values_ == selection.best_k_][0]
    if len(errors) == 1:
        first = "Only one k was scored."
    elif not selection.k_matters_:
        first = "The choice of k hardly matters for fidelity here. A larger k makes newer rows."
    elif error > noise:
        first = f"k = {selection.best_k_} is among those that change the variances least."
    else:
        among = "" if selection.keeps_variance_.all() else ", of those that keep the variances"
        first = f"k = {selection.best_k_} comes as close to held-out rows as any k{among}."
    if not error > noise:
        return first
    return f"{first} Every k has a variance error beyond the data's sampling noise of {noise:.1%}."
