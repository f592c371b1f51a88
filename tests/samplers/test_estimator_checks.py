import pytest
from imblearn.under_sampling import RandomUnderSampler
from imblearn.utils import estimator_checks as imblearn_checks
from sklearn.linear_model import LogisticRegression
from sklearn.utils import estimator_checks as sklearn_checks

from smote_geom import (
    ExactNeighbors,
    KMeansSmoteSampler,
    ResampledClassifier,
    SmoteSimulator,
    SvmSmoteSampler,
    TableUnderSampler,
)

from .. import conftest

SAMPLERS = [Sampler(random_state=0) for Sampler in conftest.SAMPLERS]
SAMPLERS += [KMeansSmoteSampler(random_state=0), SvmSmoteSampler(random_state=0)]
SAMPLERS.append(TableUnderSampler(RandomUnderSampler(random_state=0)))
SAMPLERS.append(SmoteSimulator(geometry="cloud", random_state=0))

# The suites' tiny, random classes rightly trigger the samplers' warnings.
pytestmark = pytest.mark.filterwarnings(
    "ignore:(Class .*|X) (has only|is nearly|gets no|has no row|has no cluster)"
)


def cannot_be_met(estimator):
    if isinstance(estimator, TableUnderSampler):
        return {"check_samplers_sampling_strategy_fit_resample": "the strategy is the selector's"}
    if not isinstance(estimator, ResampledClassifier):
        return {}
    reason = "a repeated row changes class sizes and is its own copy's neighbour; a weight is not"
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


def named(value):
    return getattr(value, "func", type(value)).__name__


def cases(suite, estimators):
    return [
        pytest.param(
            instance,
            check,
            marks=[pytest.mark.xfail(reason=reason, strict=True)]
            if (reason := cannot_be_met(instance).get(named(check)))
            else [],
        )
        for estimator in estimators
        for instance, check in suite.estimator_checks_generator(estimator)
    ]


@pytest.mark.parametrize(
    ("estimator", "check"),
    cases(
        sklearn_checks,
        [*SAMPLERS, ExactNeighbors(), ResampledClassifier(SAMPLERS[0], LogisticRegression())],
    ),
    ids=named,
)
def test_scikit_learn_suite(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("estimator", "check"), cases(imblearn_checks, SAMPLERS), ids=named)
def test_imbalanced_learn_suite(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=named)
def test_checks_that_imbalanced_learn_runs_apart(sampler):
    pytest.importorskip("pandas")
    imblearn_checks.check_param_validation(named(sampler), sampler)
    imblearn_checks.check_dataframe_column_names_consistency(named(sampler), sampler)
