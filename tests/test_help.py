"""``help()`` describes every parameter and attribute of every public estimator."""

import inspect
import re

import numpy as np
import pytest
from imblearn.under_sampling import TomekLinks
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

import smote_geom

PUBLIC = [getattr(smote_geom, name) for name in smote_geom.__all__]
ESTIMATORS = [one for one in PUBLIC if inspect.isclass(one) and issubclass(one, BaseEstimator)]
# Required arguments, and those that bring further attributes
ARGUMENTS = {
    "sampler": smote_geom.SmoteSimulator(),
    "estimator": LogisticRegression(),
    "selector": TomekLinks(),
    "preserve": "moments",
}


def described(public_class, section):
    """The names in a numpydoc section that have a line of description under them."""
    sections = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(public_class))
    text = dict(zip(sections[1::2], sections[2::2], strict=True)).get(section, "")
    headings = re.findall(r"(?m)^(\w+(?:, \w+)*)(?: :.*)?\n    \S", text)
    return {name for heading in headings for name in heading.split(", ")}


@pytest.mark.parametrize("public_class", [*ESTIMATORS, smote_geom.Provenance])
def test_every_parameter_is_described(public_class):
    assert described(public_class, "Parameters") == set(inspect.signature(public_class).parameters)
    assert not re.search(r"\$\w", public_class.__doc__)


@pytest.mark.parametrize("Estimator", ESTIMATORS)
def test_every_fitted_attribute_is_described(Estimator, rng):
    pd = pytest.importorskip("pandas")
    y = np.repeat([0, 1], [90, 40])
    X = pd.DataFrame(rng.normal(size=(130, 2)) + 1.5 * y[:, None], columns=["a", "b"])
    parameters = inspect.signature(Estimator).parameters
    estimator = Estimator(**{name: ARGUMENTS[name] for name in ARGUMENTS.keys() & parameters})
    names = set(vars(estimator.fit(X, y)))
    if hasattr(estimator, "fit_resample"):
        estimator.fit_resample(X, y)
        names |= set(vars(estimator))
    fitted = {name for name in names if name.endswith("_") and not name.startswith("_")}
    assert fitted
    assert fitted - described(Estimator, "Attributes") == set()


def test_every_attribute_of_a_provenance_is_described(data):
    provenance = smote_geom.AdasynSampler().fit(*data).provenance_
    public = {name for name in dir(provenance) if not name.startswith("_")}
    attributes = {name for name in public if not callable(getattr(provenance, name))}
    assert attributes == described(smote_geom.Provenance, "Attributes")
