"""The samplers that ``ResampledClassifierCV`` compares, and fresh draws from the best one."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import hash as digest_of
from sklearn.base import BaseEstimator

from .._samplers import BaseSampler
from .chain import check_only_samplers, steps_of, unfitted_copy

_WIDER_K_FACTOR = 3
_LARGEST_SEED = 2**31 - 1


def listed(sampler: object) -> list[Any]:
    """The ``sampler`` parameter as a list. No resampling is always tried, so it is left out."""
    samplers = sampler if isinstance(sampler, list | tuple) else [sampler]
    return [one for one in samplers if steps_of(one)]


def named_candidates(
    sampler: object, k_values: Iterable[int] | None, n_rare_rows: int
) -> list[tuple[str, Any]]:
    """Unfitted samplers. ``n_rare_rows`` is the smallest class of any training fold."""
    samplers = listed(sampler)
    for one in samplers:
        check_only_samplers(steps_of(one))
    if k_values is not None:
        samplers = _at_each_k(samplers, list(k_values))
    elif samplers and not isinstance(sampler, list | tuple):
        samplers += _variations(sampler, n_rare_rows)
    return [(_name(one), unfitted_copy(one)) for one in samplers]


def seeded(sampler: Any, rng: np.random.Generator) -> Any:
    """A copy in which the steps that have no seed get one."""
    sampler = unfitted_copy(sampler)
    for step in _steps_with(sampler, "random_state"):
        if _parameters_of(step)["random_state"] is None:
            _set(step, "random_state", int(rng.integers(_LARGEST_SEED)))
    return sampler


def fresh_draws(sampler: Any, n_draws: int, rng: np.random.Generator) -> list[Any]:
    """The sampler, then copies with other seeds, if it has any seed to change."""
    if not _steps_with(sampler, "random_state"):
        return [sampler]
    unseeded = _changed(sampler, "random_state", None)
    return [sampler, *(seeded(unseeded, rng) for _ in range(n_draws - 1))]


def sharing_searches(samplers: Sequence[Any]) -> list[Any]:
    """Copies that find each neighbourhood once between them."""
    copies, memory = [unfitted_copy(one) for one in samplers], _SearchMemory()
    for step in (step for one in copies for step in steps_of(one)):
        if len(copies) > 1 and isinstance(step, BaseSampler) and step.memory is None:
            step.set_params(memory=memory)
    return copies


def forget_searches(sampler: Any) -> None:
    for step in _steps_with(sampler, "memory"):
        if isinstance(step.memory, _SearchMemory):
            step.memory = None


class _SearchMemory:
    """A ``joblib.Memory`` in RAM. Writing to disk takes longer than a small search."""

    def __init__(self) -> None:
        self._results: dict[str, object] = {}

    def cache(self, function: Callable[..., object], ignore: list[str]) -> Callable[..., object]:
        def remembered(*arguments: object) -> object:
            named = inspect.signature(function).bind(*arguments).arguments
            key = digest_of([value for name, value in named.items() if name not in ignore])
            if key not in self._results:
                self._results[key] = function(*arguments)
            return self._results[key]

        return remembered

    def __deepcopy__(self, memo: object) -> Self:
        """Clones of a sampler share it."""
        return self


def _at_each_k(samplers: list[Any], k_values: list[int]) -> list[Any]:
    if not k_values or not all(isinstance(k, Integral) and k > 0 for k in k_values):
        raise ValueError(f"k_values must hold positive integers, such as [5, 15]. Got {k_values}.")
    if not any(_steps_with(one, "k_neighbors") for one in samplers):
        raise ValueError("k_values is given, but no sampler has k_neighbors. Leave k_values out.")
    candidates = []
    for one in samplers:
        if _steps_with(one, "k_neighbors"):
            candidates += [_changed(one, "k_neighbors", int(k)) for k in dict.fromkeys(k_values)]
        else:
            candidates.append(one)
    return candidates


def _variations(sampler: Any, n_rare_rows: int) -> list[Any]:
    variations = []
    own_k = [step.k_neighbors for step in _steps_with(sampler, "k_neighbors")]
    if len(own_k) == 1 and isinstance(own_k[0], Integral):
        wider_k = _WIDER_K_FACTOR * int(own_k[0])
        if wider_k < n_rare_rows:
            variations.append(_changed(sampler, "k_neighbors", wider_k))
    # Relevance compares mean ranks, so it is blind to a class that differs in spread.
    if [step.scaling for step in _steps_with(sampler, "scaling")] == ["relevance"]:
        variations.append(_changed(sampler, "scaling", "standard"))
    return variations


def _steps_with(sampler: Any, parameter: str) -> list[BaseEstimator]:
    """Steps, or estimators inside them such as a selector, that have this parameter."""
    steps = steps_of(sampler)
    nested = [step.get_params().values() for step in steps if isinstance(step, BaseEstimator)]
    inner = [part for parts in nested for part in parts if isinstance(part, BaseEstimator)]
    return [part for part in steps + inner if parameter in _parameters_of(part)]


def _changed(sampler: Any, parameter: str, value: object) -> Any:
    sampler = unfitted_copy(sampler)
    for step in _steps_with(sampler, parameter):
        _set(step, parameter, value)
    return sampler


def _declared_parameters(step: Any) -> dict[str, Any]:
    return step.get_params(deep=False) if hasattr(step, "get_params") else {}


def _parameters_of(step: Any) -> dict[str, Any]:
    return getattr(step, "__dict__", {}) | _declared_parameters(step)


def _set(step: Any, parameter: str, value: object) -> None:
    """Outside scikit-learn, an attribute need not be the parameter of that name as it was given."""
    own = _declared_parameters(step)
    if parameter in own and not isinstance(step, BaseEstimator):
        step.__init__(**own | {parameter: value})
    else:
        setattr(step, parameter, value)


def _name(sampler: Any) -> str:
    return " + ".join(" ".join(repr(step).split()) for step in steps_of(sampler))
