"""The docstring entries that several estimators share, written once.

In the docstring of a class under ``@with_shared_descriptions``, a line that holds only ``$name``
becomes the entry of that name, or all entries of the group of that name.
"""

import re
from textwrap import indent
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_ENTRIES = """\
sampling_strategy : str, float, dict or callable, default="auto"
    Which classes ``fit_resample`` enlarges, and by how much. "auto" or "not majority",
    "minority", "not minority" and "all" lift those classes to the largest. A float lifts each
    smaller class to that share of it. A dict, or a function of y that returns one, gives the
    final sizes.
k_neighbors : int or NearestNeighbors-like estimator, default=5
    How many of a row's nearest rows of its own class can be its fellow parents. An estimator
    brings its own metric. It is cloned, and its ``n_neighbors`` counts the row itself.
scaling : str, transformer or None, default="auto"
    Steers who is whose neighbour; the output keeps its units. "auto" is None if all columns
    are numbers, and "standard" otherwise. "standard", "robust" and "minmax" divide each column
    by its spread. "relevance" standardizes and then weights a column by how much it says about
    the class, and "association" by how much it says about the other columns. A transformer is
    cloned, and is given the number columns as an unnamed float matrix.
categorical_features : "auto", names, positions, mask or callable, default="auto"
    Columns to treat as categories, besides those that are inferred.
column_types : "auto", "dtypes" or dict, default="auto"
    "auto" infers each type from the values, and "dtypes" trusts the dtypes. A dict from name
    or position to "continuous", "whole", "levels", "category" or "identifier" overrules some.
    There, "number" or "time" makes a column of text be read as numbers or times.
linked_columns : "auto", list of lists of columns, or None, default="auto"
    "auto" learns the relations that hold between the columns of real rows, and keeps them in
    new rows. A list adds groups that always come whole from one parent. None learns nothing.
memory : path or joblib.Memory, default=None
    Caches neighbours, so that a grid over k searches once for each fold.
random_state : int, RandomState, Generator or None, default=None
    An int gives the same rows on every call, for any number of threads. None draws from
    NumPy's global state.
n_jobs : int, default=None
    Threads. None follows the BLAS thread limit in force, and -1 uses all cores.
verbose : bool, default=False
    Show a progress bar during long steps, such as the neighbour search.
m_neighbors : int or NearestNeighbors-like estimator, default=10
    How many nearest rows, of all classes, decide whether a row is safe, in danger or noise. An
    estimator brings its own metric. It is cloned, and its ``n_neighbors`` counts the row itself.
sampling_strategy_ : dict
    The number of new rows that ``fit_resample`` makes for each targeted class.
provenance_ : Provenance
    The parents and weights of each row that ``fit_resample`` makes.
k_neighbors_ : dict
    The k used for each modelled class. It is lower than asked in a class of k rows or fewer.
scaling_ : str, fitted transformer or None
    The scaling that was used, with "auto" resolved.
column_types_ : mapping
    Each column's name or position, and its type.
links_ : list of str
    The relations between columns that new rows keep, as sentences.
n_features_in_ : int
    The number of columns of X.
feature_names_in_ : ndarray of shape (n_features_in_,)
    The names of the columns of X. Only set if all are strings.
safe_levels_ : ndarray of shape (n_samples,)
    How many of each row's m nearest rows are of its own class, or -1 in a class that was not
    sampled.
m_neighbors_ : dict
    The m used for each sampled class.
"""

_GROUPS = {
    "sampler_parameters": "sampling_strategy k_neighbors scaling other_sampler_parameters",
    "other_sampler_parameters": (
        "categorical_features column_types linked_columns memory random_state n_jobs verbose"
    ),
    "sampler_attributes": (
        "sampling_strategy_ provenance_ k_neighbors_ scaling_ column_types_ links_ "
        "n_features_in_ feature_names_in_"
    ),
}

_ENTRY_BY_NAME = {entry.split()[0]: entry for entry in re.split(r"\n(?=\w)", _ENTRIES.rstrip())}


def with_shared_descriptions(described: Class) -> Class:
    # python -OO drops docstrings.
    if described.__doc__:
        described.__doc__ = re.sub(
            r"(?m)^( *)\$(\w+)$", lambda line: indent(_text(line[2]), line[1]), described.__doc__
        )
    return described


def _text(name: str) -> str:
    if name in _GROUPS:
        return "\n".join(_text(member) for member in _GROUPS[name].split())
    return _ENTRY_BY_NAME[name]
